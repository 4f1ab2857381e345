// A continuation in a queue is held at its start until the queue lets it in, and then has a place until it ends.

import { sql } from "../../store/sql.ts";
import type { Reader, Transaction } from "../../store/transaction.ts";
import type { WaitingFor } from "../waits/wait-handler.ts";
import { dropLaneIfEmpty, laneOf, NO_KEY, reviewLane } from "./lanes.ts";
import { mayHaveQueues, queueNamed } from "./queues.ts";

const DELAYED_PER_TURN = 1024;

export interface Enqueueing {
  queue: string;
  key: string | undefined;
}

const insert = sql<
  [continuation: number, queue: number, key: string, lane: number | null, priority: number, dueAt: number | null]
>("INSERT INTO queue_entries (continuation, queue, lane_name, lane, priority, due_at) VALUES (?, ?, ?, ?, ?, ?)");
const count = sql<[waiting: number, running: number, queue: number]>(
  "UPDATE queues SET waiting = waiting + ?, running = running + ? WHERE key = ?",
);
const selectDelayed = sql<[], { continuation: number; queue: number; key: string; dueAt: number }>(`
  SELECT continuation, queue, lane_name AS key, due_at AS dueAt FROM queue_entries WHERE due_at IS NOT NULL ORDER BY due_at LIMIT 1`);
const putInLane = sql<[lane: number, continuation: number]>(
  "UPDATE queue_entries SET lane = ?, due_at = NULL WHERE continuation = ?",
);
const selectEntry = sql<[continuation: number], { queue: number; lane: number | null; isRunning: number }>(
  "SELECT queue, lane, is_running AS isRunning FROM queue_entries WHERE continuation = ?",
);
const remove = sql<[continuation: number]>("DELETE FROM queue_entries WHERE continuation = ?");
const selectWaiting = sql<
  [continuation: number],
  { queue: string; key: string; priority: number; until: number | null }
>(`
  SELECT q.name AS queue, lane_name AS key, priority, due_at AS until
  FROM queue_entries e CROSS JOIN queues q ON q.key = e.queue WHERE continuation = ? AND is_running = 0`);

export function enqueue(
  transaction: Transaction,
  continuation: number,
  { queue: name, key = NO_KEY }: Enqueueing,
  priority: number,
  dueAt: number | null,
): void {
  const queue = queueNamed(transaction, name).key;
  const lane = dueAt === null ? laneOf(transaction, queue, key) : null;
  transaction.use(insert).get(continuation, queue, key, lane, priority, dueAt);
  if (lane !== null) noteWaiting(transaction, queue, lane);
  transaction.agenda.noteQueue(dueAt ?? transaction.now);
}

function noteWaiting(transaction: Transaction, queue: number, lane: number): void {
  transaction.use(count).get(1, 0, queue);
  reviewLane(transaction, lane);
}

/** Puts the entries whose delays are over in their lanes. Gives when that is next due. */
export function admitDelayed(transaction: Transaction): number {
  for (let left = DELAYED_PER_TURN; ; left--) {
    const entry = transaction.use(selectDelayed).get();
    if (entry === undefined || entry.dueAt > transaction.now || left === 0)
      return entry?.dueAt ?? Number.POSITIVE_INFINITY;
    const lane = laneOf(transaction, entry.queue, entry.key);
    transaction.use(putInLane).get(lane, entry.continuation);
    noteWaiting(transaction, entry.queue, lane);
  }
}

/** Frees the places of the continuations that have ended in this transaction. */
export function dequeueEnded(transaction: Transaction): void {
  if (transaction.ended.length === 0 || !mayHaveQueues(transaction)) return;
  for (const { key } of transaction.ended) {
    const entry = transaction.use(selectEntry).get(key);
    if (entry === undefined) continue;
    transaction.use(remove).get(key);
    const { queue, lane, isRunning } = entry;
    if (lane === null) continue;
    transaction.use(count).get(isRunning - 1, -isRunning, queue);
    reviewLane(transaction, lane, -isRunning);
    dropLaneIfEmpty(transaction, lane);
    transaction.agenda.noteQueue(transaction.now);
  }
}

export function describeEntry(reader: Reader, continuation: number): WaitingFor | undefined {
  const entry = reader.use(selectWaiting).get(continuation);
  return entry && { kind: "queue", ...entry, key: entry.key || undefined, until: entry.until ?? undefined };
}
