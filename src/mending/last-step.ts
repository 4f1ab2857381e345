// The step in which a continuation ended, and the place from which it would go on.

import type { ContinuationRow } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Reader } from "../store/transaction.ts";
import { readUpgrades } from "../store/upgrades.ts";
import type { Context } from "./context.ts";
import { findPrevious, type PastCheckpoint, readCheckpoint, type StoredState, stateAt } from "./past.ts";
import type { Answer } from "./reentry.ts";

export interface LastStep {
  /** The wait from which it began. */
  from: PastCheckpoint;
  /** The checkpoints since, oldest first: its own, and those of the unwinding. */
  trail: PastCheckpoint[];
}

export interface Resumption {
  at: PastCheckpoint;
  state: StoredState;
  answer: Answer;
}

const selectTuple = sql<[checkpoint: number], object>(`
  SELECT 1 FROM cursor_tuples WHERE checkpoint = ?1 AND sort <> 'assertion'
  UNION ALL SELECT 1 FROM cursor_tuples WHERE taken_by = ?1 LIMIT 1`);

/** `end` is a final checkpoint: the head, or one that was retried. */
export function findLastStep({ body: { store }, states }: Context, row: ContinuationRow, end = row.head): LastStep {
  const trail = [readCheckpoint(store, end)];
  for (;;) {
    const from = readCheckpoint(store, findPrevious(store, trail[0])?.key);
    const isPartOfEnd =
      from.kind === "ending" || (from.isCleanup && states.open(stateAt(store, row, from)).isUnwinding);
    if (!isPartOfEnd) return { from, trail };
    trail.unshift(from);
  }
}

/** Where a continuation that has ended goes on, as of a cursor: an upgrade since the end has made its own choice. */
export function findResumption(reader: Reader, row: ContinuationRow, last: LastStep, cursor: number): Resumption {
  const end = last.trail[last.trail.length - 1];
  const upgrade = readUpgrades(reader, row.key, end.cursor).find((each) => each.cursor === cursor);
  if (upgrade === undefined) return { at: last.from, state: stateAt(reader, row, last.from), answer: "mended" };
  const at = readCheckpoint(reader, upgrade.resumes);
  return { at, state: stateAt(reader, row, end, cursor), answer: at.key === last.from.key ? "mended" : "kept" };
}

/** Whether a step published or consumed a tuple or mail, or started a program. Its assertions end with it. */
export function hasLastingOutput(reader: Reader, { key, kind }: PastCheckpoint): boolean {
  return kind === "spawn" || reader.use(selectTuple).get(key) !== undefined;
}
