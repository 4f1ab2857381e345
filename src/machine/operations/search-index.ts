// The words of log lines and errors are indexed only when someone searches, so a step pays nothing for it. The indexes
// hold no text of their own: each row is the key of a line, or of the checkpoint at which a continuation failed.

import { sql } from "../../store/sql.ts";
import type { Transaction } from "../../store/transaction.ts";

export const LOG_INDEX = "cursor_search_logs";
export const ERROR_INDEX = "cursor_search_errors";

export const selectMark = sql<[name: string], { key: number }>("SELECT key FROM marks WHERE name = ?");
export const raiseMark = sql<[name: string, key: number]>(
  "INSERT INTO marks VALUES (?, ?) ON CONFLICT DO UPDATE SET key = max(key, excluded.key)",
);

const CREATIONS = [LOG_INDEX, ERROR_INDEX].map((name) =>
  sql(
    `CREATE VIRTUAL TABLE ${name} USING fts5(words, content = '', contentless_delete = 1, tokenize = 'unicode61 remove_diacritics 2')`,
  ),
);
const deleteLine = sql<[key: number]>(`DELETE FROM ${LOG_INDEX} WHERE rowid = ?`);
const deleteError = sql<[key: number]>(`DELETE FROM ${ERROR_INDEX} WHERE rowid = ?`);

export function createIndexes(transaction: Transaction): void {
  if (transaction.use(selectMark).get(LOG_INDEX) !== undefined) return;
  for (const creation of CREATIONS) transaction.use(creation).run();
  for (const name of [LOG_INDEX, ERROR_INDEX]) transaction.use(raiseMark).get(name, 0);
}

export function unindex(transaction: Transaction, index: string, keys: readonly number[]): void {
  const indexed = transaction.use(selectMark).get(index)?.key ?? 0;
  for (const key of keys) if (key <= indexed) transaction.use(index === LOG_INDEX ? deleteLine : deleteError).get(key);
}
