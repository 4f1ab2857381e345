import { Agenda } from "./agenda.ts";
import { Counters } from "./counters.ts";
import type { Driver, SqlValue, Statement } from "./driver.ts";
import { countEndings } from "./metrics.ts";
import { type Sql, sql } from "./sql.ts";
import { isStorageFault } from "./storage-error.ts";
import { type Connection, IsolationNeeded, Transaction } from "./transaction.ts";

const beginRead = sql("BEGIN");
const beginWrite = sql("BEGIN IMMEDIATE");
const commit = sql("COMMIT");
const rollback = sql("ROLLBACK");
const readDataVersion = sql<[], { data_version: number }>("PRAGMA data_version");

/**
 * "synced" reaches the disk before `write` returns, and takes every earlier commit with it, since all share one log.
 * "unsynced" survives a killed process but not a power cut, so nothing may be promised on the strength of it.
 */
export type Durability = "synced" | "unsynced";

/** The machine's one connection: its prepared statements and its transactions. */
export class Store implements Connection {
  readonly path: string;
  readonly agenda = new Agenda();
  readonly counters = new Counters();
  readonly #driver: Driver;
  readonly #statements = new Map<object, Statement>();
  readonly #isRelaxed: boolean;
  #durability: Durability | undefined;
  /** The database's version as of the last write that committed here. */
  #writtenVersion: number | undefined;

  constructor(driver: Driver, path: string, isRelaxed: boolean) {
    this.#driver = driver;
    this.path = path;
    this.#isRelaxed = isRelaxed;
  }

  use<Parameters extends SqlValue[], Row>(definition: Sql<Parameters, Row>): Statement<Parameters, Row> {
    let statement = this.#statements.get(definition);
    if (statement === undefined) {
      statement = this.#driver.prepare(definition.text);
      this.#statements.set(definition, statement);
    }
    return statement as Statement<Parameters, Row>;
  }

  /** Changes when, and only when, another connection commits. */
  dataVersion(): number {
    return (this.use(readDataVersion).get() as { data_version: number }).data_version;
  }

  /** Runs several queries on one snapshot. */
  read<Result>(body: () => Result): Result {
    this.use(beginRead).get();
    try {
      return body();
    } finally {
      this.#rollBack();
    }
  }

  /** Commits what `body` does, or nothing. `body` may run twice: see `Transaction.isolate`. */
  write(durability: Durability, now: () => number, body: (transaction: Transaction) => void): Transaction {
    this.#setDurability(this.#isRelaxed ? "unsynced" : durability);
    try {
      return this.#attempt(false, now, body);
    } catch (thrown) {
      if (!(thrown instanceof IsolationNeeded)) throw thrown;
      return this.#attempt(true, now, body);
    }
  }

  /** Leaves everything in the main file, unless another connection is busy with it. */
  checkpoint(): void {
    try {
      this.#driver.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    } catch (thrown) {
      // The log is as durable as the file, and the next connection reads it.
      if (!isStorageFault(thrown)) throw thrown;
    }
  }

  close(): void {
    try {
      this.#driver.exec("PRAGMA busy_timeout = 0");
      this.checkpoint();
    } finally {
      this.#statements.clear();
      this.#driver.close();
    }
  }

  #attempt(isIsolating: boolean, now: () => number, body: (transaction: Transaction) => void): Transaction {
    this.use(beginWrite).get();
    const startedAt = performance.now();
    let transaction: Transaction;
    try {
      const version = this.dataVersion();
      const isCacheStale = version !== this.#writtenVersion;
      if (isCacheStale) this.agenda.assumeEverything();
      // The time is read under the lock, which may have been long in coming.
      transaction = new Transaction(this, now(), isIsolating, isCacheStale);
      body(transaction);
      if (transaction.ended.length > 0) countEndings(transaction);
      this.use(commit).get();
      this.#writtenVersion = version;
    } catch (thrown) {
      this.#writtenVersion = undefined;
      this.agenda.assumeEverything();
      this.#rollBack();
      throw thrown;
    }
    this.counters.add("transactions", 1);
    if (this.#durability === "synced") this.counters.add("synced_transactions", 1);
    this.counters.add("sql_ms", performance.now() - startedAt);
    transaction.runCallbacks();
    return transaction;
  }

  /** SQLite rolls back by itself after some faults. */
  #rollBack(): void {
    if (this.#driver.isInTransaction()) this.use(rollback).get();
  }

  #setDurability(durability: Durability): void {
    if (durability === this.#durability) return;
    // This pragma acts when it is compiled, so it cannot be a prepared statement.
    this.#driver.exec(durability === "synced" ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
    this.#durability = durability;
  }
}
