import { type Rate, rateOfQueue, readRates, setRate } from "../../store/rates.ts";
import { sql } from "../../store/sql.ts";
import type { Connection, Transaction } from "../../store/transaction.ts";
import { reviewLanes } from "./lanes.ts";

export interface QueueLimits {
  concurrency: number | undefined;
  keyConcurrency: number | undefined;
  rate: Rate | undefined;
}

export interface QueueRow {
  key: number;
  name: string;
  concurrency: number | null;
  keyConcurrency: number | null;
  running: number;
  /** Those that are delayed are not counted. */
  waiting: number;
  starts: number;
}

export const QUEUES =
  "SELECT key, name, concurrency, key_concurrency AS keyConcurrency, running, waiting, starts FROM queues";
const selectAny = sql<[], object>("SELECT 1 FROM queues LIMIT 1");
const selectByName = sql<[name: string], QueueRow>(`${QUEUES} WHERE name = ?`);
const selectAll = sql<[], QueueRow>(`${QUEUES} ORDER BY name`);
const insert = sql<[name: string]>("INSERT INTO queues (name) VALUES (?)");
const setLimits = sql<[concurrency: number | null, keyConcurrency: number | null, key: number]>(
  "UPDATE queues SET concurrency = ?, key_concurrency = ? WHERE key = ?",
);

function hasQueues(connection: Connection): boolean {
  return connection.use(selectAny).get() !== undefined;
}

export function mayHaveQueues(connection: Connection): boolean {
  return connection.agenda.recall(hasQueues, connection);
}

/** A queue that nobody has set up has no limits. */
export function queueNamed(transaction: Transaction, name: string): QueueRow {
  const row = transaction.use(selectByName).get(name);
  if (row !== undefined) return row;
  transaction.use(insert).get(name);
  transaction.agenda.forget(hasQueues);
  return transaction.use(selectByName).get(name) as QueueRow;
}

export function limitQueue(transaction: Transaction, name: string, limits: QueueLimits): void {
  const { concurrency = null, keyConcurrency = null, rate } = limits;
  const queue = queueNamed(transaction, name);
  transaction.use(setLimits).get(concurrency, keyConcurrency, queue.key);
  if (keyConcurrency !== queue.keyConcurrency) reviewLanes(transaction, queue.key);
  setRate(transaction, rateOfQueue(name), rate);
  transaction.agenda.noteQueue(transaction.now);
}

export function readQueues(connection: Connection): (QueueRow & { rate: Rate | undefined })[] {
  const rates = readRates(connection);
  return connection
    .use(selectAll)
    .all()
    .map((row) => ({ ...row, rate: rates.get(rateOfQueue(row.name)) }));
}
