import type { StepResult } from "../executor/packet.ts";
import type { Taker } from "../outbox/outbox.ts";
import { hasOpenChildren } from "../store/children.ts";
import type { Position } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import { end, park, type Waiting } from "./advance.ts";
import type { Body } from "./body.ts";
import { carryOutCancels, renewInterruption } from "./cancel.ts";
import { commitAsGuest, findGuest, HOLDER } from "./exec/guests.ts";

/**
 * A worker leases the waiter of its effect by head, from memory. An upgrade in between keeps the head and moves the
 * cursor, so that lease is for a step of the old program, which cannot commit.
 */
const releaseOutdated = sql<[readyOrder: number, key: number, head: number, epoch: number, cursor: number]>(`
  UPDATE continuations SET status = 'runnable', worker = NULL, epoch = epoch + 1, ready_order = ?
  WHERE key = ? AND status = 'leased' AND head = ? AND epoch = ? AND cursor > ?`);

/** False, with nothing of the step written, if the claim is no longer live. */
export function commitStep(
  transaction: Transaction,
  body: Body,
  taker: Taker,
  claim: Position,
  step: StepResult,
): boolean {
  const guest = findGuest(transaction, claim.family);
  if (guest === undefined) return commitHere(transaction, body, taker, claim, step);
  return commitAsGuest(transaction, guest, claim, step, () => commitHere(transaction, body, HOLDER, claim, step));
}

/** Tells no hub, even of a guest's step. */
export function commitHere(
  transaction: Transaction,
  body: Body,
  taker: Taker,
  claim: Position,
  step: StepResult,
): boolean {
  const { intents, wasDelivered } = step;
  let { outcome } = step;
  // A program's root is a facet, so the continuation outlasts the program until its children have cleaned up.
  if (outcome.kind !== "waiting" && claim.kind !== "ending") {
    if (intents.some(({ kind }) => kind === "fork") || hasOpenChildren(transaction, claim.key)) {
      outcome = {
        kind: "waiting",
        wait: { kind: "ending", ending: outcome },
        state: undefined,
        isCleanup: true,
      } satisfies Waiting;
    }
  }
  const isLive =
    outcome.kind === "waiting"
      ? park(transaction, body, taker, claim, { intents, outcome, wasDelivered })
      : end(transaction, body, claim, { intents, outcome, wasDelivered }, claim.kind === "ending");
  if (
    !isLive &&
    transaction.use(releaseOutdated).run(transaction.readyOrder, claim.key, claim.head, claim.epoch, claim.cursor) > 0
  )
    transaction.agenda.hasRunnable = true;
  if (isLive && claim.cancelReason === "child") renewInterruption(transaction, claim.key);
  carryOutCancels(transaction, body);
  return isLive;
}
