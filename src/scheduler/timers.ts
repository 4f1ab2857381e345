import { wake } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";
import { cancel } from "./cancel.ts";

/** Bounds a transaction when many timers fall due together. The rest fire in the next. */
const TIMERS_PER_TURN = 4096;

type Key = { key: number };

const selectOverdue = sql<[now: number, limit: number], Key>(
  "SELECT key FROM continuations WHERE deadline_at <= ? ORDER BY deadline_at LIMIT ?",
);
const selectDue = sql<[now: number, limit: number], Key>(
  "SELECT key FROM continuations WHERE wake_at <= ? ORDER BY wake_at LIMIT ?",
);
const selectNext = sql<[], { wakeAt: number | null; deadlineAt: number | null }>(`
  SELECT (SELECT min(wake_at) FROM continuations WHERE wake_at IS NOT NULL) AS wakeAt,
    (SELECT min(deadline_at) FROM continuations WHERE deadline_at IS NOT NULL) AS deadlineAt`);

export function fireTimers(transaction: Transaction, body: Body): void {
  const { agenda, now } = transaction;
  if (now < agenda.timerAt) return;
  const overdue = transaction.use(selectOverdue).all(now, TIMERS_PER_TURN);
  for (const { key } of overdue) cancel(transaction, body, key, "deadline", false);
  // Nothing wakes while a deadline that has passed may still be waiting to cancel it.
  if (overdue.length < TIMERS_PER_TURN) {
    for (const { key } of transaction.use(selectDue).all(now, TIMERS_PER_TURN)) wake(transaction, key);
  }
  const next = transaction.use(selectNext).get();
  agenda.timerAt = Math.min(next?.wakeAt ?? Number.POSITIVE_INFINITY, next?.deadlineAt ?? Number.POSITIVE_INFINITY);
}
