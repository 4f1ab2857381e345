// The transitions that give a continuation its next cursor. Each is guarded on where its step began, so a cursor has
// one successor however often its step is run, and a step that a cancel overtook leaves no trace.

import type { Ending, Outcome, StepResult } from "../executor/packet.ts";
import type { Taker } from "../outbox/outbox.ts";
import { appendCheckpoint, nextCheckpointKey } from "../store/checkpoints.ts";
import { hasOpenChildren } from "../store/children.ts";
import type { Position } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";
import { announceEnding, cancelChildren, dismissFailures } from "./family.ts";
import { applyIntents } from "./intents.ts";
import { release } from "./release.ts";
import { findWaitHandler, waitHandler } from "./waits/index.ts";

type Step<Kind extends Outcome> = StepResult & { readonly outcome: Kind };
export type Waiting = Extract<Outcome, { kind: "waiting" }>;

/** The parameters with which a statement parks a continuation. */
export type Parked = [
  status: string,
  head: number,
  readyOrder: number | null,
  wakeAt: number | null,
  pending: number,
  now: number,
  key: number,
];

const parkLeased = sql<[...Parked, epoch: number, cursor: number]>(`
  UPDATE continuations
  SET status = ?, cursor = cursor + 1, head = ?, worker = NULL, ready_order = ?, wake_at = ?, pending = ?, updated_at = ?
  WHERE key = ? AND status = 'leased' AND epoch = ? AND cursor = ?`);

/** It changes no indexed column, and so costs a third as much. */
const parkAwaiting = sql<[head: number, now: number, key: number, cursor: number]>(`
  UPDATE continuations SET cursor = cursor + 1, head = ?, updated_at = ?
  WHERE key = ? AND cursor = ? AND status = 'awaiting' AND cancel_reason IS NULL`);

/** The first final status wins. */
const finish = sql<[status: string, head: number, now: number, key: number, epoch: number, cursor: number]>(`
  UPDATE continuations
  SET status = ?, cursor = cursor + 1, head = ?, epoch = epoch + 1, updated_at = ?, pending = 0,
    worker = NULL, ready_order = NULL, wake_at = NULL, deadline_at = NULL, blocked_on = NULL
  WHERE key = ? AND epoch = ? AND cursor = ? AND status <> 'done' AND status <> 'failed' AND status <> 'cancelled'`);

/** False, with nothing written, if the claim is no longer live. */
export function park(
  transaction: Transaction,
  body: Body,
  taker: Taker,
  claim: Position,
  step: Step<Waiting>,
): boolean {
  const { wait } = step.outcome;
  const { now, agenda } = transaction;
  const handler = waitHandler(wait.kind);
  const { status, wakeAt, pending, value } = handler.plan(wait, now);
  const parked = successorOf(transaction, claim, wait.kind);
  const readyOrder = status === "runnable" ? transaction.readyOrder : null;
  const { key, epoch, cursor } = claim;
  if (transaction.use(parkLeased).run(status, parked.head, readyOrder, wakeAt, pending, now, key, epoch, cursor) === 0)
    return false;
  record(transaction, body, claim, parked, step, value);
  handler.register?.(transaction, parked, wait, body, taker);
  agenda.hasRunnable ||= readyOrder !== null;
  agenda.noteTimer(wakeAt);
  return true;
}

/** Takes a continuation straight from its one effect, whose receipt this transaction has stored, to its next. */
export function parkAgain(
  transaction: Transaction,
  body: Body,
  taker: Taker,
  waiter: Position,
  step: Step<Waiting>,
): boolean {
  const { wait } = step.outcome;
  const parked = successorOf(transaction, waiter, wait.kind);
  if (transaction.use(parkAwaiting).run(parked.head, transaction.now, waiter.key, waiter.cursor) === 0) return false;
  record(transaction, body, waiter, parked, step, null);
  waitHandler(wait.kind).register?.(transaction, parked, wait, body, taker);
  return true;
}

/** Gives a continuation its final status, unless it has one or `at` is out of date. Children that are left end by force. */
export function end(
  transaction: Transaction,
  body: Body,
  at: Position,
  step: Step<Ending>,
  mayHaveChildren = true,
): boolean {
  const { outcome } = step;
  const ended = successorOf(transaction, at, outcome.kind);
  if (transaction.use(finish).run(outcome.kind, ended.head, transaction.now, at.key, at.epoch, at.cursor) === 0)
    return false;
  record(transaction, body, at, ended, step, outcome.value);
  transaction.ended.push({ key: at.key, status: outcome.kind, cancelReason: at.cancelReason, value: outcome.value });
  if (mayHaveChildren && hasOpenChildren(transaction, at.key)) {
    cancelChildren(transaction, at.key, "requested", true);
    dismissFailures(transaction, at.key);
  }
  release(transaction, body, at.key);
  announceEnding(transaction, body, ended, outcome);
  return true;
}

function successorOf(transaction: Transaction, from: Position, kind: string): Position {
  const { key, id, family, program, seed, cursor, epoch, cancelReason } = from;
  const head = nextCheckpointKey(transaction);
  return { key, id, family, program, seed, cursor: cursor + 1, head, kind, epoch, cancelReason };
}

function record(
  transaction: Transaction,
  body: Body,
  from: Position,
  to: Position,
  step: StepResult,
  value: Uint8Array | null,
): void {
  const { outcome } = step;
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
  transaction.counters.noteCursor(to.cursor);
  findWaitHandler(from.kind)?.leave?.(transaction, from, step.wasDelivered, body);
  applyIntents(transaction, body, to, step.intents);
}
