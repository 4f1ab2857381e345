import { DamagedStateError } from "../lua/index.ts";
import { Mismatch } from "../lua/mend/version.ts";
import { findGuest } from "../scheduler/exec/guests.ts";
import { findPlacement } from "../scheduler/exec/placements.ts";
import type { Position } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Connection } from "../store/transaction.ts";
import { CursorsError } from "../values/errors.ts";
import type { ValueMap } from "../values/value.ts";

/** Why a continuation cannot be upgraded, retried or forked. */
export class Refusal extends Error {}

export interface Explanation {
  reason: string;
  chunk?: string;
  line?: number;
  /** The place, if there is one, and the reason. */
  text: string;
}

/** A placement goes when its job ends, but the steps that the other body signed stay. */
const selectSignedStep = sql<[continuation: number], object>(
  "SELECT 1 FROM signed_records WHERE continuation = ? AND checkpoint IS NOT NULL LIMIT 1",
);

/** Throws again whatever is not the fault of one continuation. */
export function explain(thrown: unknown): Explanation {
  const isDamage =
    thrown instanceof DamagedStateError || (thrown instanceof CursorsError && /^DAMAGED/.test(thrown.code));
  if (!(thrown instanceof Refusal || thrown instanceof Mismatch || isDamage)) throw thrown;
  const { message: reason, chunk, line } = thrown as Mismatch;
  return chunk === undefined ? { reason, text: reason } : { reason, chunk, line, text: `${chunk}:${line}: ${reason}` };
}

/** Nothing if it is refused. */
export function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (thrown) {
    explain(thrown);
    return undefined;
  }
}

export function requireLocal(connection: Connection, { key, id, family }: Position): void {
  if (findGuest(connection, family) !== undefined)
    throw new Refusal("this body runs it for another, which alone decides what becomes of it");
  if (id !== family && (findPlacement(connection, key)?.job || connection.use(selectSignedStep).get(key)))
    throw new Refusal("`exec` has placed it on another body");
}

/** A misspelt name would otherwise change nothing, without a word. */
export function requireUsed(locals: ValueMap, used: ReadonlySet<string>, predicate: string): void {
  const unused = Object.keys(locals).find((name) => !used.has(name));
  if (unused !== undefined) throw new Refusal(`\`locals\` names \`${unused}\`, and no such local ${predicate}`);
}
