// Pruning goes through each table in slices, one to a commit, so the machine's own work goes on between them.

import { sql } from "../../store/sql.ts";
import type { Reader, Transaction } from "../../store/transaction.ts";
import type { Session } from "../session.ts";
import { sweepHistory } from "./prune-history.ts";
import { LOG_INDEX, unindex } from "./search-index.ts";
import type { Pruned } from "./types.ts";

const ROWS_PER_COMMIT = 2000;
const PAGES_PER_COMMIT = 512;
/** Under retention, a file with less free than this would only grow again. */
const FREE_SHARE_KEPT = 0.25;

/** Deletes from one slice what is no newer than `before`. Gives the key to go on from, unless it has finished. */
export type Sweep = (transaction: Transaction, after: number, before: number, pruned: Pruned) => number | undefined;

const MARKS = ["continuations", "checkpoints", "effects", "logs"].map((table) =>
  sql(`INSERT INTO marks SELECT '${table}', key FROM ${table} WHERE key = (SELECT max(key) FROM ${table})
    ON CONFLICT DO UPDATE SET key = max(key, excluded.key)`),
);

type Slice = { key: number; at: number }[];

const selectLines = sql<[after: number], Slice[number]>(
  `SELECT key, at FROM logs WHERE key > ? ORDER BY key LIMIT ${ROWS_PER_COMMIT}`,
);
const deleteLines = sql<[after: number, through: number]>("DELETE FROM logs WHERE key > ? AND key <= ?");

/** The newest row stays, since observers know tuples by their keys. */
const selectTuples = sql<[after: number], Slice[number] & { endedAt: number | null }>(`
  SELECT key, published_at AS at, iif(status = 'lapsed', NULL, ended_at) AS endedAt FROM cursor_tuples
  WHERE key > ? AND key < (SELECT max(key) FROM cursor_tuples) ORDER BY key LIMIT ${ROWS_PER_COMMIT}`);
const selectInUse = sql<[], { key: number }>(`
  SELECT matched AS key FROM cursor_interests WHERE matched IS NOT NULL
  UNION ALL SELECT request FROM cursor_interests WHERE request IS NOT NULL
  UNION ALL SELECT value FROM cursor_interests, json_each(found) WHERE found IS NOT NULL
  UNION ALL SELECT tuple FROM observed_changes
  UNION ALL SELECT tuple FROM assertion_holds WHERE is_lapsed = 1 AND lease_ms IS NOT NULL`);
const deleteTuple = sql<[key: number]>("DELETE FROM cursor_tuples WHERE key = ?");
const deleteSigned = sql<[tuple: number]>("DELETE FROM signed_records WHERE tuple = ?");

const selectSeals = sql<[after: number], { key: number }>(
  `SELECT key FROM seals WHERE key > ? ORDER BY key LIMIT ${ROWS_PER_COMMIT}`,
);
const deleteSeal = sql<[key: number]>(
  "DELETE FROM seals WHERE key = ?1 AND NOT EXISTS (SELECT 1 FROM signed_records WHERE seal = ?1)",
);

const selectPages = sql<[], { pages: number; free: number; bytes: number }>(
  "SELECT page_count AS pages, freelist_count AS free, page_size AS bytes FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
);
const vacuum = sql(`PRAGMA incremental_vacuum(${PAGES_PER_COMMIT})`);

/** The rows of a slice that are old enough, and the key to go on from if they all were. */
function oldOf<Rows extends Slice>(rows: Rows, before: number): [old: Rows, next: number | undefined] {
  const young = rows.findIndex(({ at }) => at > before);
  return young < 0 ? [rows, rows[ROWS_PER_COMMIT - 1]?.key] : [rows.slice(0, young) as Rows, undefined];
}

const sweepLogs: Sweep = (transaction, after, before, pruned) => {
  const [old, next] = oldOf(transaction.use(selectLines).all(after), before);
  unindex(
    transaction,
    LOG_INDEX,
    old.map(({ key }) => key),
  );
  pruned.logs += transaction.use(deleteLines).run(after, old.at(-1)?.key ?? after);
  return next;
};

/** What had ended when the sweep began cannot come into use after that. */
function sweepTuples(): Sweep {
  let inUse: Set<number> | undefined;
  return (transaction, after, before, pruned) => {
    const [old, next] = oldOf(transaction.use(selectTuples).all(after), before);
    for (const { key, endedAt } of old) {
      if (endedAt === null || endedAt >= before) continue;
      inUse ??= new Set(
        transaction
          .use(selectInUse)
          .all()
          .map((row) => row.key),
      );
      if (inUse.has(key)) continue;
      transaction.use(deleteSigned).get(key);
      pruned.tuples += transaction.use(deleteTuple).run(key);
    }
    return next;
  };
}

const sweepSeals: Sweep = (transaction, after) => {
  const rows = transaction.use(selectSeals).all(after);
  // A link remembers which seals it has stored.
  if (rows.filter(({ key }) => transaction.use(deleteSeal).run(key) > 0).length > 0)
    transaction.agenda.assumeEverything();
  return rows[ROWS_PER_COMMIT - 1]?.key;
};

function readPages(reader: Reader): { pages: number; free: number; bytes: number } {
  return reader.use(selectPages).get() as { pages: number; free: number; bytes: number };
}

export async function prune(session: Session, ageMs: number, isThorough: boolean): Promise<Pruned> {
  const { store, clock } = session.body;
  const before = clock.now() - ageMs;
  const total: Pruned = { continuations: 0, cursors: 0, logs: 0, tuples: 0, bytes: 0 };
  for (const sweep of [sweepLogs, sweepHistory(session.body), sweepTuples(), sweepSeals]) {
    for (let after: number | undefined = 0; after !== undefined; ) {
      const from: number = after;
      // A change may be run twice, so each counts for itself.
      const [next, pruned]: [number | undefined, Pruned] = await session.change((transaction) => {
        const counts = { ...total };
        for (const mark of MARKS) transaction.use(mark).get();
        return [sweep(transaction, from, before, counts), counts];
      });
      Object.assign(total, pruned);
      after = next;
    }
  }
  const { pages, free } = session.readOnce(() => readPages(store));
  for (let left = isThorough || free > pages * FREE_SHARE_KEPT ? free : 0; left > 0; left -= PAGES_PER_COMMIT) {
    total.bytes += await session.change((transaction) => {
      const { pages, bytes } = readPages(transaction);
      transaction.use(vacuum).all();
      return (pages - readPages(transaction).pages) * bytes;
    });
  }
  if (total.bytes > 0) session.readOnce(() => store.checkpoint());
  return total;
}
