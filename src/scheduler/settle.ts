import type { Delivery } from "../executor/packet.ts";
import type { Attempt, Settlement } from "../outbox/attempts.ts";
import { type AttemptFailure, invalidResult } from "../outbox/failure.ts";
import { recordFailure, recordSuccess } from "../outbox/receipts.ts";
import { countOff } from "../store/continuations.ts";
import type { Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";
import type { Claims } from "./claims.ts";
import { RANDOM_RANGE } from "./host.ts";

/** Stores how attempts ended, and wakes whoever has had their last receipt: straight into `claims` if possible. */
export function settle(
  transaction: Transaction,
  body: Body,
  settlements: readonly Settlement[],
  claims: Claims | undefined,
): void {
  function fail(attempt: Attempt, failure: AttemptFailure): boolean {
    return recordFailure(transaction, attempt, failure, body.host.random() / RANDOM_RANGE);
  }

  function succeed(attempt: Attempt, value: Uint8Array): boolean {
    if (!recordSuccess(transaction, attempt, value)) return false;
    const { waiter, effect } = attempt;
    const answer = [{ isSuccess: true, value }];
    const isClaimed = waiter !== undefined && claims?.claimWaiter(waiter, { kind: waiter.kind, answer } as Delivery);
    if (!isClaimed) countOff(transaction, effect.continuation, effect.checkpoint);
    return true;
  }

  transaction.isolate(
    settlements,
    (settled) => {
      const isLive =
        "value" in settled ? succeed(settled.attempt, settled.value) : fail(settled.attempt, settled.failure);
      if (!isLive) transaction.afterCommit(() => body.store.counters.add("stale_receipts", 1));
    },
    (settled, thrown) => fail(settled.attempt, invalidResult(thrown)),
  );
}
