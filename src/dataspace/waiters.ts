// Finds the interests that a tuple matches, and tells their owners.
//
// Waking a continuation is what decides that it has won. The statement that does so changes no row if a timeout, a
// cancel or another arm has ended the wait first, so nothing is ever reserved for a waiter that will not hear of it.

import type { Mode, Sort } from "../executor/space-packet.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import { constantsOf } from "../values/shape.ts";
import type { Placed } from "./entries.ts";
import { findShared } from "./shared/scopes.ts";
import { shapesToTry } from "./waiting-shapes.ts";

export const CONSUMER: Readonly<Record<Sort, "take" | "receive" | "exchange" | undefined>> = {
  assertion: undefined,
  tuple: "take",
  mail: "receive",
  reply: "exchange",
};

export interface Waiting {
  key: number;
  owner: number;
  /** The checkpoint at which a continuation waits for it. */
  awaitedAt: number | null;
}

type Probe = [mode: Mode, anchor: number, shape: string, scope: string, constants: string];

const WAITING = `SELECT key, owner, awaited_at AS awaitedAt FROM cursor_interests
  WHERE mode = ? AND anchor = ? AND shape = ? AND scope = ? AND constants = ?`;
const selectAll = sql<Probe, Waiting>(`${WAITING} ORDER BY key`);
const selectOldest = sql<Probe, Waiting>(`${WAITING} ORDER BY key LIMIT 1`);
const selectOldestServed = sql<Probe, Waiting>(`${WAITING} AND (owner < 0 OR EXISTS (
    SELECT 1 FROM continuations c, workers w WHERE c.key = owner AND w.only_id IN (c.id, c.family)))
  ORDER BY key LIMIT 1`);
const selectAllConfined = sql<[], { areConfined: number | null }>(
  "SELECT min(only_id IS NOT NULL) AS areConfined FROM workers",
);

const wakeAwaiting = sql<[readyOrder: number, now: number, key: number, head: number | null]>(`
  UPDATE continuations SET status = 'runnable', ready_order = ?1, updated_at = ?2, wake_at = NULL, pending = 0
  WHERE key = ?3 AND head = ?4 AND status = 'awaiting' AND (wake_at IS NULL OR wake_at > ?2)`);
const settle = sql<[matched: number | null, key: number]>(
  "UPDATE cursor_interests SET matched = ?, constants = NULL, is_ready = 1 WHERE key = ?",
);
const markReady = sql<[key: number]>("UPDATE cursor_interests SET is_ready = 1 WHERE key = ? AND is_ready = 0");
const insertChange = sql<[interest: number, tuple: number, isAdded: number]>(
  "INSERT INTO observed_changes (interest, tuple, is_added) VALUES (?, ?, ?)",
);

function areAllConfined(transaction: Transaction): boolean {
  return transaction.use(selectAllConfined).get()?.areConfined === 1;
}

function probesOf(transaction: Transaction, mode: Mode, { scope, tuple }: Placed): Probe[] {
  const probes: Probe[] = [];
  for (const { anchor, text, shape } of shapesToTry(transaction, mode, tuple)) {
    const constants = constantsOf(shape, tuple);
    if (constants !== undefined) probes.push([mode, anchor, text, scope, constants]);
  }
  return probes;
}

function allWaiting(transaction: Transaction, mode: Mode, placed: Placed): Waiting[] {
  if (placed.sort === "mail" || placed.sort === "reply") return [];
  const found = probesOf(transaction, mode, placed).flatMap((probe) => transaction.use(selectAll).all(...probe));
  return found.sort((left, right) => left.key - right.key);
}

/** Shows a tuple to every reader that waits for it, and to the oldest taker. True if a taker has won it. */
export function offer(transaction: Transaction, placed: Placed): boolean {
  // In a shared scope only the hub gives a tuple to a taker.
  const consumer = findShared(transaction, placed.scope) === undefined ? CONSUMER[placed.sort] : undefined;
  const probes = consumer === undefined ? [] : probesOf(transaction, consumer, placed);
  let isWon = false;

  function oldestOf(select: typeof selectOldest): Waiting | undefined {
    let oldest: Waiting | undefined;
    for (const probe of probes) {
      const taker = transaction.use(select).get(...probe);
      if (taker !== undefined && (oldest === undefined || taker.key < oldest.key)) oldest = taker;
    }
    return oldest;
  }

  // Where each process runs one continuation, a taker whose process has gone must not hold up those that are running.
  function oldestTaker(): Waiting | undefined {
    const oldest = oldestOf(selectOldest);
    const mayBeUnserved = oldest !== undefined && transaction.agenda.recall(areAllConfined, transaction);
    return (mayBeUnserved ? oldestOf(selectOldestServed) : undefined) ?? oldest;
  }

  // Readers and takers are served in one order, so that a select whose arms both match takes the earlier.
  let taker = oldestTaker();
  function serveTakersBefore(key: number): void {
    while (taker !== undefined && taker.key < key) {
      isWon = deliver(transaction, taker, placed.key);
      taker = isWon ? undefined : oldestTaker();
    }
  }

  for (const reader of allWaiting(transaction, "interest", placed)) {
    serveTakersBefore(reader.key);
    deliver(transaction, reader, placed.key);
  }
  serveTakersBefore(Number.POSITIVE_INFINITY);
  return isWon;
}

/** False if the wait had ended some other way. */
export function deliver(transaction: Transaction, waiting: Waiting, tuple: number): boolean {
  const isWoken = wakeOwner(transaction, waiting);
  transaction.use(settle).get(isWoken ? tuple : null, waiting.key);
  return isWoken;
}

/** Queues a change for each observer, whether or not it is waiting now. */
export function announce(transaction: Transaction, placed: Placed, isAdded: boolean): void {
  for (const observer of allWaiting(transaction, "observe", placed)) {
    queueChange(transaction, observer.key, placed.key, isAdded);
    if (observer.owner < 0) transaction.use(markReady).get(observer.key);
    wakeOwner(transaction, observer);
  }
}

export function isObserved(transaction: Transaction, placed: Placed): boolean {
  return allWaiting(transaction, "observe", placed).length > 0;
}

export function queueChange(transaction: Transaction, interest: number, tuple: number, isAdded: boolean): void {
  transaction.use(insertChange).get(interest, tuple, isAdded ? 1 : 0);
}

function wakeOwner(transaction: Transaction, { owner, awaitedAt }: Waiting): boolean {
  if (owner < 0) {
    transaction.hasNewsForHosts = true;
    return true;
  }
  if (transaction.use(wakeAwaiting).run(transaction.readyOrder, transaction.now, owner, awaitedAt) === 0) return false;
  transaction.agenda.hasRunnable = true;
  transaction.touched.push(owner);
  return true;
}
