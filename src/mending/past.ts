// A continuation's earlier cursors, each with the state and the program that it had then.

import { readStateChunks } from "../store/checkpoints.ts";
import type { ContinuationRow } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Reader } from "../store/transaction.ts";
import { Refusal } from "./refusal.ts";

export interface PastCheckpoint {
  key: number;
  parent: number | null;
  cursor: number;
  kind: string;
  at: number;
  isCleanup: number;
  value: Uint8Array | null;
}

/** A Lua state as it is stored. One that has yet to start has no chunks, or only what it was forked from. */
export interface StoredState {
  program: number;
  chunks: Uint8Array[];
  /** Present until it has started. */
  seed?: number;
}

type Replaced = { checkpoint: number; program: number; wasBase: number; state: Uint8Array | null };

const selectCheckpoint = sql<[key: number], PastCheckpoint>(
  // Pruning keeps the last checkpointed value without its state.
  `SELECT key, parent, cursor, kind, at, is_cleanup AS isCleanup, value FROM checkpoints
  WHERE key = ? AND (kind <> 'checkpoint' OR state IS NOT NULL)`,
);
/** Pruning leaves gaps, which are not crossed: between a checkpoint and its parent lie only upgrades. */
const selectAtCursor = sql<[from: number, cursor: number], { key: number }>(`
  WITH RECURSIVE chain (key, parent, cursor) AS (
    SELECT key, parent, cursor FROM checkpoints WHERE key = ?1
    UNION ALL
    SELECT k.key, k.parent, k.cursor FROM chain JOIN checkpoints k ON k.key = chain.parent
    WHERE chain.cursor > ?2 AND k.key < chain.key AND (k.cursor = chain.cursor - 1 OR EXISTS (
      SELECT 1 FROM upgrades u WHERE u.continuation = k.continuation AND u.cursor = chain.cursor - 1 AND u.checkpoint = k.key)))
  SELECT key FROM chain WHERE cursor <= ?2`);
const selectNextUpgrade = sql<[continuation: number, cursor: number, checkpoint: number], Replaced>(`
  SELECT checkpoint, from_program AS program, was_base AS wasBase, old_state AS state
  FROM upgrades WHERE continuation = ? AND cursor > ? AND checkpoint >= ? ORDER BY cursor LIMIT 1`);
const selectForkPoint = sql<[key: number], { cause: number }>(
  "SELECT cause FROM continuations WHERE key = ? AND family IS NULL AND cause IS NOT NULL",
);
const selectForkState = sql<[child: number], { state: Uint8Array }>(
  "SELECT f.state FROM children h CROSS JOIN forks f ON f.key = h.fork WHERE h.child = ?",
);

/** The checkpoint that a continuation was forked from. Only a fork has a cause and is the root of its family. */
export function findForkPoint(reader: Reader, key: number): number | undefined {
  return reader.use(selectForkPoint).get(key)?.cause;
}

export function isFork(reader: Reader, { key }: ContinuationRow): boolean {
  return findForkPoint(reader, key) !== undefined;
}

export function readCheckpoint(reader: Reader, key: number | null | undefined): PastCheckpoint {
  const checkpoint = reader.use(selectCheckpoint).get(key ?? 0);
  if (checkpoint === undefined) throw new Refusal("that part of its history has been deleted");
  return checkpoint;
}

/** Nothing for the first checkpoint, or if the one before has been deleted. */
export function findPrevious(reader: Reader, { key, cursor }: PastCheckpoint): PastCheckpoint | undefined {
  return reader.use(selectCheckpoint).get(reader.use(selectAtCursor).get(key, cursor - 1)?.key ?? 0);
}

/** For the cursor of an upgrade, the checkpoint that it was made at. */
export function checkpointAt(reader: Reader, row: ContinuationRow, cursor: number): PastCheckpoint {
  return readCheckpoint(reader, reader.use(selectAtCursor).get(row.head, cursor)?.key);
}

/** As it stood at `cursor`, or else after all the upgrades that were made at the checkpoint. */
export function stateAt(reader: Reader, row: ContinuationRow, at: PastCheckpoint, cursor?: number): StoredState {
  const isLatest = at.key === row.head && cursor === undefined;
  const next = isLatest
    ? undefined
    : reader.use(selectNextUpgrade).get(row.key, cursor ?? at.cursor, cursor === undefined ? at.key + 1 : at.key);
  const program = next?.program ?? row.program;
  const seed = at.parent === null ? row.seed : undefined;
  if (next?.checkpoint !== at.key) return { program, chunks: readStateChunks(reader, at.key), seed };
  const own = next.state === null ? [] : [next.state];
  if (next.wasBase) return { program, chunks: own, seed };
  if (at.parent !== null) return { program, chunks: [...readStateChunks(reader, at.parent), ...own] };
  const forked = reader.use(selectForkState).all(row.key);
  return { program, chunks: forked.map(({ state }) => state), seed };
}
