import { readChildren } from "../store/children.ts";
import { type CancelReason, type ContinuationRow, isFinal, readContinuation, wake } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import { end } from "./advance.ts";
import type { Body } from "./body.ts";
import { cancelAsGuest, findGuest, mayHaveGuests } from "./exec/guests.ts";
import { cancelElsewhere, findPlacement } from "./exec/placements.ts";
import { cancelChildren } from "./family.ts";
import { resume } from "./pausing.ts";
import { findWaitHandler } from "./waits/index.ts";

const markCancelling = sql<[reason: CancelReason, keepsDeadline: number, now: number, key: number]>(`
  UPDATE continuations
  SET cancel_reason = coalesce(nullif(cancel_reason, 'child'), ?), deadline_at = iif(?, deadline_at, NULL), updated_at = ?
  WHERE key = ?`);

const withdrawInterruption = sql<[key: number]>(
  "UPDATE continuations SET cancel_reason = NULL WHERE key = ? AND cancel_reason = 'child'",
);

/** The step under way knows nothing of the cancel, so it must not commit. */
const takeBackLease = sql<[readyOrder: number, key: number]>(`
  UPDATE continuations SET status = 'runnable', worker = NULL, epoch = epoch + 1, ready_order = ?
  WHERE key = ? AND status = 'leased'`);

const CANCELLED = { intents: [], outcome: { kind: "cancelled", value: null }, wasDelivered: false } as const;

/** False if the continuation has ended already. Asking again changes nothing, unless with `isForced`. */
export function cancel(
  transaction: Transaction,
  body: Body,
  key: number,
  reason: CancelReason,
  isForced: boolean,
): boolean {
  function cancelHere(): boolean {
    const wasRunning = cancelOne(transaction, body, key, reason, isForced);
    carryOutCancels(transaction, body);
    return wasRunning;
  }

  const row = mayHaveGuests(transaction) ? readContinuation(transaction, key) : undefined;
  const guest = row && findGuest(transaction, row.family);
  return row && guest ? cancelAsGuest(transaction, guest, row, { reason, isForced }, cancelHere) : cancelHere();
}

/** Last in, first out: a map's held children go before the running ones, whose ends would otherwise start them. */
export function carryOutCancels(transaction: Transaction, body: Body): void {
  for (let next = transaction.cancels.pop(); next !== undefined; next = transaction.cancels.pop()) {
    cancelOne(transaction, body, next.key, next.reason, next.isForced);
  }
}

/** After a step that a child's failure interrupted: another failure may be waiting, or the same one still. */
export function renewInterruption(transaction: Transaction, key: number): void {
  transaction.use(withdrawInterruption).run(key);
  if (readChildren(transaction, key, ["fatal"]).length > 0)
    transaction.cancels.push({ key, reason: "child", isForced: false });
}

function cancelOne(
  transaction: Transaction,
  body: Body,
  key: number,
  reason: CancelReason,
  isForced: boolean,
): boolean {
  let before = readContinuation(transaction, key);
  if (isFinal(before.status)) return false;
  if (reason !== "child" && resume(transaction, key, before.id)) before = readContinuation(transaction, key);
  const isRepeat = before.cancelReason !== null && (before.cancelReason !== "child" || reason === "child");
  if (isRepeat && !isForced) return true;
  transaction.use(markCancelling).run(reason, reason === "child" ? 1 : 0, transaction.now, key);
  transaction.touched.push(key);
  transaction.agenda.hasCancelledEffects = true;
  const placement = before.family === before.id ? undefined : findPlacement(transaction, key);
  if (placement !== undefined && cancelElsewhere(transaction, placement, isForced)) return true;
  // The wait of one that was placed is on another body.
  const row: ContinuationRow = { ...before, cancelReason: reason, kind: placement?.job ? "start" : before.kind };
  const interrupt = findWaitHandler(row.kind)?.interrupt;
  if (isForced || row.cursor === 0) {
    end(transaction, body, row, CANCELLED);
    interrupt?.(transaction, row);
    return true;
  }
  // What a cleanup has started is part of it.
  if (reason !== "child" && !row.isCleanup) cancelChildren(transaction, key, reason, false);
  if (row.status === "leased") {
    transaction.use(takeBackLease).run(transaction.readyOrder, key);
    transaction.agenda.hasRunnable = true;
  } else if (row.status === "blocked" && row.pending === 0) {
    wake(transaction, key);
  } else if (!row.isCleanup) {
    if (interrupt === undefined) wake(transaction, key);
    else interrupt(transaction, row);
  }
  return true;
}
