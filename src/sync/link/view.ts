// What the hub's news does to the rows of `cursor_tuples`. News may come twice, so each change can be repeated.

import { endUnrepublished } from "../../dataspace/assertions.ts";
import { type Placed, readPlaced, type TupleStatus } from "../../dataspace/entries.ts";
import { THIS_BODY } from "../../dataspace/identity.ts";
import { journal } from "../../dataspace/shared/journal.ts";
import { dropLapsed } from "../../dataspace/shared/mirror.ts";
import { sendRow } from "../../dataspace/shared/outgoing.ts";
import { journalKeyOf } from "../../dataspace/shared/records.ts";
import type { SharedScope } from "../../dataspace/shared/scopes.ts";
import { depart, enter, lastTupleKey, reenter } from "../../dataspace/tuples.ts";
import { isObserved } from "../../dataspace/waiters.ts";
import type { Sort } from "../../executor/space-packet.ts";
import type { SqlValue } from "../../store/driver.ts";
import { sql } from "../../store/sql.ts";
import type { Reader, Transaction } from "../../store/transaction.ts";
import { printJson } from "../../values/json.ts";
import type { Ending, Item } from "../frames.ts";
import { LAST_NAME } from "../ranges.ts";
import type { Published } from "../records.ts";
import { keepSigned, type Proven, storeSeal } from "./signed.ts";

export type ProvenItem = Proven<Published> & Pick<Item, "turn" | "ageMs" | "ttlMs" | "leaseMs">;

export interface NamedRow {
  key: number;
  name: string;
  body: number;
  sort: Sort;
  status: TupleStatus;
  turn: number | null;
}

const NAMED = "SELECT key, name, body, sort, status, turn FROM cursor_tuples WHERE scope = ?";
const selectNamed = sql<[scope: string, name: string], NamedRow>(`${NAMED} AND name = ?`);
const selectHeldBetween = sql<[scope: string, after: string, through: string], NamedRow>(
  `${NAMED} AND name > ? AND name <= ? AND (status = 'live' OR status = 'lapsed') ORDER BY name`,
);
const selectFirstQueued = sql<[scope: number], { key: number | null }>(
  "SELECT min(key) AS key FROM scope_journal WHERE scope = ?",
);
const insert = sql<SqlValue[]>(`
  INSERT INTO cursor_tuples (key, scope, sort, status, id, publisher, grant, body, lease_ms, expires_at, published_at,
    ended_at, reply_to, name, turn, sender, sender_cursor, tuple, attributes, content)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`);
const refresh = sql<[turn: number, leaseMs: number | null, expiresAt: number | null, key: number]>(`
  UPDATE cursor_tuples SET turn = ?, lease_ms = ?, expires_at = iif(body = ${THIS_BODY}, expires_at, ?) WHERE key = ?`);
const keepFromPruning = sql<[now: number, key: number]>(
  "UPDATE cursor_tuples SET ended_at = ? WHERE key = ? AND status = 'unseen'",
);
const markReserved = sql<[turn: number, key: number]>(
  "UPDATE cursor_tuples SET status = 'reserved', ended_at = NULL, turn = ? WHERE key = ?",
);

export function findNamed(reader: Reader, shared: SharedScope, name: string): NamedRow | undefined {
  return reader.use(selectNamed).get(shared.name, name);
}

/** Infinity if the journal is empty. */
export function firstQueuedKey(reader: Reader, scope: number): number {
  return reader.use(selectFirstQueued).get(scope)?.key ?? Number.POSITIVE_INFINITY;
}

/** The body's view between two names, in order. What is still in the journal is no part of it. */
export function readView(reader: Reader, shared: SharedScope, after = "", through = LAST_NAME): NamedRow[] {
  const queuedFrom = firstQueuedKey(reader, shared.key);
  const rows = reader.use(selectHeldBetween).all(shared.name, after, through);
  return rows.filter(({ body, name }) => body !== THIS_BODY || journalKeyOf(name) < queuedFrom);
}

function expiryOf({ now }: Transaction, { ttlMs }: ProvenItem): number | null {
  return ttlMs === undefined ? null : now + ttlMs;
}

function placedOf(shared: SharedScope, { record }: ProvenItem, key: number): Placed {
  return { key, scope: shared.name, sort: record.sort, tuple: record.tuple };
}

function insertRow(transaction: Transaction, shared: SharedScope, item: ProvenItem, status: "live" | "unseen"): number {
  const { now } = transaction;
  const { record, seal, turn, ageMs, leaseMs = null } = item;
  const { sort, publisher = seal.body, grant, replyTo = null, name, cause = [null, null], content } = record;
  const key = transaction.nextKey(lastTupleKey);
  const { body } = storeSeal(transaction, seal);
  // A restored backup may have used the same id again since.
  const id = body === THIS_BODY ? null : (record.id ?? null);
  const times = [leaseMs, expiryOf(transaction, item), now - ageMs, status === "live" ? null : now];
  const shown = [printJson(record.tuple), printJson(record.attributes), content];
  transaction
    .use(insert)
    .get(key, shared.name, sort, status, id, publisher, grant, body, ...times, replyTo, name, turn, ...cause, ...shown);
  keepSigned(transaction, item, { tuple: key });
  return key;
}

/** The key of the entry's row, which need not be present. */
export function rowFor(transaction: Transaction, shared: SharedScope, item: ProvenItem): number {
  const key = findNamed(transaction, shared, item.record.name)?.key;
  if (key === undefined) return insertRow(transaction, shared, item, "unseen");
  transaction.use(keepFromPruning).get(transaction.now, key);
  return key;
}

export function reserveRow(transaction: Transaction, shared: SharedScope, item: ProvenItem, key: number): void {
  depart(transaction, placedOf(shared, item, key), "reserved");
  transaction.use(markReserved).get(item.turn, key);
}

export function add(transaction: Transaction, shared: SharedScope, item: ProvenItem, isOwn: boolean): void {
  const { record, turn } = item;
  const row = findNamed(transaction, shared, record.name);
  if (isOwn && record.sort === "assertion") {
    // It would ride on this body's lease for ever.
    if (row?.status !== "live") journal(transaction, shared.key, { type: "retract", name: record.name });
    return;
  }
  if (!isOwn && !isObserved(transaction, placedOf(shared, item, 0))) return;
  const expiresAt = expiryOf(transaction, item);
  if (row === undefined) {
    enter(transaction, placedOf(shared, item, insertRow(transaction, shared, item, "live")));
  } else {
    const hasEnded = row.status === "taken" || row.status === "retracted" || row.status === "refused";
    const isNewer = turn > (row.turn ?? 0) || (turn === row.turn && !hasEnded);
    if (!isNewer || row.status === "reserved" || (isOwn && (row.status === "retracted" || row.status === "expired")))
      return;
    transaction.use(refresh).get(turn, item.leaseMs ?? null, expiresAt, row.key);
    if (row.status !== "live") reenter(transaction, placedOf(shared, item, row.key));
  }
  transaction.agenda.noteExpiry(expiresAt);
}

export function remove(transaction: Transaction, shared: SharedScope, row: NamedRow, status: Ending | "unseen"): void {
  const { key } = row;
  if (row.status === "lapsed") dropLapsed(transaction, key, status);
  if (row.status !== "live") return;
  if (row.body !== THIS_BODY || row.sort !== "assertion") {
    depart(transaction, readPlaced(transaction, key), status);
    return;
  }
  // It lapsed at the hub while this body was unheard, and has stood here all the while.
  endUnrepublished(transaction, key);
  if (findNamed(transaction, shared, row.name)?.status === "live") sendRow(transaction, shared, key);
}

export function keepOnly(
  transaction: Transaction,
  shared: SharedScope,
  only: { from: string; to?: string; names: string[] },
): void {
  const names = new Set(only.names);
  for (const row of readView(transaction, shared, only.from, only.to))
    if (!names.has(row.name)) remove(transaction, shared, row, "unseen");
}
