// Every write transaction begins by ending whatever has run out, so the rest of it can trust a row's status alone.

import { sql } from "../store/sql.ts";
import type { Reader, Transaction } from "../store/transaction.ts";
import { endHolds, HOLD_COLUMNS, type HoldRow } from "./assertions.ts";
import { readPlaced } from "./entries.ts";
import { LEASED_BY_OTHERS, lapseUnheard } from "./shared/mirror.ts";
import { fillIndexes } from "./term-index.ts";
import { depart } from "./tuples.ts";

const TUPLES = `cursor_tuples INDEXED BY cursor_tuples_expiring
  WHERE expires_at IS NOT NULL AND status = 'live' AND (sort <> 'assertion' OR (body <> 1 AND lease_ms IS NULL))`;
const HOLDS = "assertion_holds WHERE expires_at IS NOT NULL";
const HOST_WAITS = "owner < 0 AND is_ready = 0 AND expires_at IS NOT NULL";

const selectNext = sql<[], { at: number | null }>(`
  SELECT min(at) AS at FROM (
    SELECT min(expires_at) AS at FROM ${TUPLES}
    UNION ALL SELECT min(expires_at) FROM ${HOLDS}
    UNION ALL SELECT lost_at + (SELECT min(lease_ms) FROM ${LEASED_BY_OTHERS} AND scope = shared_scopes.name)
      FROM shared_scopes
    UNION ALL SELECT min(expires_at) FROM cursor_interests INDEXED BY cursor_interests_expiring WHERE ${HOST_WAITS})`);

const selectDue = sql<[now: number], HoldRow | { owner: null; tuple: number }>(`
  SELECT ${HOLD_COLUMNS}, expires_at FROM ${HOLDS} AND expires_at <= ?1
  UNION ALL SELECT NULL, NULL, NULL, key, expires_at FROM ${TUPLES} AND expires_at <= ?1
  ORDER BY expires_at, tuple`);

/** An observation goes on queueing changes until its owner ends it. */
const timeOutHostWaits = sql<[now: number]>(`
  UPDATE cursor_interests INDEXED BY cursor_interests_expiring
  SET is_ready = 1, constants = iif(mode = 'observe', constants, NULL) WHERE ${HOST_WAITS} AND expires_at <= ?`);

export function readNextExpiry(reader: Reader): number {
  return reader.use(selectNext).get()?.at ?? Number.POSITIVE_INFINITY;
}

export function expire(transaction: Transaction): void {
  const { agenda, now } = transaction;
  if (now < agenda.expiryAt) return;
  agenda.expiryAt = readNextExpiry(transaction);
  if (now >= agenda.expiryAt) {
    if (transaction.use(timeOutHostWaits).run(now) > 0) transaction.hasNewsForHosts = true;
    for (const due of transaction.use(selectDue).all(now)) {
      if (due.owner === null) depart(transaction, readPlaced(transaction, due.tuple), "expired");
      else endHolds(transaction, [due], "expired");
    }
    lapseUnheard(transaction);
    agenda.expiryAt = readNextExpiry(transaction);
  }
  if (fillIndexes(transaction)) agenda.expiryAt = Number.NEGATIVE_INFINITY;
}
