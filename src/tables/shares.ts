// Which tables are shared, and with whom. It is stored, so that every process of a body sends what it changes.

import { sql } from "../store/sql.ts";
import type { Reader, Transaction } from "../store/transaction.ts";
import type { ApplicationSql } from "./application-sql.ts";
import { describeTable } from "./shared-table.ts";

export interface Share {
  name: string;
  scope: string;
  address: string;
}

const selectAll = sql<[], Share>("SELECT name, scope, address FROM table_shares");
const insert = sql<[name: string, scope: string, address: string]>(
  "INSERT OR IGNORE INTO table_shares (name, scope, address) VALUES (?, ?, ?)",
);
const remove = sql<[name: string, scope: string | null, address: string | null]>(
  "DELETE FROM table_shares WHERE name = ? AND scope = coalesce(?, scope) AND address = coalesce(?, address)",
);

export function readShares(reader: Reader): Share[] {
  return reader.use(selectAll).all();
}

export function share(application: ApplicationSql, { name, scope, address }: Share): void {
  const table = describeTable(application, name);
  table.requireNoNullKey(application);
  application.transaction.use(insert).run(table.name, scope, address);
}

/** Null stands for any. Gives how many shares ended. */
export function unshare(transaction: Transaction, name: string, scope: string | null, address: string | null): number {
  return transaction.use(remove).run(name, scope, address);
}
