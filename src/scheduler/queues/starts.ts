// Which entries start. The highest priority goes first, and keys take turns. Now and then priority is set aside, and the
// key that has waited longest starts its oldest entry, so nothing waits for ever.

import { wake } from "../../store/continuations.ts";
import { rateOfQueue, spendRate } from "../../store/rates.ts";
import { sql } from "../../store/sql.ts";
import type { Transaction } from "../../store/transaction.ts";
import { admitDelayed } from "./entries.ts";
import { reviewLane } from "./lanes.ts";
import { mayHaveQueues, QUEUES, type QueueRow } from "./queues.ts";

export const STARTS_PER_OLDEST = 20;

type Next = { lane: number; continuation: number };

function nextBy(laneOrder: string, entryOrder: string): string {
  return `SELECT key AS lane, (SELECT continuation FROM queue_entries WHERE lane = l.key AND is_running = 0
      ORDER BY ${entryOrder} LIMIT 1) AS continuation
    FROM queue_lanes l WHERE queue = ? AND priority IS NOT NULL ORDER BY ${laneOrder} LIMIT 1`;
}

const selectBest = sql<[queue: number], Next>(nextBy("priority DESC, turn, key", "priority DESC, continuation"));
const selectOldest = sql<[queue: number], Next>(nextBy("turn, key", "continuation"));
const selectReady = sql<[], QueueRow>(
  `${QUEUES} WHERE waiting > 0 AND running < coalesce(concurrency, running + 1) ORDER BY served_order`,
);
const markRunning = sql<[continuation: number]>("UPDATE queue_entries SET is_running = 1 WHERE continuation = ?");
const countStarts = sql<[count: number, order: number, queue: number]>(
  "UPDATE queues SET waiting = waiting - ?1, running = running + ?1, starts = starts + ?1, served_order = ?2 WHERE key = ?3",
);

/** Starts at most `room`, so that what waits does so in its queue, where priority and keys count. */
export function startQueued(transaction: Transaction, room: number): void {
  const { agenda, now } = transaction;
  if (now < agenda.queueAt) return;
  agenda.queueAt = Number.POSITIVE_INFINITY;
  if (!mayHaveQueues(transaction)) return;
  agenda.queueAt = admitDelayed(transaction);
  const queues = transaction.use(selectReady).all();
  let left = room;
  for (const [index, queue] of queues.entries()) {
    const share = Math.ceil(left / (queues.length - index));
    const started = startFrom(transaction, queue, share);
    if (started === share) agenda.noteQueue(now);
    left -= started;
  }
}

function startFrom(transaction: Transaction, queue: QueueRow, share: number): number {
  const most = Math.min(share, (queue.concurrency ?? Number.POSITIVE_INFINITY) - queue.running);
  let started = 0;
  for (; started < most; started++) {
    const turn = queue.starts + started + 1;
    const next = transaction.use(turn % STARTS_PER_OLDEST === 0 ? selectOldest : selectBest).get(queue.key);
    const allowedAt = next && spendRate(transaction, rateOfQueue(queue.name));
    if (allowedAt !== undefined) transaction.agenda.noteQueue(allowedAt);
    if (next === undefined || allowedAt !== undefined) break;
    transaction.use(markRunning).get(next.continuation);
    reviewLane(transaction, next.lane, 1, turn);
    wake(transaction, next.continuation);
  }
  if (started > 0) transaction.use(countStarts).get(started, transaction.readyOrder, queue.key);
  return started;
}
