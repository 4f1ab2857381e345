// In a shared scope a body holds what it has published, and of other bodies' entries those that it observes. The hub
// reports each change to both. While the hub is unheard their assertions lapse, but are kept for its return.

import { sql } from "../../store/sql.ts";
import type { Transaction } from "../../store/transaction.ts";
import { readPlaced } from "../entries.ts";
import { THIS_BODY } from "../identity.ts";
import { search } from "../search.ts";
import { depart, reenter } from "../tuples.ts";
import { isObserved } from "../waiters.ts";
import type { Asked } from "./asks.ts";
import { sharedScopes } from "./scopes.ts";

export const LEASED_BY_OTHERS = `cursor_tuples INDEXED BY cursor_tuples_leased_by_others
  WHERE body <> ${THIS_BODY} AND lease_ms IS NOT NULL AND status = 'live'`;

const selectIsOthers = sql<[key: number], object>(`SELECT 1 FROM cursor_tuples WHERE key = ? AND body <> ${THIS_BODY}`);
const selectRunOut = sql<[scope: string, sinceMs: number], { key: number }>(
  `SELECT key FROM ${LEASED_BY_OTHERS} AND scope = ? AND lease_ms <= ? ORDER BY key`,
);
const selectLapsed = sql<[scope: string], { key: number }>(
  "SELECT key FROM cursor_tuples WHERE scope = ? AND status = 'lapsed' ORDER BY key",
);
const endLapsed = sql<[status: string, key: number]>(
  "UPDATE cursor_tuples SET status = ? WHERE key = ? AND status = 'lapsed'",
);

/** After an observation has ended: the hub will no longer say when these go. */
export function forgetUnobserved(transaction: Transaction, asked: Asked & { scope: string }): void {
  for (const found of search(transaction, { ...asked, mode: "observe" }, () => {})) {
    if (transaction.use(selectIsOthers).get(found.key) !== undefined && !isObserved(transaction, found))
      depart(transaction, found, "unseen");
  }
}

export function lapseUnheard(transaction: Transaction): void {
  for (const { name, lostAt } of sharedScopes(transaction).values()) {
    if (lostAt === null) continue;
    for (const { key } of transaction.use(selectRunOut).all(name, transaction.now - lostAt))
      depart(transaction, readPlaced(transaction, key), "lapsed");
  }
}

export function dropLapsed(transaction: Transaction, key: number, status: string): void {
  transaction.use(endLapsed).get(status, key);
}

/** Before catching up, this drops those whose end would go unreported. After it, the rest are known to stand. */
export function reviewLapsed(transaction: Transaction, scope: string, haveStood: boolean): void {
  for (const { key } of transaction.use(selectLapsed).all(scope)) {
    const placed = readPlaced(transaction, key);
    if (!isObserved(transaction, placed)) dropLapsed(transaction, key, "unseen");
    else if (haveStood) reenter(transaction, placed);
  }
}
