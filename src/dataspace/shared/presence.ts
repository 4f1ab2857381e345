// A scope becoming shared, and its connection coming and going.

import type { Interest } from "../../executor/space-packet.ts";
import { sql } from "../../store/sql.ts";
import type { Transaction } from "../../store/transaction.ts";
import { releaseOwned } from "../body-lease.ts";
import { openAsk, restoreTimeouts } from "./asks.ts";
import { lastJournalKey } from "./journal.ts";
import { sendRow } from "./outgoing.ts";
import { findShared, noteScopesChanged, type SharedScope, sharedScopes } from "./scopes.ts";

/** A connection's own assertions and observation belong to nobody, in the facet whose number is its scope's key. */
export const CONNECTION_OWNER = 0;

const insert = sql<[name: string, now: number]>(
  "INSERT INTO shared_scopes (name, lost_at, unsent_from) VALUES (?, ?, 0)",
);
const selectLive = sql<[scope: string], { key: number }>(
  "SELECT key FROM cursor_tuples INDEXED BY cursor_tuples_by_kind WHERE status = 'live' AND scope = ? ORDER BY key",
);
const selectWaiting = sql<[scope: string], Pick<Interest, "mode" | "shape" | "constants"> & { key: number }>(`
  SELECT key, mode, shape, constants FROM cursor_interests WHERE constants IS NOT NULL AND scope = ? ORDER BY key`);
const setLost = sql<[lostAt: number, unsentFrom: number, key: number]>(
  "UPDATE shared_scopes SET lost_at = coalesce(lost_at, ?), unsent_from = coalesce(unsent_from, ?) WHERE key = ?",
);
const setWorker = sql<[worker: number | null, key: number]>("UPDATE shared_scopes SET worker = ? WHERE key = ?");

/** The first time, what the scope holds and waits for already is queued for the hub. */
export function share(transaction: Transaction, name: string): SharedScope {
  const known = findShared(transaction, name);
  if (known !== undefined) return known;
  transaction.use(insert).get(name, transaction.now);
  noteScopesChanged(transaction);
  const shared = findShared(transaction, name) as SharedScope;
  for (const { key } of transaction.use(selectLive).all(name)) sendRow(transaction, shared, key);
  for (const row of transaction.use(selectWaiting).all(name))
    openAsk(transaction, shared, row.key, { ...row, terms: [] });
  return shared;
}

export function markLost(transaction: Transaction, scope: number, heardAt: number): void {
  transaction.use(setLost).get(heardAt, lastJournalKey(transaction) + 1, scope);
  noteScopesChanged(transaction);
  restoreTimeouts(transaction, scope);
  transaction.agenda.noteExpiry(heardAt);
}

/** With no `worker`, nobody holds the connection from now on. */
export function handConnection(transaction: Transaction, scope: number, worker: number | null, heardAt: number): void {
  markLost(transaction, scope, heardAt);
  releaseOwned(transaction, CONNECTION_OWNER, [scope]);
  transaction.use(setWorker).get(worker, scope);
  noteScopesChanged(transaction);
}

export function endConnectionsOf(transaction: Transaction, worker: number, heardAt: number): void {
  for (const shared of sharedScopes(transaction).values())
    if (shared.worker === worker) handConnection(transaction, shared.key, null, heardAt);
}
