import { type CancelReason, isFinal, readContinuation, wake } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import { end } from "./commit.ts";
import { findWaitHandler } from "./waits/index.ts";

const markCancelling = sql<[reason: CancelReason, now: number, key: number]>(`
  UPDATE continuations SET cancel_reason = coalesce(cancel_reason, ?), deadline_at = NULL, updated_at = ? WHERE key = ?`);

/** The step under way knows nothing of the cancel, so it must not commit. */
const takeBackLease = sql<[readyOrder: number, key: number]>(`
  UPDATE continuations SET status = 'runnable', worker = NULL, epoch = epoch + 1, ready_order = ?
  WHERE key = ? AND status = 'leased'`);

/** False if the continuation has ended already. Asking again changes nothing, unless with `isForced`. */
export function cancel(transaction: Transaction, key: number, reason: CancelReason, isForced: boolean): boolean {
  const row = readContinuation(transaction, key);
  if (isFinal(row.status)) return false;
  if (row.cancelReason !== null && !isForced) return true;
  transaction.use(markCancelling).run(reason, transaction.now, key);
  transaction.touched.push(key);
  transaction.agenda.hasCancelledEffects = true;
  const interrupt = findWaitHandler(row.kind)?.interrupt;
  if (isForced || row.cursor === 0) {
    end(transaction, row, { kind: "cancelled", value: null });
    interrupt?.(transaction, row);
  } else if (row.status === "leased") {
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
