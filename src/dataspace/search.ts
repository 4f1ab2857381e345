import type { Entry, Interest, Mode, Sort } from "../executor/space-packet.ts";
import { sql } from "../store/sql.ts";
import type { Connection, Transaction } from "../store/transaction.ts";
import { constantsOf } from "../values/shape.ts";
import { ENTRY_COLUMNS, type Placed, tupleOf } from "./entries.ts";
import { leapfrog } from "./leapfrog.ts";
import { indexShape, termsToSearch } from "./term-index.ts";

export type Sought = Pick<Interest, "mode" | "scope" | "shape" | "constants" | "terms">;
export type Found = Placed & { entry: Entry };

export const READABLE: readonly Sort[] = ["assertion", "tuple"];
export const SORTS: Readonly<Record<Mode, readonly Sort[]>> = {
  take: ["tuple"],
  interest: READABLE,
  query: READABLE,
  observe: READABLE,
  receive: ["mail"],
  exchange: ["reply"],
};

/** A search is costly once it has passed over this many tuples, and so many more for each that it has found. */
const FREE_MISSES = 16;
const FREE_MISSES_PER_MATCH = 8;

const seek = sql<[term: number, from: number], { tuple: number }>(
  "SELECT tuple FROM tuple_terms WHERE term = ? AND tuple >= ? ORDER BY tuple LIMIT 1",
);
const selectLive = sql<[key: number, scope: string, sort: string], Entry>(
  `SELECT ${ENTRY_COLUMNS} FROM cursor_tuples t WHERE key = ? AND scope = ? AND sort = ? AND status = 'live'`,
);

/** The present matches, oldest first. `onCostly` is called if the pattern's shape deserves an index. */
export function* search(connection: Connection, interest: Sought, onCostly: () => void): Generator<Found, undefined> {
  const searches = SORTS[interest.mode].map((sort) => searchSort(connection, interest, sort, onCostly));
  const heads = searches.map((each) => each.next().value);
  for (;;) {
    const [first, second] = heads;
    const oldest = first === undefined || (second !== undefined && second.key < first.key) ? 1 : 0;
    const found = heads[oldest];
    if (found === undefined) return;
    yield found;
    heads[oldest] = searches[oldest].next().value;
  }
}

export function searchAndLearn(transaction: Transaction, interest: Sought): Generator<Found, undefined> {
  return search(transaction, interest, () => indexShape(transaction, interest.shape));
}

function* searchSort(
  connection: Connection,
  interest: Sought,
  sort: Sort,
  onCostly: () => void,
): Generator<Found, undefined> {
  const { scope, constants } = interest;
  const terms = termsToSearch(connection, interest, sort);
  let freeMisses = FREE_MISSES;

  function miss(): void {
    if (--freeMisses >= 0) return;
    freeMisses = Number.POSITIVE_INFINITY;
    onCostly();
  }

  for (const key of leapfrog(terms, (term, from) => connection.use(seek).get(term, from)?.tuple, miss)) {
    const entry = connection.use(selectLive).get(key, scope, sort);
    const tuple = entry === undefined ? null : tupleOf(entry.content);
    if (entry !== undefined && tuple !== null && constantsOf(JSON.parse(interest.shape), tuple) === constants) {
      freeMisses += FREE_MISSES_PER_MATCH;
      yield { key, scope, sort, tuple, entry };
    } else {
      miss();
    }
  }
}
