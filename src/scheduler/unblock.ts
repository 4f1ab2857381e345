import { unblock as unblockEffects } from "../outbox/statements.ts";
import type { Grants } from "../store/grants.ts";
import { sql } from "../store/sql.ts";
import type { Reader, Transaction } from "../store/transaction.ts";

type Blocked = { key: number; family: string; head: number; pending: number; capability: string };

const BLOCKED =
  "SELECT key, coalesce(family, id) AS family, head, pending, blocked_on AS capability FROM continuations";
const selectNextCapability = sql<[after: string], { capability: string }>(
  "SELECT blocked_on AS capability FROM continuations WHERE blocked_on > ? ORDER BY blocked_on LIMIT 1",
);
const selectBlockedOn = sql<[capability: string], Blocked>(`${BLOCKED} WHERE blocked_on = ?`);
const selectOfFamily = sql<[id: string, same: string, limit: number], Blocked>(
  `${BLOCKED} WHERE id = ? AND status = 'blocked' UNION ALL ${BLOCKED} WHERE family = ? AND status = 'blocked' LIMIT ?`,
);

const release = sql<[status: string, readyOrder: number | null, key: number]>(
  "UPDATE continuations SET status = ?, ready_order = ?, blocked_on = NULL WHERE key = ? AND status = 'blocked'",
);

/**
 * Lets go whatever was blocked on a capability that is now granted; call it when a grant is added, and only then.
 * Each is checked in full at its next claim, and blocks again if it lacks another.
 */
export function unblockGranted(transaction: Transaction, grants: Grants, onlyId: string | undefined): void {
  const candidates =
    onlyId === undefined ? blockedOnGranted(transaction, grants) : blockedOfFamily(transaction, onlyId, -1);
  for (const row of candidates)
    if (row.capability !== "" && grants.meets(row.capability, row.family, transaction.now)) unblock(transaction, row);
}

export function unblock(transaction: Transaction, { key, head, pending }: Blocked): void {
  const { now, agenda } = transaction;
  if (pending === 0) {
    transaction.use(release).run("runnable", transaction.readyOrder, key);
    agenda.hasRunnable = true;
  } else {
    transaction.use(release).run("awaiting", null, key);
    transaction.use(unblockEffects).run(now, head);
    agenda.noteEffect(now);
  }
  transaction.touched.push(key);
}

/** One index probe for each capability, so those that are still not granted cost nothing per continuation. */
function* blockedOnGranted(transaction: Transaction, grants: Grants): Generator<Blocked> {
  const next = transaction.use(selectNextCapability);
  for (let row = next.get(""); row !== undefined; row = next.get(row.capability)) {
    if (grants.meets(row.capability, undefined, transaction.now))
      yield* transaction.use(selectBlockedOn).all(row.capability);
  }
}

/** Those that are blocked among a continuation and its descendants; all if `limit` is negative. */
export function blockedOfFamily(reader: Reader, id: string, limit: number): Blocked[] {
  return reader.use(selectOfFamily).all(id, id, limit);
}
