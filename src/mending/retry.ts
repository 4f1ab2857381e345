// Takes a failed continuation back to the wait from which its last step began. Children that it was waiting for, and
// that failed or were brought down with it, are taken back likewise.

import { copyEffectIds } from "../outbox/receipts.ts";
import { readChild, recordChildEnding } from "../store/children.ts";
import { type ContinuationRow, isCancelling, readContinuation } from "../store/continuations.ts";
import { uncountEnding } from "../store/metrics.ts";
import { sql } from "../store/sql.ts";
import type { Reader, Transaction } from "../store/transaction.ts";
import { readUpgrades } from "../store/upgrades.ts";
import { decodeValue } from "../values/encoding.ts";
import type { ValueMap } from "../values/value.ts";
import type { Context, PastChild } from "./context.ts";
import { findLastStep, findResumption, hasLastingOutput, type LastStep } from "./last-step.ts";
import { type PastCheckpoint, readCheckpoint } from "./past.ts";
import { enter, planReentry, readJoinedIds, readPastEffects, repeating } from "./reentry.ts";
import { explain, Refusal, requireLocal } from "./refusal.ts";
import { installedTarget } from "./target.ts";
import { applyUpgrade, planUpgrade } from "./upgrade.ts";

const JOINS = ["join", "race", "map", "select"];
const FORK_INSTEAD = "fork it at an earlier cursor instead";

const selectPrinted = sql<[continuation: number, cursor: number], { message: Uint8Array }>(
  "SELECT CAST(message AS BLOB) AS message FROM logs WHERE continuation = ? AND cursor = ? AND source = 'print'",
);
const holdBack = sql<[key: number]>(`
  UPDATE continuations SET status = 'awaiting', ready_order = NULL, pending = 1 WHERE key = ? AND status = 'runnable'`);

export function retry(transaction: Transaction, context: Context, row: ContinuationRow): void {
  requireLocal(transaction, row);
  if (row.status !== "failed") throw new Refusal("it has not failed");
  if (readChild(transaction, row.key) !== undefined)
    throw new Refusal("it is a child, whose failure has gone to its parent; retry that");
  if (isCancelling(row.cancelReason)) throw new Refusal(`it failed while it was being cancelled; ${FORK_INSTEAD}`);
  revive(transaction, context, row);
}

function revive(transaction: Transaction, context: Context, row: ContinuationRow): void {
  const { body, states } = context;
  const last = findLastStep(context, row);
  requireNothingCommitted(transaction, last);
  const { at, state: stored, answer } = findResumption(transaction, row, last, row.cursor);
  const state = states.open(stored);
  state.requireNoHoldings(row.id, at.cursor);
  const { wait, effectIds } = planReentry(body, row, at, answer);
  reviveChildren(transaction, context, row, casualtiesOf(context, row, last));

  const first = wait.kind === "retry" ? wait : repeating("checkpoint", null);
  if (first !== wait) first.repeat.isMarker = true;
  first.repeat.printed = first.repeat.printed.concat(printedAfter(transaction, row, at));
  const head = enter(transaction, body, row.key, first, { state: state.save(), isCleanup: at.isCleanup });
  copyEffectIds(transaction, head, effectIds);
  if (wait !== first) enter(transaction, body, row.key, wait, at);
  uncountEnding(transaction, row.status);
}

function requireNothingCommitted(reader: Reader, { trail }: LastStep): void {
  for (const checkpoint of trail) {
    const [effect] = readPastEffects(reader, checkpoint.key);
    if (effect === undefined && !hasLastingOutput(reader, checkpoint)) continue;
    const what = effect === undefined ? "tuples, mail or a spawn" : `the effect ${effect.name}`;
    throw new Refusal(`as it failed, it committed ${what} at cursor ${checkpoint.cursor}; ${FORK_INSTEAD}`);
  }
}

/** The children that must run again. Throws if the end has cost it one that it was not waiting for. */
function casualtiesOf(context: Context, row: ContinuationRow, last: LastStep): PastChild[] {
  const { store } = context.body;
  const { from, trail } = last;
  const children = context.childrenOf(row);
  const awaited = new Set(JOINS.includes(from.kind) ? readJoinedIds(store, from.key) : []);
  // A map cancels the rest when one fails, and a cancel reaches the children first.
  const isCancelledEarly = row.status === "cancelled" || from.kind === "map";
  return children.filter((child) => {
    const { id, status, head, cause } = child;
    const name = JSON.stringify(id);
    if (cause > from.key) throw new Refusal(`the step that failed had started the child ${name}; ${FORK_INSTEAD}`);
    const isLost =
      status === "failed"
        ? awaited.has(id) || head > from.key || isBlamed(store, child, last)
        : status === "cancelled" && head > (isCancelledEarly ? from : trail[0]).key;
    if (!isLost || awaited.has(id)) return isLost;
    const fate = status === "failed" ? "failed" : "was cancelled with it";
    throw new Refusal(`its child ${name} ${fate}, and it was not joining that child; ${FORK_INSTEAD}`);
  });
}

/** Whether the failure is one that this child left to the end of its facet. */
function isBlamed(reader: Reader, child: PastChild, { from, trail }: LastStep): boolean {
  const decoded = ({ value }: PastCheckpoint): ValueMap | undefined =>
    value === null ? undefined : (decodeValue(value) as ValueMap);
  const hadReturned = trail.some((each) => each.kind === "ending" && decoded(each)?.kind === "done");
  const isSameError = (): boolean =>
    decoded(readCheckpoint(reader, child.head))?.message === decoded(trail[trail.length - 1])?.message;
  return (hadReturned || from.kind === "facet") && isSameError();
}

function reviveChildren(
  transaction: Transaction,
  context: Context,
  parent: ContinuationRow,
  children: readonly PastChild[],
): void {
  const runningForks = new Set<number | null>();
  for (const { key, id, fork } of children) {
    const row = readContinuation(transaction, key);
    // An item of a map that never had its turn waits for it again.
    const hasBegun = row.status === "failed" || findLastStep(context, row).from.parent !== null;
    const isHeld = !hasBegun && runningForks.has(fork) && fork !== null;
    try {
      requireLocal(transaction, row);
      if (fork !== null) followParent(transaction, context, row, parent);
      revive(transaction, context, readContinuation(transaction, key));
    } catch (thrown) {
      throw new Refusal(`its child ${JSON.stringify(id)} cannot go on: ${explain(thrown).text}`);
    }
    recordChildEnding(transaction, key, isHeld ? "held" : "live", null);
    if (isHeld) transaction.use(holdBack).run(key);
    runningForks.add(fork);
  }
}

/** A function of the parent's source is mended along with it, unless the child has been upgraded since it failed. */
function followParent(transaction: Transaction, context: Context, row: ContinuationRow, parent: ContinuationRow): void {
  const target = installedTarget(context, parent.program);
  const isUpgraded = readUpgrades(transaction, row.key, row.cursor).length > 0;
  if (isUpgraded || context.body.programs.get(row.program).hash === target.hash) return;
  applyUpgrade(transaction, context, row, target, planUpgrade(context, row, target, {}));
}

function printedAfter(reader: Reader, row: ContinuationRow, at: PastCheckpoint): string[] {
  const upgrades = readUpgrades(reader, row.key, at.cursor).filter(({ checkpoint }) => checkpoint === at.key);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const lines = reader.use(selectPrinted).all(row.key, at.cursor + upgrades.length + 1);
  return lines.map(({ message }) => decoder.decode(message));
}
