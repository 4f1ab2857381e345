import { isCancelling, isFinal, readContinuation } from "../store/continuations.ts";
import { PAUSE, setPaused } from "../store/pauses.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import { CursorsError } from "../values/errors.ts";
import { findPlacement } from "./exec/placements.ts";
import { blockedOfFamily, unblock } from "./unblock.ts";

/** A step under way is dropped, since its commit could start an effect. */
const takeBackLeases = sql<[readyOrder: number, id: string]>(`
  UPDATE continuations INDEXED BY continuations_leased SET status = 'runnable', worker = NULL, epoch = epoch + 1, ready_order = ?1
  WHERE worker IS NOT NULL AND ?2 IN (id, family)`);

/** False if it has ended, is being cancelled, or is paused already. */
export function pause(transaction: Transaction, key: number): boolean {
  const { id, status, cursor, cancelReason } = readContinuation(transaction, key);
  if (isFinal(status) || isCancelling(cancelReason)) return false;
  const placement = findPlacement(transaction, key);
  // One that a grant has started here keeps its placement, without a job.
  if (placement !== undefined && (placement.job !== null || cursor === 0))
    throw new CursorsError("NOT_SUPPORTED", `${id} is an exec for another body, and cannot be paused from here`);
  if (!setPaused(transaction, id, true)) return false;
  if (transaction.use(takeBackLeases).run(transaction.readyOrder, id) > 0) transaction.agenda.hasRunnable = true;
  transaction.touched.push(key);
  return true;
}

/** False unless it was itself paused. Each that is still paused by another's pause blocks again. */
export function resume(transaction: Transaction, key: number, id: string): boolean {
  if (!setPaused(transaction, id, false)) return false;
  for (const row of blockedOfFamily(transaction, id, -1)) if (row.capability === PAUSE) unblock(transaction, row);
  transaction.touched.push(key);
  return true;
}
