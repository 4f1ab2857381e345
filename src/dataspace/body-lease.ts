// An assertion stores how long its lease is, and the body stores when it last renewed. So one row renews them all.

import { sql } from "../store/sql.ts";
import type { Reader, Transaction } from "../store/transaction.ts";
import { HOLD_COLUMNS, type HoldRow, lapse, republish, retractAll } from "./assertions.ts";
import { endInterests } from "./interests.ts";

export interface BodyLease {
  renewedAt: number;
  /** The shortest lease that rides on the body's, if any does. */
  shortestMs: number | null;
  hasLapsed: number;
}

const RIDING = "FROM assertion_holds WHERE lease_ms IS NOT NULL AND is_lapsed";

const selectLease = sql<[], BodyLease>(`
  SELECT renewed_at AS renewedAt, (SELECT min(lease_ms) ${RIDING} = 0) AS shortestMs,
    EXISTS (SELECT 1 ${RIDING} = 1) AS hasLapsed
  FROM bodies WHERE key = 1`);
const selectRiding = sql<[isLapsed: number, withinMs: number], HoldRow>(
  `SELECT ${HOLD_COLUMNS} ${RIDING} = ? AND lease_ms <= ? ORDER BY tuple, owner, facet, slot`,
);
const renew = sql<[now: number]>("UPDATE bodies SET renewed_at = ? WHERE key = 1");
const selectOwns = sql<[owner: number], { owns: number }>(`
  SELECT EXISTS (SELECT 1 FROM assertion_holds WHERE owner = ?1)
    OR EXISTS (SELECT 1 FROM cursor_interests WHERE owner = ?1) AS owns`);

export function readBodyLease(reader: Reader): BodyLease {
  return reader.use(selectLease).get() as BodyLease;
}

export function hasRunOut({ renewedAt, shortestMs }: BodyLease, now: number): boolean {
  return shortestMs !== null && now >= renewedAt + shortestMs;
}

/** For a body that is not known to be alive: ends the assertions whose leases have run out. */
export function lapseLeases(transaction: Transaction): void {
  const sinceMs = transaction.now - readBodyLease(transaction).renewedAt;
  for (const hold of transaction.use(selectRiding).all(0, sinceMs)) lapse(transaction, hold);
}

/** Renews if that is due, and brings back what lapsed while the body was away. It writes nothing if nothing rides. */
export function renewLeases(transaction: Transaction, isForced = false): void {
  const { agenda, now } = transaction;
  if (!isForced && !agenda.isRenewalDue(now)) return;
  const { renewedAt, shortestMs, hasLapsed } = readBodyLease(transaction);
  agenda.renewedAt = renewedAt;
  agenda.shortestLeaseMs = shortestMs ?? Number.POSITIVE_INFINITY;
  if (hasLapsed) {
    for (const hold of transaction.use(selectRiding).all(1, Number.MAX_SAFE_INTEGER)) republish(transaction, hold);
  }
  if (!agenda.isRenewalDue(now) && !(isForced && shortestMs !== null)) return;
  transaction.counters.timeRenewal(() => transaction.use(renew).get(now));
  agenda.renewedAt = now;
}

export function ownsAnything(reader: Reader, owner: number): boolean {
  return reader.use(selectOwns).get(owner)?.owns === 1;
}

/** Ends the waits and assertions of some facets of an owner, or with no `facets` all that it has. */
export function releaseOwned(transaction: Transaction, owner: number, facets?: readonly number[]): void {
  if (!ownsAnything(transaction, owner)) return;
  // Inner facets were opened later, and end first.
  for (const facet of facets?.toSorted((left, right) => right - left) ?? [undefined]) {
    endInterests(transaction, owner, facet);
    retractAll(transaction, owner, facet);
  }
}
