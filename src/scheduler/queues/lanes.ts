// A lane is the entries of one key in a queue. Its `priority` is that of its best entry, and is null while it has none
// or is at its limit. So the next to start is found with two index probes, however many wait and whatever holds them up.

import { sql } from "../../store/sql.ts";
import type { Transaction } from "../../store/transaction.ts";

/** The lane of entries that have no key, to which no limit for each key applies. */
export const NO_KEY = "";

const selectLane = sql<[queue: number, name: string], { key: number }>(
  "SELECT key FROM queue_lanes WHERE queue = ? AND name = ?",
);
/** A new lane goes behind those that have been waiting. */
const insertLane = sql<[queue: number, name: string], { key: number }>(
  "INSERT INTO queue_lanes (queue, name, turn) SELECT key, ?2, starts FROM queues WHERE key = ?1 RETURNING key",
);

const BEST = `(SELECT priority FROM queue_entries e WHERE e.lane = queue_lanes.key AND is_running = 0
  ORDER BY priority DESC LIMIT 1)`;
const LIMIT = "(SELECT key_concurrency FROM queues q WHERE q.key = queue)";
const review = sql<[change: number, turn: number | null, lane: number]>(`
  UPDATE queue_lanes SET running = running + ?1, turn = coalesce(?2, turn),
    priority = iif(name <> '${NO_KEY}' AND running + ?1 >= ${LIMIT}, NULL, ${BEST})
  WHERE key = ?3`);
const dropIfEmpty = sql<[lane: number]>(`DELETE FROM queue_lanes WHERE key = ? AND running = 0 AND ${BEST} IS NULL`);
const selectLanes = sql<[queue: number], { key: number }>("SELECT key FROM queue_lanes WHERE queue = ?");

export function laneOf(transaction: Transaction, queue: number, name: string): number {
  return (
    transaction.use(selectLane).get(queue, name) ?? (transaction.use(insertLane).get(queue, name) as { key: number })
  ).key;
}

/** Must follow each change to a lane's entries. `change` is to how many of them are running. */
export function reviewLane(transaction: Transaction, lane: number, change = 0, turn: number | null = null): void {
  transaction.use(review).get(change, turn, lane);
}

export function dropLaneIfEmpty(transaction: Transaction, lane: number): void {
  transaction.use(dropIfEmpty).get(lane);
}

export function reviewLanes(transaction: Transaction, queue: number): void {
  for (const { key } of transaction.use(selectLanes).all(queue)) reviewLane(transaction, key);
}
