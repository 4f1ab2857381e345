// Each interest in a shared scope has an ask, which the connection puts to the hub. A wait must look once however short
// its timeout, so while the body is online the timeout is put off until the hub has answered.

import type { Interest, Mode } from "../../executor/space-packet.ts";
import { sql } from "../../store/sql.ts";
import type { Reader, Transaction } from "../../store/transaction.ts";
import { decodeValue, encodePlain } from "../../values/encoding.ts";
import { lastJournalKey } from "./journal.ts";
import type { Question } from "./records.ts";
import { type SharedScope, sharedScopes } from "./scopes.ts";

/** How long a timeout is put off for a hub that has gone quiet. A query has no timeout, and waits until that is known. */
const PATIENCE_MS = 3000;

/** The terms stay with the body, which searches its own rows by them. */
export type Asked = Question & Pick<Interest, "terms">;

interface AskRow {
  key: number;
  scope: number;
  mode: Mode;
  isAnswered: number;
  question: Uint8Array;
}

interface Deferred {
  until: number;
  owner: number;
  slot: number;
  awaitedAt: number | null;
}

const insert = sql<[scope: number, interest: number, mode: Mode, after: number, question: Uint8Array]>(
  "INSERT INTO scope_asks (scope, interest, mode, after, question) VALUES (?, ?, ?, ?, ?)",
);
const selectOfInterest = sql<[interest: number], AskRow>(
  "SELECT key, scope, mode, is_answered AS isAnswered, question FROM scope_asks WHERE interest = ?",
);
const markEnded = sql<[key: number]>("UPDATE scope_asks SET interest = NULL, until = NULL WHERE key = ?");
const remove = sql<[key: number]>("DELETE FROM scope_asks WHERE key = ?");
const markAnswered = sql<[key: number]>("UPDATE scope_asks SET is_answered = 1, until = NULL WHERE key = ?");
const keepUntil = sql<[until: number | null, key: number]>("UPDATE scope_asks SET until = ? WHERE key = ?");

const selectDeferred = sql<[key: number], Deferred>(`
  SELECT a.until, i.owner, i.slot, i.awaited_at AS awaitedAt
  FROM scope_asks a CROSS JOIN cursor_interests i ON i.key = a.interest WHERE a.key = ? AND a.until IS NOT NULL`);
const selectAnyDeferred = sql<[owner: number, slot: number], object>(`
  SELECT 1 FROM cursor_interests i CROSS JOIN scope_asks a ON a.interest = i.key
  WHERE i.owner = ? AND i.slot = ? AND a.until IS NOT NULL LIMIT 1`);
const selectAllDeferred = sql<[scope: number], { key: number }>(
  "SELECT key FROM scope_asks WHERE scope = ? AND until IS NOT NULL",
);

const setExpiry = sql<[at: number | null, owner: number, slot: number]>(
  "UPDATE cursor_interests SET expires_at = ? WHERE owner = ? AND slot = ?",
);
/** A wait whose time was already up has been parked as runnable. */
const parkAgain = sql<[at: number | null, key: number, head: number | null]>(`
  UPDATE continuations SET status = 'awaiting', ready_order = NULL, pending = 1, wake_at = ? WHERE key = ? AND head = ?`);
const setTimer = sql<[at: number, key: number, head: number | null]>(
  "UPDATE continuations SET wake_at = ? WHERE key = ? AND head = ? AND status = 'awaiting'",
);

export function openAsk(
  transaction: Transaction,
  shared: SharedScope,
  key: number,
  { mode, shape, constants, terms }: Pick<Interest, "mode" | "shape" | "constants" | "terms">,
  limit?: Question["limit"],
): void {
  const question = encodePlain({ shape, constants, terms, limit } satisfies Asked);
  // The hub is asked only once it has all that came before, so a program reads its own writes.
  transaction.use(insert).get(shared.key, key, mode, lastJournalKey(transaction), question);
  transaction.hasNewsForHosts = true;
}

export function decodeQuestion(question: Uint8Array): Asked {
  return decodeValue(question) as unknown as Asked;
}

function findAsk(transaction: Transaction, interest: number): (AskRow & { shared: SharedScope }) | undefined {
  const scopes = sharedScopes(transaction);
  const ask = scopes.size === 0 ? undefined : transaction.use(selectOfInterest).get(interest);
  return ask && { ...ask, shared: [...scopes.values()].find(({ key }) => key === ask.scope) as SharedScope };
}

/** True if the wait, which has just begun, must now go on until the hub answers. */
export function putOffTimeout(
  transaction: Transaction,
  interest: number,
  { owner, slot, head, until }: { owner: number; slot: number; head: number | null; until: number | null },
): boolean {
  const ask = findAsk(transaction, interest);
  if (ask === undefined || ask.isAnswered || ask.shared.lostAt !== null) return false;
  const isSoon = until !== null && until < transaction.now + PATIENCE_MS;
  transaction.use(keepUntil).get(isSoon ? until : null, ask.key);
  if (!isSoon) return false;
  const at = ask.mode === "query" ? null : transaction.now + PATIENCE_MS;
  if (owner > 0) transaction.use(parkAgain).get(at, owner, head);
  else transaction.use(setExpiry).get(at, owner, slot);
  noteDue(transaction, owner, at);
  return true;
}

export function noteAnswered(transaction: Transaction, key: number): void {
  restoreTimeout(transaction, key, () => transaction.use(markAnswered).get(key));
}

/** The wait goes on, or times out, with what the body can see by itself. */
export function noteRefused(transaction: Transaction, key: number): void {
  restoreTimeout(transaction, key, () => transaction.use(keepUntil).get(null, key));
}

export function isAwaitingHub(reader: Reader, owner: number, slot: number): boolean {
  return reader.use(selectAnyDeferred).get(owner, slot) !== undefined;
}

/** For a scope whose hub will now answer nothing. */
export function restoreTimeouts(transaction: Transaction, scope: number): void {
  for (const { key } of transaction.use(selectAllDeferred).all(scope)) noteRefused(transaction, key);
}

function restoreTimeout(transaction: Transaction, key: number, clear: () => void): void {
  const deferred = transaction.use(selectDeferred).get(key);
  clear();
  if (deferred === undefined) return;
  const { until, owner, slot, awaitedAt } = deferred;
  if (isAwaitingHub(transaction, owner, slot)) return;
  if (owner > 0) transaction.use(setTimer).get(until, owner, awaitedAt);
  else transaction.use(setExpiry).get(until, owner, slot);
  noteDue(transaction, owner, until);
}

function noteDue({ agenda }: Transaction, owner: number, at: number | null): void {
  if (owner > 0) agenda.noteTimer(at);
  else agenda.noteExpiry(at);
}

/** The row stays until the hub has been told, if a hub may know of it. Gives what was asked. */
export function closeAsk(transaction: Transaction, interest: number): (Asked & { scope: string }) | undefined {
  const ask = findAsk(transaction, interest);
  if (ask === undefined) return undefined;
  transaction.use(ask.shared.unsentFrom === null ? markEnded : remove).get(ask.key);
  transaction.hasNewsForHosts = true;
  return { ...decodeQuestion(ask.question), scope: ask.shared.name };
}

/** For an ask that the hub has finished with. */
export function dropAsk(transaction: Transaction, key: number): void {
  transaction.use(remove).get(key);
}
