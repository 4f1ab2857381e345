// Assertions are counted. Equal ones share a row of `cursor_tuples`, which is present while any hold on it stands.

import type { Hold, Publication, Replacement, Slot } from "../executor/space-packet.ts";
import { decodeContent } from "../executor/space-requests.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import { encodeValue, equalBytes } from "../values/encoding.ts";
import { fingerprintOf } from "../values/terms.ts";
import { readPlaced } from "./entries.ts";
import { sendLease, sendRetraction } from "./shared/outgoing.ts";
import { type Cause, depart, publish, publisherOf } from "./tuples.ts";

export interface HoldRow extends Slot {
  owner: number;
  tuple: number;
}

type Stored = HoldRow &
  Pick<Publication, "scope" | "content" | "grant" | "publisher"> & {
    checkpoint: number | null;
    leaseMs: number | null;
    expiresAt: number | null;
    republish: number;
  };

type HoldKey = [owner: number, facet: number, slot: number];

const HOLD_KEY = "owner = ? AND facet = ? AND slot = ?";
export const HOLD_COLUMNS = "owner, facet, slot, tuple";

const selectEqual = sql<[fingerprint: number, scope: string, publisher: string, content: Uint8Array], { key: number }>(
  "SELECT key FROM cursor_tuples WHERE fingerprint = ? AND scope = ? AND publisher = ? AND content = ?",
);
const upsertHold = sql<[...HoldKey, number, number | null, string, number | null, number | null, number]>(`
  INSERT OR REPLACE INTO assertion_holds (${HOLD_COLUMNS}, checkpoint, grant, lease_ms, expires_at, republish)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`);
const selectStored = sql<HoldKey, Stored>(`
  SELECT owner, facet, slot, h.tuple, h.checkpoint, h.grant, h.lease_ms AS leaseMs, h.expires_at AS expiresAt, republish,
    scope, publisher, content
  FROM assertion_holds h CROSS JOIN cursor_tuples t ON t.key = h.tuple WHERE ${HOLD_KEY}`);
const selectHold = sql<HoldKey, HoldRow>(`SELECT ${HOLD_COLUMNS} FROM assertion_holds WHERE ${HOLD_KEY}`);
const selectOfFacets = sql<[owner: number, first: number, last: number], HoldRow>(
  `SELECT ${HOLD_COLUMNS} FROM assertion_holds WHERE owner = ? AND facet BETWEEN ? AND ?`,
);
const deleteHold = sql<HoldKey>(`DELETE FROM assertion_holds WHERE ${HOLD_KEY}`);
const markLapsed = sql<HoldKey>(`UPDATE assertion_holds SET is_lapsed = 1 WHERE ${HOLD_KEY} AND republish`);

const STANDING = "FROM assertion_holds INDEXED BY assertion_holds_by_tuple WHERE tuple = ?1 AND is_lapsed = 0";
const selectLeases = sql<[tuple: number], { leaseMs: number | null; expiresAt: number | null }>(`
  SELECT (SELECT max(lease_ms) ${STANDING}) AS leaseMs, (SELECT max(expires_at) ${STANDING} AND lease_ms IS NULL) AS expiresAt`);
const selectUnrepublished = sql<[tuple: number], HoldRow>(`SELECT ${HOLD_COLUMNS} ${STANDING} AND NOT republish`);
const setLease = sql<[leaseMs: number | null, expiresAt: number | null, key: number]>(`
  UPDATE cursor_tuples SET lease_ms = ?1, expires_at = ?2 WHERE key = ?3 AND (lease_ms IS NOT ?1 OR expires_at IS NOT ?2)`);

/** `publication` has an `expiresAt` exactly if `hold` has no `leaseMs`. */
export function assert(
  transaction: Transaction,
  owner: number,
  cause: Cause,
  publication: Publication,
  hold: Hold,
): void {
  const { scope, content, grant, expiresAt = null } = publication;
  const { facet, slot, leaseMs, republish } = hold;
  if (expiresAt !== null && expiresAt <= transaction.now) return;
  const publisher = publisherOf(transaction, publication);
  const fingerprint = fingerprintOf(scope + publisher, content);
  const equal = transaction.use(selectEqual).get(fingerprint, scope, publisher, content)?.key;
  const tuple = equal ?? (publish(transaction, cause, publication, { fingerprint, leaseMs }) as number);
  transaction
    .use(upsertHold)
    .get(owner, facet, slot, tuple, cause.head, grant, leaseMs ?? null, expiresAt, Number(republish));
  if (equal !== undefined) recount(transaction, tuple, "retracted");
  transaction.agenda.noteExpiry(expiresAt);
  if (leaseMs !== undefined) transaction.agenda.noteLease(leaseMs);
}

export function contentAfter(before: Uint8Array, { content, keepsAttributes }: Replacement): Uint8Array {
  return keepsAttributes ? encodeValue([decodeContent(content)[0], decodeContent(before)[1]]) : content;
}

/** False if the assertion has ended. Observers hear of the old one's departure first. */
export function replace(transaction: Transaction, owner: number, cause: Cause, replacement: Replacement): boolean {
  const stored = transaction.use(selectStored).get(owner, replacement.facet, replacement.slot);
  if (stored === undefined) return false;
  const content = contentAfter(stored.content, replacement);
  if (equalBytes(content, stored.content)) return true;
  endHolds(transaction, [stored], "retracted");
  assertAgain(transaction, { ...stored, content, grant: replacement.grant, checkpoint: cause.head });
  return true;
}

/** False if the assertion had ended. */
export function retract(transaction: Transaction, owner: number, { facet, slot }: Slot): boolean {
  const holds = transaction.use(selectHold).all(owner, facet, slot);
  endHolds(transaction, holds, "retracted");
  return holds.length > 0;
}

/** With no `facet`, ends those of every facet. */
export function retractAll(transaction: Transaction, owner: number, facet?: number): void {
  const holds = transaction.use(selectOfFacets).all(owner, facet ?? 0, facet ?? Number.MAX_SAFE_INTEGER);
  endHolds(transaction, holds, "retracted");
}

export function endHolds(transaction: Transaction, holds: readonly HoldRow[], status: "retracted" | "expired"): void {
  for (const { owner, facet, slot, tuple } of holds) {
    transaction.use(deleteHold).get(owner, facet, slot);
    recount(transaction, tuple, status);
  }
}

/** Takes a hold out of the present. If its facet republishes, it is kept for the body's return. */
export function lapse(transaction: Transaction, hold: HoldRow): void {
  if (transaction.use(markLapsed).run(hold.owner, hold.facet, hold.slot) === 1)
    recount(transaction, hold.tuple, "expired");
  else endHolds(transaction, [hold], "expired");
}

/** For an assertion that a hub has let lapse: ends the holds whose facets do not republish. */
export function endUnrepublished(transaction: Transaction, tuple: number): void {
  endHolds(transaction, transaction.use(selectUnrepublished).all(tuple), "expired");
}

export function republish(transaction: Transaction, { owner, facet, slot }: HoldRow): void {
  assertAgain(transaction, transaction.use(selectStored).get(owner, facet, slot) as Stored);
}

function assertAgain(transaction: Transaction, stored: Stored): void {
  const { owner, facet, slot, scope, content, grant, publisher } = stored;
  assert(
    transaction,
    owner,
    { key: owner > 0 ? owner : null, head: stored.checkpoint },
    { sort: "assertion", scope, content, grant, publisher, expiresAt: stored.expiresAt ?? undefined },
    { facet, slot, leaseMs: stored.leaseMs ?? undefined, republish: stored.republish === 1 },
  );
}

/** Gives an assertion the longest lease among its holds, or ends it if none stands. */
function recount(transaction: Transaction, tuple: number, ending: "retracted" | "expired"): void {
  const { leaseMs = null, expiresAt = null } = transaction.use(selectLeases).get(tuple) ?? {};
  if (leaseMs === null && expiresAt === null) {
    if (depart(transaction, readPlaced(transaction, tuple), ending)) sendRetraction(transaction, tuple);
  } else if (transaction.use(setLease).run(leaseMs, expiresAt, tuple) > 0) {
    sendLease(transaction, tuple, { leaseMs: leaseMs ?? undefined, expiresAt: expiresAt ?? undefined });
  }
}
