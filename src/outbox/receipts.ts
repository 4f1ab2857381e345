// An effect has one receipt, stored in the transaction that settles it and counts it off its continuation.

import type { Receipt } from "../executor/packet.ts";
import { countOff } from "../store/continuations.ts";
import { appendLog } from "../store/logs.ts";
import type { Reader, Transaction } from "../store/transaction.ts";
import { decodeValue, encodeValue } from "../values/encoding.ts";
import { CursorsError } from "../values/errors.ts";
import type { ValueMap } from "../values/value.ts";
import { type AttemptFailure, lostAttempt, retryDelayMs, withHistory } from "./failure.ts";
import * as statements from "./statements.ts";

/** One attempt's right to settle an effect. */
export interface EffectLease {
  readonly key: number;
  readonly worker: number;
  readonly attempts: number;
}

/** False, with nothing stored, unless the lease is live. The caller must count the effect off in this transaction. */
export function recordSuccess(transaction: Transaction, lease: EffectLease, value: Uint8Array): boolean {
  if (transaction.use(statements.settleLeased).run(lease.key, lease.worker, lease.attempts) === 0) return false;
  transaction.use(statements.insertReceipt).get(lease.key, 1, transaction.now, value);
  return true;
}

/** False, with nothing stored, unless the lease is live. */
export function recordFailure(
  transaction: Transaction,
  lease: EffectLease,
  failure: AttemptFailure,
  jitter: number,
): boolean {
  const effect = transaction.use(statements.selectHeld).get(lease.key, lease.worker, lease.attempts);
  if (effect !== undefined) retryOrGiveUp(transaction, effect, failure, jitter);
  return effect !== undefined;
}

/** A lost attempt counts as one, so `attempts = 1` holds through a crash. */
export function releaseEffects(
  transaction: Transaction,
  worker: number,
  isLost: (effect: statements.OpenEffect) => boolean = () => true,
): void {
  for (const effect of transaction.use(statements.selectOfWorker).all(worker).filter(isLost)) {
    retryOrGiveUp(transaction, effect, lostAttempt(), 0);
  }
}

/** Settles the effects of a step that are not in flight, and marks the rest for their holders to signal. */
export function cancelEffects(transaction: Transaction, checkpoint: number): void {
  transaction.use(statements.markCancelled).run(checkpoint);
  const error = { name: "Cancelled", code: "CANCELLED", message: "the continuation was cancelled" };
  for (const effect of transaction.use(statements.selectUnstarted).all(checkpoint)) {
    giveUp(transaction, effect, errorOf(effect, error));
  }
}

export function readReceipts(reader: Reader, checkpoint: number): Receipt[] {
  const rows = reader.use(statements.selectReceipts).all(checkpoint);
  if (rows.length === 0 || rows.some((row) => row.isSuccess === null)) {
    throw new CursorsError("DAMAGED_STATE", `a receipt of checkpoint ${checkpoint} is missing`);
  }
  return rows.map((row) => ({ isSuccess: row.isSuccess === 1, value: row.value }));
}

/** For a body that takes over from another, which may have made an attempt at each. */
export function takeOverEffects(transaction: Transaction, checkpoint: number): void {
  for (const effect of transaction.use(statements.selectUnstarted).all(checkpoint)) {
    transaction.use(statements.assumeAttempt).run(effect.key);
    retryOrGiveUp(transaction, { ...effect, attempts: 1 }, lostAttempt(), 0);
  }
}

export function releaseHeldEffects(transaction: Transaction, checkpoint: number): void {
  transaction.use(statements.releaseHeld).run(transaction.now, checkpoint);
  transaction.agenda.noteEffect(transaction.now);
}

/** Stores the ids and the receipts that another body gave to the effects of a step. */
export function copyEffectIds(transaction: Transaction, checkpoint: number, ids: readonly string[]): void {
  for (const [position, id] of ids.entries()) transaction.use(statements.setId).run(id, checkpoint, position);
}

export function copyReceipts(
  transaction: Transaction,
  checkpoint: number,
  receipts: readonly (Receipt & { attempts: number })[],
): void {
  for (const [position, { isSuccess, value, attempts }] of receipts.entries()) {
    const effect = transaction.use(statements.settleHeld).get(attempts, checkpoint, position);
    if (effect) transaction.use(statements.insertReceipt).get(effect.key, Number(isSuccess), transaction.now, value);
  }
}

function retryOrGiveUp(
  transaction: Transaction,
  effect: statements.OpenEffect,
  failure: AttemptFailure,
  jitter: number,
): void {
  const error = errorOf(effect, failure.error);
  let sequel = "giving up";
  if (failure.isPermanent || effect.isCancelled || effect.attempts >= effect.maxAttempts) {
    giveUp(transaction, effect, error);
  } else {
    const delayMs = retryDelayMs(failure, effect.backoffMs, effect.attempts, jitter);
    transaction.use(statements.scheduleRetry).run(transaction.now + delayMs, error, effect.key);
    transaction.agenda.noteEffect(transaction.now + delayMs);
    sequel = delayMs === 0 ? "trying again" : `trying again in ${(delayMs / 1000).toFixed(delayMs < 1000 ? 3 : 1)} s`;
  }
  const attempt = `attempt ${effect.attempts} of ${effect.maxAttempts}`;
  const message = `effect ${effect.name} failed (${attempt}): ${failure.error.message}; ${sequel}`;
  appendLog(transaction, { key: effect.continuation, cursor: effect.cursor }, "effect", message);
}

function errorOf(effect: statements.OpenEffect, error: ValueMap): Uint8Array {
  const earlier = effect.lastError === null ? undefined : decodeValue(effect.lastError);
  return encodeValue(withHistory({ ...error, effect: effect.name }, earlier, effect.attempts));
}

function giveUp(transaction: Transaction, effect: statements.OpenEffect, error: Uint8Array): void {
  transaction.use(statements.settleOpen).run(effect.key);
  transaction.use(statements.insertReceipt).get(effect.key, 0, transaction.now, error);
  countOff(transaction, effect.continuation, effect.checkpoint);
}
