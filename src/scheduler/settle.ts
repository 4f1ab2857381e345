import type { Delivery } from "../executor/packet.ts";
import type { StepProgress } from "../executor/progress.ts";
import type { Attempt, Settlement } from "../outbox/attempts.ts";
import { type AttemptFailure, invalidResult } from "../outbox/failure.ts";
import { recordFailure, recordSuccess } from "../outbox/receipts.ts";
import { countOff, type Position } from "../store/continuations.ts";
import type { Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";
import type { Claims } from "./claims.ts";
import { RANDOM_RANGE } from "./host.ts";

/** `begun` is what came of running the next step ahead, if it did not finish. */
export type Settled = Settlement & { begun?: StepProgress };
export type Success = Extract<Settled, { value: Uint8Array }>;

/** Stores how attempts ended, and wakes whoever has had their last receipt: straight into `claims` if possible. */
export function settle(
  transaction: Transaction,
  body: Body,
  settlements: readonly Settled[],
  claims: Claims | undefined,
): void {
  function fail(attempt: Attempt, failure: AttemptFailure): boolean {
    return recordFailure(transaction, attempt, failure, body.host.random() / RANDOM_RANGE);
  }

  function succeed({ attempt, value, begun }: Success): boolean {
    if (!recordSuccess(transaction, attempt, value)) return false;
    const { waiter, effect } = attempt;
    const isClaimed = waiter !== undefined && claims?.claimWaiter(waiter, deliveryOf(waiter, value), begun);
    if (!isClaimed) countOff(transaction, effect.continuation, effect.checkpoint);
    return true;
  }

  transaction.isolate(
    settlements,
    (settled) => {
      const isLive = "value" in settled ? succeed(settled) : fail(settled.attempt, settled.failure);
      if (!isLive) noteStale(transaction, body);
    },
    (settled, thrown) => fail(settled.attempt, invalidResult(thrown)),
  );
}

export function deliveryOf(waiter: Position, value: Uint8Array): Delivery {
  return { kind: waiter.kind, answer: [{ isSuccess: true, value }] } as Delivery;
}

export function noteStale(transaction: Transaction, body: Body): void {
  transaction.afterCommit(() => body.store.counters.add("stale_receipts", 1));
}
