// An observation has a queue of changes. Reading it consumes nothing: the observer says how far it has come when it
// next waits, so a step that is run again is given the same changes again.

import type { Change, Interest } from "../executor/space-packet.ts";
import { sql } from "../store/sql.ts";
import type { Reader, Transaction } from "../store/transaction.ts";
import { ENTRY_COLUMNS } from "./entries.ts";
import { storeInterest, type Waiter } from "./interests.ts";
import { searchAndLearn } from "./search.ts";
import { putOffTimeout } from "./shared/asks.ts";
import { queueChange } from "./waiters.ts";

/** A program works through one batch in one step, and holds it in its state. */
const BATCH_CHANGES = 64;
const BATCH_BYTES = 256 * 2 ** 10;

const selectObservation = sql<[owner: number, slot: number], { key: number }>(
  "SELECT key FROM cursor_interests WHERE owner = ? AND slot = ? AND mode = 'observe'",
);
const acknowledge = sql<[interest: number, after: number]>(
  "DELETE FROM observed_changes WHERE interest = ? AND sequence <= ?",
);
const selectAny = sql<[interest: number], { sequence: number }>(
  "SELECT sequence FROM observed_changes WHERE interest = ? LIMIT 1",
);
const markAwaited = sql<[head: number | null, until: number | null, key: number]>(
  "UPDATE cursor_interests SET awaited_at = ?, expires_at = ?, is_ready = 0 WHERE key = ?",
);
const selectNext = sql<[interest: number, after: number], Change>(`
  SELECT c.sequence, c.is_added AS isAdded, ${ENTRY_COLUMNS}
  FROM observed_changes c CROSS JOIN cursor_tuples t ON t.key = c.tuple
  WHERE c.interest = ? AND c.sequence > ? ORDER BY c.sequence LIMIT 1`);

/** Begins with the present matches. Gives the interest's key. */
export function observe(transaction: Transaction, waiter: Waiter, interest: Interest): number {
  const key = storeInterest(transaction, waiter, interest, {});
  for (const found of searchAndLearn(transaction, interest)) queueChange(transaction, key, found.key, true);
  return key;
}

/** Drops the changes up to `after`, and says whether the owner must now wait: for more, or for a hub's first answer. */
export function awaitChanges(
  transaction: Transaction,
  waiter: Waiter,
  after: number,
): "ready" | "waiting" | "asking" | "ended" {
  const key = transaction.use(selectObservation).get(waiter.owner, waiter.slot)?.key;
  if (key === undefined) return "ended";
  transaction.use(acknowledge).get(key, after);
  const isReady = transaction.use(selectAny).get(key) !== undefined;
  transaction.use(markAwaited).get(waiter.head, isReady ? null : waiter.until, key);
  if (isReady) return "ready";
  if (waiter.owner < 0) transaction.agenda.noteExpiry(waiter.until);
  return putOffTimeout(transaction, key, waiter) ? "asking" : "waiting";
}

export function findObservation(reader: Reader, owner: number, slot: number): number | undefined {
  return reader.use(selectObservation).get(owner, slot)?.key;
}

/** The next batch after the sequence `after`. */
export function readChanges(reader: Reader, interest: number, after: number): Change[] {
  const changes: Change[] = [];
  for (let bytes = 0; changes.length < BATCH_CHANGES && bytes < BATCH_BYTES; ) {
    const change = reader.use(selectNext).get(interest, changes.at(-1)?.sequence ?? after);
    if (change === undefined) break;
    changes.push(change);
    bytes += change.content.length;
  }
  return changes;
}
