// A continuation's history is a list linked from its head back to its start. Following keys needs no index on
// (continuation, cursor), which would dirty a different page for each continuation in a batch.

import { CursorsError } from "../values/errors.ts";
import { lastKeyOf } from "./operations-schema.ts";
import { sql } from "./sql.ts";
import type { LastKey, Reader, Transaction } from "./transaction.ts";

export interface Checkpoint {
  key: number;
  continuation: number;
  cursor: number;
  parent: number | null;
  kind: string;
  /** A base, or a delta on the states back to the nearest base. None at the start and the end. */
  state: { bytes: Uint8Array; isBase: boolean } | undefined;
  /** Whether a `<close>` handler is what waits here, in which case a cancel leaves the wait alone. */
  isCleanup: boolean;
  value: Uint8Array | null;
}

export interface HistoryRow {
  key: number;
  cursor: number;
  kind: string;
  at: number;
  stateBytes: number;
  value: Uint8Array | null;
}

const lastKey: LastKey = sql(lastKeyOf("checkpoints"));

const insert = sql<
  [number, number, number, number | null, string, number, number, number, Uint8Array | null, Uint8Array | null]
>(`
  INSERT INTO checkpoints (key, continuation, cursor, parent, kind, at, is_base, is_cleanup, state, value)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`);

const selectValue = sql<[key: number], { value: Uint8Array | null }>("SELECT value FROM checkpoints WHERE key = ?");

const selectBase = sql<[head: number], { state: Uint8Array }>(
  "SELECT state FROM checkpoints WHERE key = ? AND is_base",
);

/** A forked child's first base is the state that it shares with its siblings. */
const selectStates = sql<[head: number], { state: Uint8Array | null }>(`
  WITH RECURSIVE chain (key, continuation, parent, is_base, state) AS (
    SELECT key, continuation, parent, is_base, state FROM checkpoints WHERE key = ?
    UNION ALL
    SELECT k.key, k.continuation, k.parent, k.is_base, k.state FROM chain JOIN checkpoints k ON k.key = chain.parent
    WHERE NOT chain.is_base AND k.key < chain.key)
  SELECT iif(parent IS NULL AND state IS NULL,
    (SELECT f.state FROM children h CROSS JOIN forks f ON f.key = h.fork WHERE h.child = continuation), state) AS state
  FROM chain ORDER BY key`);

const updateValue = sql<[value: Uint8Array, key: number]>("UPDATE checkpoints SET value = ? WHERE key = ?");

const selectHistory = sql<[head: number, limit: number], HistoryRow>(`
  WITH RECURSIVE chain (key, parent) AS (
    SELECT key, parent FROM checkpoints WHERE key = ?
    UNION ALL
    SELECT k.key, k.parent FROM chain JOIN checkpoints k ON k.key = chain.parent WHERE k.key < chain.key
    LIMIT ?)
  SELECT key, cursor, kind, at, coalesce(length(state), 0) AS stateBytes, value
  FROM chain JOIN checkpoints USING (key) ORDER BY key`);

/** The checkpoints from `shown` back to a cursor that hold a checkpointed state. */
const selectShown = sql<[shown: number, after: number], { key: number; cursor: number }>(`
  WITH RECURSIVE chain (key, parent, cursor, is_shown) AS (
    SELECT key, parent, cursor, TRUE FROM checkpoints WHERE key = ?1 AND cursor > ?2
    UNION ALL
    SELECT k.key, k.parent, k.cursor, k.kind = 'checkpoint' AND k.value IS NOT NULL
    FROM chain JOIN checkpoints k ON k.key = chain.parent WHERE k.key < chain.key AND k.cursor > ?2)
  SELECT key, cursor FROM chain WHERE is_shown ORDER BY key`);

const selectEnded = sql<[after: number], { continuation: number }>(`
  SELECT continuation FROM checkpoints WHERE key > ? AND kind IN ('done', 'failed', 'cancelled')`);

export function nextCheckpointKey(transaction: Transaction): number {
  return transaction.nextKey(lastKey);
}

export function lastCheckpointKey(reader: Reader): number {
  return reader.use(lastKey).get()?.key ?? 0;
}

export function appendCheckpoint(transaction: Transaction, checkpoint: Checkpoint): void {
  const { key, continuation, cursor, parent, kind, state, value } = checkpoint;
  const isBase = state?.isBase ? 1 : 0;
  const isCleanup = checkpoint.isCleanup ? 1 : 0;
  transaction
    .use(insert)
    .get(key, continuation, cursor, parent, kind, transaction.now, isBase, isCleanup, state?.bytes ?? null, value);
  transaction.touched.push(continuation);
}

export function readCheckpointValue(reader: Reader, key: number): Uint8Array | null {
  const row = reader.use(selectValue).get(key);
  if (row === undefined) throw new CursorsError("DAMAGED_STATE", `checkpoint ${key} is missing`);
  return row.value;
}

/** For the transaction that appended it, and no later. */
export function setCheckpointValue(transaction: Transaction, key: number, value: Uint8Array): void {
  transaction.use(updateValue).run(value, key);
}

/** Nothing if the checkpoint has been deleted. */
export function findCheckpointValue(reader: Reader, key: number): Uint8Array | null {
  return reader.use(selectValue).get(key)?.value ?? null;
}

/** Where the program gave `cursors.checkpoint` a state after a cursor, up to `shown`. Oldest first. */
export function readShownSince(reader: Reader, shown: number, cursor: number): { key: number; cursor: number }[] {
  return reader.use(selectShown).all(shown, cursor);
}

/** The latest base at or before `head`, then its deltas. */
export function readStateChunks(reader: Reader, head: number): Uint8Array[] {
  // Following a chain needs a temporary table and a sort, which cost five times as much as reading one row.
  const base = reader.use(selectBase).get(head);
  if (base !== undefined) return [base.state];
  return reader
    .use(selectStates)
    .all(head)
    .flatMap((row) => (row.state === null ? [] : [row.state]));
}

/** The last `limit` checkpoints up to `head`, oldest first; all of them if `limit` is negative. */
export function readHistory(reader: Reader, head: number, limit: number): HistoryRow[] {
  return reader.use(selectHistory).all(head, limit);
}

/** The continuations that have ended since a checkpoint was the last. */
export function readEndedSince(reader: Reader, checkpoint: number): number[] {
  return reader
    .use(selectEnded)
    .all(checkpoint)
    .map((row) => row.continuation);
}
