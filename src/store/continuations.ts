// Each transition is one statement, guarded on the status that it leaves. Whatever takes a lease away also raises
// the epoch, so the holder's commit changes no row. Only a retry leaves a final status.

import { CursorsError } from "../values/errors.ts";
import { sql } from "./sql.ts";
import type { Reader, Transaction } from "./transaction.ts";

export type FinalStatus = "done" | "failed" | "cancelled";
export type StoredStatus = "runnable" | "blocked" | "leased" | "sleeping" | "awaiting" | FinalStatus;
/** "child" unwinds only as far as the facet whose child has failed, and is then withdrawn. */
export type CancelReason = "requested" | "deadline" | "child";

/** A continuation at one cursor and one epoch: what a guarded transition expects to find. */
export interface Position {
  key: number;
  id: string;
  /** The id of the continuation that the host spawned, and from which this one descends: perhaps its own. */
  family: string;
  program: number;
  seed: number;
  cursor: number;
  /** The key of its latest checkpoint. */
  head: number;
  /** That checkpoint's kind: the wait that it stands in, or its final status. */
  kind: string;
  epoch: number;
  cancelReason: CancelReason | null;
}

export interface StoredEnding {
  status: FinalStatus;
  cancelReason: CancelReason | null;
  value: Uint8Array | null;
}

export interface ContinuationRow extends Position {
  status: StoredStatus;
  isCleanup: number;
  origin: number;
  shown: number | null;
  pending: number;
  wakeAt: number | null;
  deadlineAt: number | null;
}

/** Of a continuation `c` joined to its head checkpoint `k`. */
export const POSITION_COLUMNS =
  "c.key, c.id, coalesce(c.family, c.id) AS family, c.program, c.seed, c.cursor, c.head, k.kind, c.epoch, c.cancel_reason AS cancelReason";

const selectByKey = sql<[key: number], ContinuationRow>(`
  SELECT ${POSITION_COLUMNS}, c.status, k.is_cleanup AS isCleanup, c.origin, c.shown, c.pending,
    c.wake_at AS wakeAt, c.deadline_at AS deadlineAt
  FROM continuations c LEFT JOIN checkpoints k ON k.key = c.head WHERE c.key = ?`);

const selectKey = sql<[id: string], { key: number }>("SELECT key FROM continuations WHERE id = ?");

const wakeParked = sql<[readyOrder: number, now: number, key: number]>(`
  UPDATE continuations SET status = 'runnable', ready_order = ?, updated_at = ?, wake_at = NULL, blocked_on = NULL, pending = 0
  WHERE key = ? AND (status = 'sleeping' OR status = 'awaiting' OR status = 'blocked')`);

const decrementPending = sql<[key: number, head: number], { pending: number }>(`
  UPDATE continuations SET pending = pending - 1
  WHERE key = ? AND head = ? AND (status = 'awaiting' OR status = 'blocked') RETURNING pending`);

const markBlocked = sql<[capability: string, key: number]>(`
  UPDATE continuations SET status = 'blocked', blocked_on = ?, ready_order = NULL
  WHERE key = ? AND (status = 'runnable' OR status = 'awaiting')`);

/** A child's failure only interrupts its parent, which may catch it and go on. */
export function isCancelling(reason: CancelReason | null): boolean {
  return reason !== null && reason !== "child";
}

export function isFinal(status: string): status is FinalStatus {
  return status === "done" || status === "failed" || status === "cancelled";
}

export function findContinuationKey(reader: Reader, id: string): number | undefined {
  return reader.use(selectKey).get(id)?.key;
}

export function readContinuation(reader: Reader, key: number): ContinuationRow {
  return reader.use(selectByKey).get(key) as ContinuationRow;
}

const selectExists = sql<[key: number], object>("SELECT 1 FROM continuations WHERE key = ?");

/** For a key that a caller has held on to, since pruning may have deleted its continuation. */
export function requireKept(reader: Reader, key: number): number {
  if (reader.use(selectExists).get(key) !== undefined) return key;
  throw pruned();
}

export function pruned(): CursorsError {
  return new CursorsError("CONTINUATION_NOT_FOUND", "the continuation had ended, and has been pruned");
}

/** Whether a cancel, or another worker, has taken the lease of a claim. */
export function isOvertaken(reader: Reader, { key, epoch }: Position): boolean {
  return readContinuation(reader, key).epoch !== epoch;
}

/** Ends a wait. A continuation that is running, or has ended, is left alone. */
export function wake(transaction: Transaction, key: number): void {
  if (transaction.use(wakeParked).run(transaction.readyOrder, transaction.now, key) === 0) return;
  transaction.agenda.hasRunnable = true;
  transaction.touched.push(key);
}

/** Counts off one of the things awaited at `checkpoint`, and wakes the continuation with the last. */
export function countOff(transaction: Transaction, key: number, checkpoint: number): void {
  if (transaction.use(decrementPending).get(key, checkpoint)?.pending === 0) wake(transaction, key);
}

export function block(transaction: Transaction, key: number, capability: string): void {
  if (transaction.use(markBlocked).run(capability, key) > 0) transaction.touched.push(key);
}
