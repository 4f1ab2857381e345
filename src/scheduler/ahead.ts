// A step may run as soon as its effect has answered, before the receipt is stored. Receipt and step then commit
// together, which spares a transaction and the lease between them. Running a step changes nothing, so if the receipt
// turns out to be stale, or a cancel came first, the step is dropped and the receipt takes its usual course.

import { isFinished, type StepProgress } from "../executor/progress.ts";
import type { Taker } from "../outbox/outbox.ts";
import { recordSuccess } from "../outbox/receipts.ts";
import { countOff } from "../store/continuations.ts";
import type { Transaction } from "../store/transaction.ts";
import { parkAgain, type Waiting } from "./advance.ts";
import type { Body } from "./body.ts";
import { carryOutCancels } from "./cancel.ts";
import { leasedAt, leaseWaiter, newTask, type Step, unmetNeed } from "./claims.ts";
import { commitStep } from "./commit.ts";
import type { Runner } from "./runner.ts";
import { deliveryOf, noteStale, type Settled, type Success } from "./settle.ts";

/** Adds up to `room` steps to `steps`, and returns the settlements that are left. */
export function runAhead(runner: Runner, settlements: readonly Settled[], room: number, steps: Step[]): Settled[] {
  const end = steps.length + room;
  return settlements.filter((settled) => {
    const { waiter } = settled.attempt;
    if (!("value" in settled) || waiter?.cancelReason !== null || steps.length >= end) return true;
    let progress: StepProgress | undefined;
    try {
      progress = runner.runIfWarm(newTask(leasedAt(waiter), deliveryOf(waiter, settled.value)), settlements.length > 1);
    } catch {
      // The database is at fault, which storing the receipt will report.
      return true;
    }
    if (progress !== undefined && isFinished(progress)) {
      steps.push({ claim: waiter, result: progress, receipt: settled });
      return false;
    }
    settled.begun ??= progress;
    return true;
  });
}

/** False if only the receipt was stored, or not even that. */
export function commitAhead(transaction: Transaction, body: Body, taker: Taker, step: Step, receipt: Success): boolean {
  if (!recordSuccess(transaction, receipt.attempt, receipt.value)) {
    noteStale(transaction, body);
    return false;
  }
  const { claim } = step;
  if (unmetNeed(transaction, body, claim) === undefined && commitUnleased(transaction, body, taker, step)) return true;
  countOff(transaction, claim.key, claim.head);
  return false;
}

function commitUnleased(transaction: Transaction, body: Body, taker: Taker, { claim, result }: Step): boolean {
  const { outcome } = result;
  if (outcome.kind === "waiting" && outcome.wait.kind === "effect") {
    const isLive = parkAgain(transaction, body, taker, claim, result as typeof result & { outcome: Waiting });
    carryOutCancels(transaction, body);
    return isLive;
  }
  const leased = leaseWaiter(transaction, taker.worker, claim);
  return leased !== undefined && commitStep(transaction, body, taker, leased, result);
}
