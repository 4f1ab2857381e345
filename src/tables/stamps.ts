// Every body keeps the stamp of the last change to each shared row, a deleted one included. All order stamps alike, so
// all keep the same change, in whatever order they hear of them.

import { sql } from "../store/sql.ts";
import type { Reader, Transaction } from "../store/transaction.ts";

export interface Stamp {
  /** The sender's clock, but later than any change that it knew of to the same rows. */
  time: number;
  /** Drawn at random, to settle a tie. */
  nonce: number;
}

const select = sql<[table: string, row: Uint8Array], Stamp>(
  "SELECT time, nonce FROM table_stamps WHERE name = ? AND row = ?",
);
const upsert = sql<[table: string, row: Uint8Array, time: number, nonce: number]>(
  "INSERT OR REPLACE INTO table_stamps (name, row, time, nonce) VALUES (?, ?, ?, ?)",
);

export function readStamp(reader: Reader, table: string, row: Uint8Array): Stamp | undefined {
  return reader.use(select).get(table, row);
}

export function writeStamp(transaction: Transaction, table: string, row: Uint8Array, { time, nonce }: Stamp): void {
  transaction.use(upsert).get(table, row, time, nonce);
}

export function compareStamps(left: Stamp, right: Stamp): number {
  return left.time - right.time || left.nonce - right.nonce;
}
