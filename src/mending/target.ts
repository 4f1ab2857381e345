// The program that an upgrade moves to, and the authority with which each continuation then runs it.

import { narrowAllow } from "../executor/capabilities.ts";
import type { Body } from "../scheduler/body.ts";
import { readChild } from "../store/children.ts";
import type { ContinuationRow } from "../store/continuations.ts";
import { needsWithin, type ProgramRecord } from "../store/programs.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import type { Context } from "./context.ts";

export interface Target extends ProgramRecord {
  readonly ir: string;
  /** Gives its key. One that was given as source is stored only now, so a refusal or a dry run leaves no trace. */
  install(transaction: Transaction): number;
}

const selectInstalledNeeds = sql<[hash: string], { needs: string }>(
  "SELECT needs FROM programs WHERE hash = ? AND revision IS NOT NULL",
);

export function installedTarget({ body, states }: Context, key: number): Target {
  return { ...body.programs.get(key), ir: states.irOf(key), install: () => key };
}

/** Only the host widens `allow`, by naming one, and only for a continuation that it started. */
export function allowUnder({ programs }: Body, row: ContinuationRow, target: Target): readonly string[] | undefined {
  const { allow } = programs.get(row.program);
  return row.id === row.family ? (target.allow ?? allow) : narrowAllow(allow, target.allow);
}

export function programUnder(transaction: Transaction, body: Body, row: ContinuationRow, target: Target): number {
  const needs = hasOwnNeeds(body, row) ? body.programs.get(row.program).needs : target.needs;
  return body.programs.variant(transaction, target.install(transaction), needs, allowUnder(body, row, target));
}

/** Whether `exec` gave it needs in place of its program's. */
function hasOwnNeeds({ store, programs }: Body, row: ContinuationRow): boolean {
  if (row.id === row.family || readChild(store, row.key) === undefined) return false;
  const { hash, needs, allow } = programs.get(row.program);
  const installed = store.use(selectInstalledNeeds).all(hash);
  return installed.every((each) => needsWithin(JSON.parse(each.needs), allow).join() !== needs.join());
}
