// The life of a row of `cursor_tuples`. It is present exactly while it is 'live', and then it is in the index and
// observers have heard of it. A taker holds it 'reserved' until its next commit. Ended rows stay, as history.

import type { Publication } from "../executor/space-packet.ts";
import { decodeContent } from "../executor/space-requests.ts";
import { sql } from "../store/sql.ts";
import type { Connection, LastKey, Transaction } from "../store/transaction.ts";
import { printJson } from "../values/json.ts";
import { type Placed, readPlaced, type TupleStatus } from "./entries.ts";
import { readBodyId } from "./identity.ts";
import { sendOutcome, sendPublication, sendRetraction, sendRow } from "./shared/outgoing.ts";
import { rightToPublish } from "./shared/records.ts";
import { findShared, requireRight } from "./shared/scopes.ts";
import { addToIndex, removeFromIndex } from "./term-index.ts";
import { announce, offer } from "./waiters.ts";

/** The cursor that caused something. A host has none. */
export interface Cause {
  key: number | null;
  head: number | null;
}

export const BY_HOST: Cause = { key: null, head: null };

/** A reply must outlast a cut in its requester's connection. */
const SHARED_REPLY_MS = 7 * 86_400_000;

type Maybe<Type> = Type | null;

export const lastTupleKey: LastKey = sql("SELECT max(key) AS key FROM cursor_tuples");
const selectById = sql<[id: string, scope: string, sort: string, tuple: string], { key: number }>(`
  SELECT key FROM cursor_tuples
  WHERE body = 1 AND id = ? AND scope = ? AND sort = ? AND coalesce(kind, '') = coalesce(? ->> 0, '')`);

const insert = sql<
  [
    key: number,
    scope: string,
    sort: string,
    status: TupleStatus,
    id: Maybe<string>,
    fingerprint: Maybe<number>,
    publisher: string,
    grant: string,
    continuation: Maybe<number>,
    checkpoint: Maybe<number>,
    leaseMs: Maybe<number>,
    expiresAt: Maybe<number>,
    publishedAt: number,
    endedAt: Maybe<number>,
    replyTo: Maybe<string>,
    name: Maybe<string>,
    tuple: string,
    attributes: string,
    content: Uint8Array,
  ]
>(`
  INSERT INTO cursor_tuples (key, scope, sort, status, id, fingerprint, publisher, grant, continuation, checkpoint,
    lease_ms, expires_at, published_at, ended_at, reply_to, name, tuple, attributes, content)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`);

const leavePresent = sql<[status: TupleStatus, endedAt: Maybe<number>, key: number]>(
  "UPDATE cursor_tuples SET status = ?, ended_at = ?, fingerprint = NULL WHERE key = ? AND status = 'live'",
);
const leaveReserve = sql<[status: TupleStatus, endedAt: Maybe<number>, key: number]>(
  "UPDATE cursor_tuples SET status = ?, ended_at = ? WHERE key = ? AND status = 'reserved'",
);
const markTaken = sql<[now: number, checkpoint: Maybe<number>, key: number]>(
  "UPDATE cursor_tuples SET status = 'taken', ended_at = ?, taken_by = ? WHERE key = ? AND status = 'reserved'",
);
const selectExpiry = sql<[key: number], { status: TupleStatus; expiresAt: Maybe<number> }>(
  "SELECT status, expires_at AS expiresAt FROM cursor_tuples WHERE key = ?",
);
const setExpiry = sql<[now: number, key: number]>("UPDATE cursor_tuples SET expires_at = ? WHERE key = ?");

const returnToPresent = sql<[key: number]>("UPDATE cursor_tuples SET status = 'live', ended_at = NULL WHERE key = ?");

export function publisherOf(connection: Connection, publication: Publication): string {
  return publication.publisher ?? readBodyId(connection);
}

/** Gives the new row's key, or nothing if the id has been used. `asserted` is for an assertion's row alone. */
export function publish(
  transaction: Transaction,
  cause: Cause,
  publication: Publication,
  asserted?: { fingerprint: number; leaseMs: number | undefined },
): number | undefined {
  const { sort, scope, content, grant, id = null, replyTo = null } = publication;
  const { now } = transaction;
  const shared = findShared(transaction, scope);
  const expiresAt = shared !== undefined && sort === "reply" ? now + SHARED_REPLY_MS : (publication.expiresAt ?? null);
  const [tuple, attributes] = decodeContent(content);
  const json = printJson(tuple);
  if (id !== null && transaction.use(selectById).get(id, scope, sort, json) !== undefined) return undefined;
  if (shared !== undefined && cause.key === null && asserted === undefined)
    requireRight(transaction, scope, rightToPublish(sort));
  const outgoing = shared && { ...publication, expiresAt, leaseMs: asserted?.leaseMs, checkpoint: cause.head };
  const name = shared && outgoing ? sendPublication(transaction, shared, outgoing) : null;
  const key = transaction.nextKey(lastTupleKey);
  const status = arrive(transaction, { key, scope, sort, tuple }, expiresAt);
  transaction
    .use(insert)
    .get(
      key,
      scope,
      sort,
      status,
      id,
      asserted?.fingerprint ?? null,
      publisherOf(transaction, publication),
      grant,
      cause.key,
      cause.head,
      asserted?.leaseMs ?? null,
      expiresAt,
      now,
      status === "expired" ? now : null,
      replyTo,
      name,
      json,
      printJson(attributes),
      content,
    );
  return key;
}

/** One that a taker waits for, or that has no time to live, is seen in passing and never reaches the index. */
function arrive(transaction: Transaction, placed: Placed, expiresAt: number | null): TupleStatus {
  announce(transaction, placed, true);
  const isWon = offer(transaction, placed);
  if (isWon || (expiresAt !== null && expiresAt <= transaction.now)) {
    announce(transaction, placed, false);
    return isWon ? "reserved" : "expired";
  }
  addToIndex(transaction, placed);
  transaction.agenda.noteExpiry(expiresAt);
  return "live";
}

/** Shows observers an entry that a hub has reported. Other waits have their own answers from the hub. */
export function enter(transaction: Transaction, placed: Placed): void {
  announce(transaction, placed, true);
  addToIndex(transaction, placed);
}

export function reenter(transaction: Transaction, placed: Placed): void {
  transaction.use(returnToPresent).get(placed.key);
  enter(transaction, placed);
}

/** False if it was not present. */
export function depart(transaction: Transaction, placed: Placed, status: Exclude<TupleStatus, "live">): boolean {
  if (transaction.use(leavePresent).run(status, status === "reserved" ? null : transaction.now, placed.key) === 0)
    return false;
  removeFromIndex(transaction, placed);
  announce(transaction, placed, false);
  return true;
}

/** `checkpoint` is where a continuation waited for it. */
export function consume(transaction: Transaction, key: number, checkpoint: number | null): void {
  transaction.use(markTaken).get(transaction.now, checkpoint, key);
  sendOutcome(transaction, key, "taken");
}

/** Ends a reservation. The tuple keeps its key, and so its place. */
export function putBack(transaction: Transaction, key: number): void {
  const { now } = transaction;
  const row = transaction.use(selectExpiry).get(key);
  if (row?.status !== "reserved") return;
  // It is the hub that puts it back.
  if (sendOutcome(transaction, key, "release")) {
    transaction.use(leaveReserve).get("unseen", now, key);
    return;
  }
  const hasExpired = row.expiresAt !== null && row.expiresAt <= now;
  const placed = readPlaced(transaction, key);
  const status = hasExpired ? "expired" : arrive(transaction, placed, row.expiresAt);
  transaction.use(leaveReserve).get(status, hasExpired ? now : null, key);
  // It was reserved before its scope was shared.
  const shared = findShared(transaction, placed.scope);
  if (shared !== undefined && status === "live") sendRow(transaction, shared, key);
}

/** Ends mail that has not been received. If a receiver holds it, it is not put back. */
export function withdraw(transaction: Transaction, key: number): void {
  const status = transaction.use(selectExpiry).get(key)?.status;
  sendRetraction(transaction, key);
  if (status === "live") depart(transaction, readPlaced(transaction, key), "retracted");
  else if (status === "reserved") transaction.use(setExpiry).get(transaction.now, key);
}
