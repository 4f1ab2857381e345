// A step commits only if its continuation is still leased at the epoch of the claim. So a cursor has one successor
// however often it is run, and a step that a cancel overtook leaves no trace.

import type { Ending, Outcome, StepResult } from "../executor/packet.ts";
import type { Taker } from "../outbox/outbox.ts";
import { appendCheckpoint, nextCheckpointKey } from "../store/checkpoints.ts";
import type { Position } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";
import { applyIntents } from "./intents.ts";
import { waitHandler } from "./waits/index.ts";

const park = sql<
  [
    status: string,
    head: number,
    readyOrder: number | null,
    wakeAt: number | null,
    pending: number,
    now: number,
    key: number,
    epoch: number,
  ]
>(`
  UPDATE continuations
  SET status = ?, cursor = cursor + 1, head = ?, worker = NULL, ready_order = ?, wake_at = ?, pending = ?, updated_at = ?
  WHERE key = ? AND status = 'leased' AND epoch = ?`);

/** The first final status wins. */
const finish = sql<[status: string, head: number, now: number, key: number, epoch: number]>(`
  UPDATE continuations
  SET status = ?, cursor = cursor + 1, head = ?, epoch = epoch + 1, updated_at = ?, pending = 0,
    worker = NULL, ready_order = NULL, wake_at = NULL, deadline_at = NULL, blocked_on = NULL
  WHERE key = ? AND epoch = ? AND status <> 'done' AND status <> 'failed' AND status <> 'cancelled'`);

/** False, with nothing written, if the claim is no longer live. */
export function commitStep(
  transaction: Transaction,
  body: Body,
  taker: Taker,
  claim: Position,
  step: StepResult,
): boolean {
  const { outcome } = step;
  if (outcome.kind !== "waiting") {
    const ended = end(transaction, claim, outcome);
    if (ended !== undefined) applyIntents(transaction, ended, step.intents);
    return ended !== undefined;
  }
  const { now, agenda } = transaction;
  const handler = waitHandler(outcome.wait.kind);
  const { status, wakeAt, pending, value } = handler.plan(outcome.wait, now);
  const parked = successorOf(transaction, claim, outcome.wait.kind);
  const readyOrder = status === "runnable" ? transaction.readyOrder : null;
  if (transaction.use(park).run(status, parked.head, readyOrder, wakeAt, pending, now, claim.key, claim.epoch) === 0)
    return false;
  record(transaction, claim, parked, outcome, value);
  applyIntents(transaction, parked, step.intents);
  handler.register?.(transaction, parked, outcome.wait, body, taker);
  agenda.hasRunnable ||= readyOrder !== null;
  agenda.noteTimer(wakeAt);
  return true;
}

/** Gives a continuation its final status, unless it has one or `at` is out of date. */
export function end(transaction: Transaction, at: Position, ending: Ending): Position | undefined {
  const ended = successorOf(transaction, at, ending.kind);
  if (transaction.use(finish).run(ending.kind, ended.head, transaction.now, at.key, at.epoch) === 0) return undefined;
  record(transaction, at, ended, ending, ending.value);
  transaction.ended.push(at.key);
  return ended;
}

function successorOf(transaction: Transaction, from: Position, kind: string): Position {
  const { key, id, program, seed, cursor, epoch, cancelReason } = from;
  return {
    key,
    id,
    program,
    seed,
    cursor: cursor + 1,
    head: nextCheckpointKey(transaction),
    kind,
    epoch,
    cancelReason,
  };
}

function record(
  transaction: Transaction,
  from: Position,
  to: Position,
  outcome: Outcome,
  value: Uint8Array | null,
): void {
  const isWaiting = outcome.kind === "waiting";
  appendCheckpoint(transaction, {
    key: to.head,
    continuation: to.key,
    cursor: to.cursor,
    parent: from.head,
    kind: to.kind,
    state: isWaiting ? outcome.state : undefined,
    isCleanup: isWaiting && outcome.isCleanup,
    value,
  });
}
