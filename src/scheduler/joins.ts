// Waiting for other continuations to end. A row's `rule` says what the end of its target does to the waiter, and is
// cleared once it can do nothing more. The rows stay, as the causal parents of the waiter's next cursor.

import type { Ending, Joined } from "../executor/child-packet.ts";
import { markJoined } from "../store/children.ts";
import { isFinal, type Position, type StoredStatus, wake } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Reader, Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";

/**
 * The waiter wakes: for "any" and "select", at the first end; for "all", at the last or the first that is not done;
 * otherwise at the last. Under "map", one that is not done cancels the rest, whose rule becomes "drain".
 */
export type JoinRule = "any" | "select" | "all" | "map" | "drain" | "settle";

/** Whether the waiter takes charge of a failure. A select says so by the intent "joined", if it is given that one. */
export function isClaiming(rule: JoinRule): boolean {
  return rule !== "select" && rule !== "settle";
}

interface Target {
  key: number;
  id: string;
  family: string;
  status: StoredStatus;
}

type EndRow = Omit<Ending, "kind"> & {
  id: string;
  position: number;
  status: StoredStatus | null;
  head: number | null;
  isForeign: number;
};

const TARGET = "SELECT key, id, coalesce(family, id) AS family, status FROM continuations";
const selectTargetById = sql<[id: string], Target>(`${TARGET} WHERE id = ?`);
const selectTargetByKey = sql<[key: number], Target>(`${TARGET} WHERE key = ?`);

const insert = sql<
  [checkpoint: number, position: number, waiter: number, target: number | null, id: string, rule: string | null]
>("INSERT INTO joins (checkpoint, position, waiter, target, target_id, rule) VALUES (?, ?, ?, ?, ?, ?)");
const selectWaiting = sql<[target: number], { checkpoint: number; waiter: number; rule: JoinRule }>(
  "SELECT checkpoint, waiter, rule FROM joins WHERE target = ? AND rule IS NOT NULL",
);
const closeOfTarget = sql<[target: number]>("UPDATE joins SET rule = NULL WHERE target = ? AND rule IS NOT NULL");
const OPEN = "joins INDEXED BY joins_open";
const closeOfWait = sql<[checkpoint: number]>(
  `UPDATE ${OPEN} SET rule = NULL WHERE checkpoint = ? AND rule IS NOT NULL`,
);
const selectOpen = sql<[checkpoint: number, limit: number], { id: string }>(
  `SELECT target_id AS id FROM ${OPEN} WHERE checkpoint = ? AND rule IS NOT NULL LIMIT ?`,
);
const abandonMap = sql<[checkpoint: number], { target: number }>(
  `UPDATE ${OPEN} SET rule = 'drain' WHERE checkpoint = ? AND rule = 'map' RETURNING target`,
);

const narrowToOwnChildren = sql<[checkpoint: number]>(`
  UPDATE ${OPEN} SET rule = (SELECT 'settle' FROM children WHERE child = target AND parent = waiter)
  WHERE checkpoint = ? AND rule IS NOT NULL`);

const ENDING = `c.status, c.head, h.result AS parcel,
  iif(h.result IS NULL OR c.status <> 'done', (SELECT value FROM checkpoints WHERE key = c.head), NULL) AS value,
  iif(h.result IS NULL OR c.program = ?2, FALSE,
    (SELECT hash FROM programs WHERE key = c.program) <> (SELECT hash FROM programs WHERE key = ?2)) AS isForeign`;
const selectEnds = sql<[checkpoint: number, program: number], EndRow>(`
  SELECT j.target_id AS id, j.position, ${ENDING}
  FROM joins j LEFT JOIN continuations c ON c.key = j.target LEFT JOIN children h ON h.child = j.target
  WHERE j.checkpoint = ?1 ORDER BY j.position`);
const selectEnd = sql<[key: number, program: number], EndRow>(`
  SELECT c.id, 0 AS position, ${ENDING} FROM continuations c LEFT JOIN children h ON h.child = c.key WHERE c.key = ?1`);

/** A program confined by `allow` can reach only its own family, since anyone can write a handle. */
export function findTarget(reader: Reader, body: Body, from: Position, id: string): Target | undefined {
  const target = reader.use(selectTargetById).get(id);
  return target?.family === from.family || body.programs.get(from.program).allow === undefined ? target : undefined;
}

/** Makes a parked continuation wait for others, and wakes it now if it need not. */
export function openJoins(
  transaction: Transaction,
  body: Body,
  waiter: Position,
  ids: readonly string[],
  rule: JoinRule,
): void {
  const targets = ids.map((id) => (id === waiter.id ? undefined : findTarget(transaction, body, waiter, id)));
  for (const target of targets)
    if (target?.status === "failed" && isClaiming(rule)) markJoined(transaction, target.key, waiter.key);
  open(transaction, waiter, ids, targets, rule);
}

/** Cancels continuations, and makes a parked one wait until they have all ended. */
export function cancelAndAwait(transaction: Transaction, waiter: Position, keys: readonly number[]): void {
  const targets = keys.map((key) => transaction.use(selectTargetByKey).get(key) as Target);
  open(
    transaction,
    waiter,
    targets.map(({ id }) => id),
    targets,
    "settle",
  );
  for (const key of keys) transaction.cancels.push({ key, reason: "requested", isForced: false });
}

/** For a waiter that is being cancelled: it goes on waiting only for the cleanup of those that are its own children. */
export function awaitCleanup(transaction: Transaction, waiter: Position): void {
  transaction.use(narrowToOwnChildren).run(waiter.head);
  if (readAwaited(transaction, waiter.head, 1).length === 0) wake(transaction, waiter.key);
}

function open(
  transaction: Transaction,
  waiter: Position,
  ids: readonly string[],
  targets: readonly (Target | undefined)[],
  rule: JoinRule,
): void {
  const isRunning = (target: Target | undefined): boolean => target !== undefined && !isFinal(target.status);
  const isOver =
    !targets.some(isRunning) ||
    targets.some((target) => target === undefined || (isFinal(target.status) && isDecisive(rule, target.status)));
  for (const [position, target] of targets.entries()) {
    const openRule = isRunning(target) && !isOver ? rule : null;
    transaction.use(insert).get(waiter.head, position, waiter.key, target?.key ?? null, ids[position], openRule);
  }
  if (isOver) wake(transaction, waiter.key);
}

function isDecisive(rule: JoinRule, status: StoredStatus): boolean {
  return rule === "any" || rule === "select" || (rule === "all" && status !== "done");
}

export function closeJoins(transaction: Transaction, waiter: Position): void {
  transaction.use(closeOfWait).run(waiter.head);
}

/** Tells those who wait for a continuation that it has ended. Gives their rules. */
export function notifyJoiners(transaction: Transaction, key: number, status: StoredStatus): { rule: JoinRule }[] {
  const waiting = transaction.use(selectWaiting).all(key);
  if (waiting.length > 0) transaction.use(closeOfTarget).run(key);
  for (const { checkpoint, waiter, rule } of waiting) {
    if (rule === "map" && status !== "done") {
      for (const { target } of transaction.use(abandonMap).all(checkpoint)) {
        transaction.cancels.push({ key: target, reason: "requested", isForced: false });
      }
    }
    if (isDecisive(rule, status) || readAwaited(transaction, checkpoint, 1).length === 0) wake(transaction, waiter);
  }
  return waiting;
}

/** The ids of the first `limit` that a wait is still waiting for. */
export function readAwaited(reader: Reader, checkpoint: number, limit: number): string[] {
  return reader
    .use(selectOpen)
    .all(checkpoint, limit)
    .map(({ id }) => id);
}

/**
 * A wait's targets in the order in which they ended. One that may not be joined comes first, and has no ending;
 * those still running are left out unless `withRunning`.
 */
export function readJoined(reader: Reader, waiter: Position, withRunning = false): Joined[] {
  const order = ({ status, head }: EndRow): number =>
    status === null ? 0 : isFinal(status) ? (head as number) : Number.MAX_SAFE_INTEGER;
  return reader
    .use(selectEnds)
    .all(waiter.head, waiter.program)
    .filter((row) => withRunning || order(row) < Number.MAX_SAFE_INTEGER)
    .sort((left, right) => order(left) - order(right))
    .map(toJoined);
}

/** For a waiter that runs `program`. */
export function readEnd(reader: Reader, key: number, program: number): Joined {
  return toJoined(reader.use(selectEnd).get(key, program) as EndRow);
}

function toJoined({ id, position, status, value, parcel, isForeign }: EndRow): Joined {
  const ending = status !== null && isFinal(status) ? { kind: status, value, parcel } : undefined;
  return isForeign ? { id, position, ending, isForeign: true } : { id, position, ending };
}
