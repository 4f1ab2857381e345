// Checkpoints are swept in the order of their keys, which is that of time. A base makes all that came before it in its
// continuation needless, and an ending the whole continuation. Earlier bases have been met first, so each is little work.

import { readJoinable } from "../../executor/held-handles.ts";
import type { Body } from "../../scheduler/body.ts";
import { readStateChunks } from "../../store/checkpoints.ts";
import { readChild } from "../../store/children.ts";
import { type ContinuationRow, isFinal, readContinuation } from "../../store/continuations.ts";
import { sql } from "../../store/sql.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { Sweep } from "./prune.ts";
import { ERROR_INDEX, unindex } from "./search-index.ts";

const SWEPT_PER_COMMIT = 1000;

type Swept = { key: number; continuation: number; at: number; parent: number | null; isBase: number };
type Link = { parent: number | null; kind: string };

const selectSwept = sql<[after: number], Swept>(`
  SELECT key, continuation, at, parent, is_base AS isBase FROM checkpoints WHERE key > ? ORDER BY key LIMIT ${SWEPT_PER_COMMIT}`);
const selectLink = sql<[key: number], Link>("SELECT parent, kind FROM checkpoints WHERE key = ?");
const setParent = sql<[parent: number, key: number]>(
  "UPDATE checkpoints SET parent = ?1 WHERE key = ?2 AND parent <> ?1",
);
const dropState = sql<[key: number]>(
  "UPDATE checkpoints SET state = NULL, is_base = 0 WHERE key = ? AND state IS NOT NULL",
);
const selectSigned = sql<[continuation: number], object>("SELECT 1 FROM signed_records WHERE continuation = ? LIMIT 1");
const selectInFlight = sql<[checkpoint: number | null], object>(
  "SELECT 1 FROM effects WHERE checkpoint = ? AND status = 'leased'",
);
const selectUpdatedAt = sql<[key: number], { at: number }>("SELECT updated_at AS at FROM continuations WHERE key = ?");
const selectAwaited = sql<[target: number], object>(`
  SELECT 1 FROM joins j CROSS JOIN continuations w ON w.key = j.waiter AND w.head = j.checkpoint WHERE j.target = ? LIMIT 1`);

const selectUpgraded = sql<[continuation: number, checkpoint: number], object>(
  "SELECT 1 FROM upgrades WHERE continuation = ? AND checkpoint = ? LIMIT 1",
);

const OF_CHECKPOINT = [
  "DELETE FROM upgrades WHERE continuation = (SELECT continuation FROM checkpoints WHERE key = ?1) AND checkpoint = ?1",
  "DELETE FROM receipts WHERE effect IN (SELECT key FROM effects WHERE checkpoint = ?)",
  "DELETE FROM effects WHERE checkpoint = ?",
  "DELETE FROM joins WHERE checkpoint = ?",
  "DELETE FROM checkpoints WHERE key = ?",
].map((text) => sql<[checkpoint: number]>(text));

const OF_CONTINUATION = [
  "UPDATE final_counts SET count = count - 1 WHERE status = (SELECT status FROM continuations WHERE key = ?)",
  "DELETE FROM signed_records WHERE continuation = ?",
  "DELETE FROM children WHERE child = ?",
  "DELETE FROM placements WHERE continuation = ?",
  "DELETE FROM ephemeral_continuations WHERE worker IN (SELECT key FROM workers) AND continuation = ?",
  "DELETE FROM pauses WHERE id = (SELECT id FROM continuations WHERE key = ?)",
  "DELETE FROM continuations WHERE key = ?",
].map((text) => sql<[continuation: number]>(text));
const deleteFork = sql<[fork: number]>(
  "DELETE FROM forks WHERE key = ?1 AND NOT EXISTS (SELECT 1 FROM children WHERE fork = ?1)",
);

export function sweepHistory(body: Body): Sweep {
  /** Many children share a parent, whose state is read once for each of its cursors. */
  let joinable: { head: number; ids: Set<string | undefined> } | undefined;

  /** A child stays while its parent could still ask for its result, or has yet to hear of its failure. */
  function isWanted(transaction: Transaction, { key, id }: ContinuationRow, before: number): boolean {
    if (transaction.use(selectAwaited).get(key) !== undefined) return true;
    const child = readChild(transaction, key);
    const parent = child && (readContinuation(transaction, child.parent) as ContinuationRow | undefined);
    if (parent === undefined || parent.status === "done" || parent.status === "cancelled") return false;
    if (parent.status === "failed") return isRecent(transaction, parent.key, before);
    if (child?.standing !== "settled") return true;
    try {
      if (joinable?.head !== parent.head)
        joinable = {
          head: parent.head,
          ids: readJoinable(body.programs.readIr(parent.program), readStateChunks(transaction, parent.head)),
        };
      return joinable.ids.has(id);
    } catch {
      // The parent is damaged, and will fail by itself.
      return true;
    }
  }

  return (transaction, after, before, pruned) => {
    const rows = transaction.use(selectSwept).all(after);
    for (const { key, continuation, at, parent, isBase } of rows) {
      if (at > before) return undefined;
      // A continuation that has ended may have been swept already, from an earlier row of this same slice.
      const row = readContinuation(transaction, continuation) as ContinuationRow | undefined;
      if (row === undefined) continue;
      if (key === row.head && isFinal(row.status)) {
        if (isRecent(transaction, continuation, before) || isWanted(transaction, row, before)) continue;
        if (transaction.use(selectInFlight).get(parent) !== undefined) continue;
        pruned.cursors += dropChain(transaction, key, []);
        dropContinuation(transaction, continuation);
        pruned.continuations++;
      } else if (isBase && parent !== row.origin && !needsItsPast(transaction, continuation, key)) {
        // The arguments and the checkpointed state are still shown.
        const kept = row.shown !== null && row.shown < key ? [row.shown, row.origin] : [row.origin];
        pruned.cursors += dropChain(transaction, parent, kept);
        for (const [index, earlier] of kept.entries()) transaction.use(setParent).get(earlier, kept[index - 1] ?? key);
        if (kept.length > 1) transaction.use(dropState).get(kept[0]);
      }
    }
    return rows.length === SWEPT_PER_COMMIT ? rows[SWEPT_PER_COMMIT - 1].key : undefined;
  };
}

/** One that has failed may have been upgraded since. */
function isRecent(transaction: Transaction, continuation: number, before: number): boolean {
  return (transaction.use(selectUpdatedAt).get(continuation)?.at ?? 0) > before;
}

/** A signed history is checked whole, and the state that an upgrade replaced may be a delta. */
function needsItsPast(transaction: Transaction, continuation: number, base: number): boolean {
  return (
    (transaction.use(selectSigned).get(continuation) ?? transaction.use(selectUpgraded).get(continuation, base)) !==
    undefined
  );
}

/** Gives how many it deleted. */
function dropChain(transaction: Transaction, from: number | null, kept: readonly number[]): number {
  let count = 0;
  for (let key = from; key !== null; ) {
    const link = transaction.use(selectLink).get(key);
    if (link === undefined) break;
    if (!kept.includes(key)) {
      if (link.kind === "failed") unindex(transaction, ERROR_INDEX, [key]);
      for (const statement of OF_CHECKPOINT) transaction.use(statement).get(key);
      count++;
    }
    key = link.parent;
  }
  return count;
}

function dropContinuation(transaction: Transaction, key: number): void {
  const fork = readChild(transaction, key)?.fork;
  for (const statement of OF_CONTINUATION) transaction.use(statement).get(key);
  if (typeof fork === "number") transaction.use(deleteFork).get(fork);
}
