// Looking for a match and registering the wait for one are a single transaction, so no tuple can land between them.

import type { Entry, Envelope, Interest, Matched, Mode } from "../executor/space-packet.ts";
import { sql } from "../store/sql.ts";
import type { LastKey, Reader, Transaction } from "../store/transaction.ts";
import { ENTRY_COLUMNS, ENVELOPE_COLUMNS, readEntry, readEnvelope, toEnvelope } from "./entries.ts";
import { searchAndLearn } from "./search.ts";
import { closeAsk, openAsk, putOffTimeout } from "./shared/asks.ts";
import { forgetUnobserved } from "./shared/mirror.ts";
import { RIGHT_TO_ASK } from "./shared/records.ts";
import { findShared, isOnline, requireRight } from "./shared/scopes.ts";
import { consume, depart, putBack, withdraw } from "./tuples.ts";
import { anchorShape } from "./waiting-shapes.ts";

/** One wait of one owner. A continuation's present wait has the slot 0. */
export interface Waiter {
  owner: number;
  slot: number;
  facet: number;
  /** The checkpoint at which a continuation asked. */
  head: number | null;
  until: number | null;
}

export interface InterestRow {
  key: number;
  arm: number;
  mode: Mode;
  scope: string;
  pattern: string;
}

interface Outcome {
  key: number;
  mode: Mode;
  matched: number | null;
  request: number | null;
  checkpoint: number | null;
}

type Maybe<Type> = Type | null;
type Place = [owner: number, slot: number];

const lastKey: LastKey = sql("SELECT max(key) AS key FROM cursor_interests");
const insert = sql<
  [
    key: number,
    owner: number,
    slot: number,
    facet: number,
    arm: number,
    mode: Mode,
    scope: string,
    grant: string,
    head: Maybe<number>,
    until: Maybe<number>,
    matched: Maybe<number>,
    request: Maybe<number>,
    pattern: string,
    shape: string,
    constants: Maybe<string>,
    found: Maybe<string>,
    anchor: Maybe<number>,
  ]
>(`
  INSERT INTO cursor_interests (key, owner, slot, facet, arm, mode, scope, grant, checkpoint, awaited_at, expires_at,
    matched, request, pattern, shape, constants, found, anchor)
  VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, iif(?6 = 'observe', NULL, ?9), ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17)`);

const MATCHED = `${ENTRY_COLUMNS}
  FROM cursor_interests i CROSS JOIN cursor_tuples t ON t.key = i.matched WHERE i.owner = ? AND i.slot = ?`;
const selectMatched = sql<Place, Pick<InterestRow, "arm" | "mode" | "pattern"> & Entry>(
  `SELECT i.arm, i.mode, i.pattern, ${MATCHED}`,
);
const selectMail = sql<Place, Entry & Envelope>(`SELECT ${ENVELOPE_COLUMNS}, ${MATCHED}`);
const selectFound = sql<Place, { pattern: string; found: string | null }>(
  "SELECT pattern, found FROM cursor_interests WHERE owner = ? AND slot = ?",
);
const selectAwaited = sql<[owner: number, head: number], InterestRow>(
  "SELECT key, arm, mode, scope, pattern FROM cursor_interests WHERE owner = ? AND awaited_at = ?",
);
const selectOutcomes = sql<[owner: number, first: number, last: number], Outcome>(
  "SELECT key, mode, matched, request, checkpoint FROM cursor_interests WHERE owner = ? AND slot BETWEEN ? AND ?",
);
const selectOfFacet = sql<[owner: number, facet: number], Outcome>(
  `SELECT key, mode, matched, request, checkpoint FROM cursor_interests INDEXED BY cursor_interests_by_facet
  WHERE owner = ? AND facet = ? AND facet > 0`,
);
const selectWaiting = sql<Place, { key: number }>(
  "SELECT key FROM cursor_interests WHERE owner = ? AND slot = ? AND constants IS NOT NULL",
);
const remove = sql<[key: number]>("DELETE FROM cursor_interests WHERE key = ?");
const removeChanges = sql<[interest: number]>("DELETE FROM observed_changes WHERE interest = ?");

/** A row with neither `matched` nor `found` waits in the index. Gives its key. */
export function storeInterest(
  transaction: Transaction,
  waiter: Waiter,
  interest: Interest,
  details: { arm?: number; matched?: number; request?: number; found?: string | null },
): number {
  const { owner, slot, facet, head, until } = waiter;
  const { mode, scope, grant, pattern, shape, constants } = interest;
  const { arm = 0, matched = null, request = null, found } = details;
  const isWaiting = matched === null && found === undefined;
  const key = transaction.nextKey(lastKey);
  transaction
    .use(insert)
    .get(
      key,
      owner,
      slot,
      facet,
      arm,
      mode,
      scope,
      grant,
      head,
      until,
      matched,
      request,
      pattern,
      shape,
      isWaiting ? constants : null,
      found ?? null,
      isWaiting ? anchorShape(transaction, mode, shape) : null,
    );
  if (isWaiting && owner < 0) transaction.agenda.noteExpiry(until);
  if (isWaiting) askHub(transaction, key, waiter, interest);
  return key;
}

function askHub(
  transaction: Transaction,
  key: number,
  waiter: Waiter,
  interest: Interest,
  limit?: [matches: number, bytes: number],
): void {
  const shared = findShared(transaction, interest.scope);
  if (shared === undefined) return;
  if (waiter.owner < 0) requireRight(transaction, interest.scope, RIGHT_TO_ASK[interest.mode]);
  openAsk(transaction, shared, key, interest, limit);
  putOffTimeout(transaction, key, waiter);
}

/** The oldest present match, which is reserved if the interest consumes. */
export function claimMatch(transaction: Transaction, interest: Interest): Entry | undefined {
  if (interest.mode !== "interest" && findShared(transaction, interest.scope) !== undefined) return undefined;
  const found = searchAndLearn(transaction, interest).next().value;
  if (found !== undefined && interest.mode !== "interest") depart(transaction, found, "reserved");
  return found?.entry;
}

export function toMatched(
  reader: Reader,
  arm: number,
  { mode, pattern }: Pick<Interest, "mode" | "pattern">,
  entry: Entry,
): Matched {
  return { arm, mode, pattern, entry, envelope: mode === "receive" ? readEnvelope(reader, entry.key) : undefined };
}

export function isStillWaiting(reader: Reader, owner: number, slot: number): boolean {
  return reader.use(selectWaiting).get(owner, slot) !== undefined;
}

export function readMatched(reader: Reader, owner: number, slot: number): Matched | undefined {
  const row = reader.use(selectMatched).get(owner, slot);
  return row && toMatched(reader, row.arm, row, row);
}

/** `readMatched` in one query, for a wait whose only arm receives. Mail has no captures, so it needs no pattern. */
export function readMail(reader: Reader, owner: number, slot: number): Matched | undefined {
  const row = reader.use(selectMail).get(owner, slot);
  return row && { arm: 0, mode: "receive", pattern: "", entry: row, envelope: toEnvelope(row) };
}

/**
 * Notes which tuples match now, since the answer is read later and must be of one moment. If the scope's hub is in
 * reach, the owner waits until its answer has replaced this one.
 */
export function storeQuery(
  transaction: Transaction,
  waiter: Waiter,
  interest: Interest,
  limit: number,
  limitBytes: number,
): void {
  const keys: number[] = [];
  let bytes = 0;
  for (const { key, entry } of limit === 0 ? [] : searchAndLearn(transaction, interest)) {
    bytes += entry.content.length;
    if (keys.push(key) === limit || bytes > limitBytes) break;
  }
  const key = storeInterest(transaction, waiter, interest, { found: bytes > limitBytes ? null : JSON.stringify(keys) });
  if (limit > 0 && isOnline(transaction, interest.scope))
    askHub(transaction, key, { ...waiter, until: transaction.now }, interest, [limit, limitBytes]);
}

export function readQuery(
  reader: Reader,
  owner: number,
  slot: number,
): { pattern: string; entries: Entry[] | undefined } {
  const { pattern = "", found = null } = reader.use(selectFound).get(owner, slot) ?? {};
  return { pattern, entries: (JSON.parse(found ?? "null") as number[] | null)?.map((key) => readEntry(reader, key)) };
}

/** What a continuation waits for at a checkpoint. */
export function readAwaitedInterests(reader: Reader, owner: number, head: number): InterestRow[] {
  return reader.use(selectAwaited).all(owner, head);
}

/** Ends a wait or an observation, and consumes what it reserved or puts that back. False if it had ended. */
export function endWait(transaction: Transaction, owner: number, slot: number, consumes: boolean): boolean {
  const outcomes = transaction.use(selectOutcomes).all(owner, slot, slot);
  end(transaction, outcomes, consumes);
  return outcomes.length > 0;
}

/** With no `facet`, ends all that the owner has. */
export function endInterests(transaction: Transaction, owner: number, facet?: number): void {
  const outcomes =
    facet === undefined
      ? transaction.use(selectOutcomes).all(owner, 0, Number.MAX_SAFE_INTEGER)
      : transaction.use(selectOfFacet).all(owner, facet);
  end(transaction, outcomes, false);
}

/** The rows go first, so that none of them wins what another puts back. */
function end(transaction: Transaction, outcomes: Outcome[], consumes: boolean): void {
  const released: number[] = [];
  for (const { key, mode, matched, request, checkpoint } of outcomes) {
    transaction.use(remove).get(key);
    const asked = closeAsk(transaction, key);
    if (mode === "observe") transaction.use(removeChanges).get(key);
    if (mode === "observe" && asked !== undefined) forgetUnobserved(transaction, asked);
    if (request !== null) withdraw(transaction, request);
    if (matched === null || mode === "interest") continue;
    if (consumes) consume(transaction, matched, checkpoint);
    else released.push(matched);
  }
  for (const key of released.sort((left, right) => left - right)) putBack(transaction, key);
}
