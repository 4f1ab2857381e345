// The records that tell a hub what has become of a row of `cursor_tuples`.

import type { Publication } from "../../executor/space-packet.ts";
import { sql } from "../../store/sql.ts";
import type { Transaction } from "../../store/transaction.ts";
import { CursorsError } from "../../values/errors.ts";
import { isBodyId } from "../../values/name.ts";
import { readBodyId } from "../identity.ts";
import { fenceOf, journal, journalNamed } from "./journal.ts";
import { journalKeyOf, type Terms } from "./records.ts";
import { findShared, type SharedScope, sharedScopes } from "./scopes.ts";

type Maybe<Type> = Type | null | undefined;

/** A publication, as it is made or as its row has it. */
export type Outgoing = Pick<Publication, "sort" | "content" | "grant"> & {
  publisher?: string;
  id?: Maybe<string>;
  replyTo?: Maybe<string>;
  expiresAt?: Maybe<number>;
  leaseMs?: Maybe<number>;
  checkpoint: number | null;
};

const selectCause = sql<[checkpoint: number], { id: string; cursor: number }>(
  "SELECT c.id, k.cursor FROM checkpoints k CROSS JOIN continuations c ON c.key = k.continuation WHERE k.key = ?",
);
const selectOutgoing = sql<[key: number], Outgoing>(`
  SELECT sort, content, grant, publisher, id, reply_to AS replyTo, expires_at AS expiresAt, lease_ms AS leaseMs, checkpoint
  FROM cursor_tuples WHERE key = ?`);
const setName = sql<[name: string, key: number]>("UPDATE cursor_tuples SET name = ? WHERE key = ?");
const selectNamed = sql<[key: number], { scope: string; name: string; turn: number | null }>(
  "SELECT scope, name, turn FROM cursor_tuples WHERE key = ? AND name IS NOT NULL",
);
const unsay = sql<[key: number]>("DELETE FROM scope_journal WHERE key = ?");

/** Gives the name under which the scope knows it. */
export function sendPublication(transaction: Transaction, shared: SharedScope, outgoing: Outgoing): string {
  const { sort, content, grant, checkpoint } = outgoing;
  const publisher = outgoing.publisher === readBodyId(transaction) ? undefined : outgoing.publisher;
  if (publisher !== undefined && isBodyId(publisher))
    throw new CursorsError("INVALID_ARGUMENT", "in a shared scope, a publisher cannot be the id of another body");
  const cause = checkpoint === null ? undefined : transaction.use(selectCause).get(checkpoint);
  return journalNamed(transaction, shared.key, (name) => ({
    type: "publish",
    name,
    sort,
    content,
    grant,
    at: transaction.now,
    publisher,
    id: outgoing.id ?? undefined,
    replyTo: outgoing.replyTo ?? undefined,
    cause: cause && [cause.id, cause.cursor],
    leaseMs: outgoing.leaseMs ?? undefined,
    expiresAt: outgoing.expiresAt ?? undefined,
    fence: sort === "assertion" ? undefined : fenceOf(transaction),
  }));
}

/** For a row that the hub has never had, or has let lapse. */
export function sendRow(transaction: Transaction, shared: SharedScope, key: number): void {
  const outgoing = transaction.use(selectOutgoing).get(key) as Outgoing;
  transaction.use(setName).get(sendPublication(transaction, shared, outgoing), key);
}

function findNamed(
  transaction: Transaction,
  key: number,
): { shared: SharedScope; name: string; turn: number | null } | undefined {
  const row = sharedScopes(transaction).size === 0 ? undefined : transaction.use(selectNamed).get(key);
  return row && { ...row, shared: findShared(transaction, row.scope) as SharedScope };
}

/** What comes and goes while the body is cut off is never sent, so the journal does not grow with it. */
export function sendRetraction(transaction: Transaction, key: number): void {
  const named = findNamed(transaction, key);
  if (named === undefined) return;
  const { shared, name } = named;
  if (journalKeyOf(name) >= (shared.unsentFrom ?? Number.POSITIVE_INFINITY))
    transaction.use(unsay).get(journalKeyOf(name));
  else journal(transaction, shared.key, { type: "retract", name });
}

export function sendLease(transaction: Transaction, key: number, terms: Terms): void {
  const named = findNamed(transaction, key);
  if (named !== undefined) journal(transaction, named.shared.key, { type: "lease", name: named.name, ...terms });
}

/** Ends a reservation at the hub. False if no hub made it. */
export function sendOutcome(transaction: Transaction, key: number, type: "taken" | "release"): boolean {
  const named = findNamed(transaction, key);
  if (named?.turn == null) return false;
  const { shared, name, turn } = named;
  journal(transaction, shared.key, { type, name, turn, fence: fenceOf(transaction) });
  return true;
}
