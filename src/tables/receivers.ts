// One receiver at a time holds an address, which keeps its mail in order among processes. Its row says what stops it.

import type { Envelope } from "../executor/space-packet.ts";
import { sql } from "../store/sql.ts";
import type { Reader, Transaction } from "../store/transaction.ts";

export interface Problem {
  code: string;
  message: string;
}

export type Holder = [scope: string, address: string, worker: number, slot: number];

const selectRival = sql<Holder, { worker: number }>(`
  SELECT worker FROM table_receivers r
  WHERE scope = ? AND address = ? AND (worker, slot) <> (?, ?) AND EXISTS (SELECT 1 FROM workers WHERE key = r.worker)`);
const upsert = sql<[...Holder, problem: string | null]>(
  "INSERT OR REPLACE INTO table_receivers (scope, address, worker, slot, problem) VALUES (?, ?, ?, ?, ?)",
);
const remove = sql<Holder>("DELETE FROM table_receivers WHERE scope = ? AND address = ? AND worker = ? AND slot = ?");
const insertRefusal = sql<
  [at: number, envelope: string, publisher: string, mail: number, code: string, message: string]
>("INSERT INTO table_refusals (at, envelope, publisher, mail, code, message) VALUES (?, ?, ?, ?, ?, ?)");

export function hasRival(reader: Reader, holder: Holder): boolean {
  return reader.use(selectRival).get(...holder) !== undefined;
}

export function hold(transaction: Transaction, holder: Holder, problem: Problem | undefined): void {
  transaction.use(upsert).get(...holder, problem?.message ?? null);
}

export function letGo(transaction: Transaction, holder: Holder): void {
  transaction.use(remove).get(...holder);
}

export function recordRefusal(transaction: Transaction, mail: number, envelope: Envelope, problem: Problem): void {
  transaction
    .use(insertRefusal)
    .get(transaction.now, envelope.id, envelope.publisher, mail, problem.code, problem.message);
}
