// Runs the application's SQL inside the machine's transactions. The authorizer is consulted only during one of its
// statements, so the machine's own, between them, are as free as ever.

import { RecentCache } from "../executor/recent-cache.ts";
import { denied, invalidQuery } from "../query/sql-text.ts";
import type { ApplicationDriver, Driver, ExactStatement } from "../store/driver.ts";
import { sql } from "../store/sql.ts";
import { explainFault } from "../store/storage-error.ts";
import type { Transaction } from "../store/transaction.ts";
import { CursorsError, messageOf } from "../values/errors.ts";
import { Catalog } from "./catalog.ts";
import { changesSchema, problemWithAction, problemWithText } from "./rules.ts";

const CACHED_STATEMENTS = 256;
const SQLITE_CONSTRAINT = 19;

const selectVersion = sql<[], { schema_version: number }>("PRAGMA schema_version");
const selectSchemaText = sql<[], { text: string }>("SELECT group_concat(sql, ';') AS text FROM sqlite_schema");
const selectOrphan = sql<[table: string], { parent: string }>("SELECT parent FROM pragma_foreign_key_check(?) LIMIT 1");

/** What holds for as long as the schema does. */
interface Compiled {
  text: string;
  catalog: Catalog;
  statements: RecentCache<string, ExactStatement>;
}

/** A rollback can give one version of the schema two meanings, and the agenda forgets this at every rollback. */
const newSighting = (): { version?: number } => ({});

/** One for each machine. */
export class ApplicationConnection {
  readonly driver: Driver;
  readonly application: ApplicationDriver;
  #compiled: Compiled | undefined;

  constructor(driver: Driver, application: ApplicationDriver) {
    this.driver = driver;
    this.application = application;
  }

  compiledFor(transaction: Transaction): Compiled {
    const version = transaction.use(selectVersion).get()?.schema_version;
    const sighting = transaction.agenda.recall(newSighting, undefined);
    if (this.#compiled !== undefined && sighting.version === version) return this.#compiled;
    const { text } = transaction.use(selectSchemaText).get() as { text: string };
    if (this.#compiled?.text !== text)
      this.#compiled = { text, catalog: new Catalog(transaction), statements: new RecentCache(CACHED_STATEMENTS) };
    sighting.version = version;
    return this.#compiled;
  }
}

/** One job's use of the connection. The job must call `finish`, and be undone if that throws. */
export class ApplicationSql {
  readonly transaction: Transaction;
  readonly #connection: ApplicationConnection;
  readonly #sharedTables: ReadonlySet<string>;
  #compiled: Compiled;
  /** What went wrong that catching cannot mend. */
  #fatal: unknown;

  /** A session must be recording each of `sharedTables`, which are in lower case. */
  constructor(
    connection: ApplicationConnection,
    transaction: Transaction,
    sharedTables: ReadonlySet<string> = new Set(),
  ) {
    this.transaction = transaction;
    this.#connection = connection;
    this.#sharedTables = sharedTables;
    this.#compiled = connection.compiledFor(transaction);
  }

  get catalog(): Catalog {
    return this.#compiled.catalog;
  }

  execute(text: string, parameters: Parameters<ExactStatement>[0]): ReturnType<ExactStatement> {
    const { statements } = this.#compiled;
    // Compiled with no session, a DELETE may empty its table in a way that no session would see.
    const key = (this.#sharedTables.size > 0 ? "+" : "-") + text;
    let statement = statements.get(key);
    return this.#guarded(text, statement === undefined, (isSchemaChange) => {
      if (statement === undefined) {
        statement = this.#connection.application.prepare(text);
        if (!isSchemaChange()) statements.set(key, statement);
      }
      return statement(parameters);
    });
  }

  exec(script: string): void {
    this.#guarded(script, true, () => this.#connection.driver.exec(script));
  }

  /** Runs the machine's own work. After a fault of storage there may be no transaction left for the job to go on in. */
  attempt<Result>(work: () => Result): Result {
    this.requireSound();
    try {
      return work();
    } catch (thrown) {
      if (!this.#connection.driver.isInTransaction()) this.#fatal ??= thrown;
      throw thrown;
    }
  }

  requireSound(): void {
    if (this.#fatal !== undefined) throw this.#fatal;
  }

  /** A foreign key that failed on committing would fail every job of the batch. */
  finish(): void {
    this.requireSound();
    this.#requireParents(this.catalog.deferring);
  }

  /** It costs a scan of every table that has a foreign key, and SQLite compiles all its statements again. */
  deferringForeignKeys(work: () => void): void {
    const { driver } = this.#connection;
    driver.exec("PRAGMA defer_foreign_keys = ON");
    try {
      work();
      this.#requireParents(this.catalog.parents.keys());
    } finally {
      driver.exec("PRAGMA defer_foreign_keys = OFF");
    }
  }

  #requireParents(tables: Iterable<string>): void {
    for (const table of tables) {
      const orphan = this.transaction.use(selectOrphan).get(table);
      if (orphan === undefined) continue;
      throw constraintFailed(`FOREIGN KEY constraint failed: a row of ${table} refers to none of ${orphan.parent}`);
    }
  }

  #guarded<Result>(text: string, isNew: boolean, work: (isSchemaChange: () => boolean) => Result): Result {
    const { application } = this.#connection;
    const setting = { catalog: this.catalog, sharedTables: this.#sharedTables, sql: text };
    let problem = isNew ? problemWithText(text) : undefined;
    if (problem !== undefined) throw denied(problem);
    let isSchemaChange = false;
    application.guard = (...details) => {
      isSchemaChange ||= changesSchema(details[0]);
      const found = problemWithAction(setting, ...details);
      problem ??= found;
      return found === undefined;
    };
    try {
      return this.attempt(() => work(() => isSchemaChange));
    } catch (thrown) {
      this.requireSound();
      throw problem === undefined ? explain(thrown) : denied(problem);
    } finally {
      application.guard = undefined;
      if (isSchemaChange && this.#fatal === undefined) this.#audit();
    }
  }

  /** The authorizer is told neither a table's new name nor its foreign keys. */
  #audit(): void {
    const { faults } = this.catalog;
    this.#compiled = this.#connection.compiledFor(this.transaction);
    const fault = [...this.catalog.faults].find((each) => !faults.has(each));
    if (fault !== undefined) this.#fatal = denied(fault);
    this.requireSound();
  }
}

function constraintFailed(message: string): CursorsError {
  return new CursorsError("CONSTRAINT_FAILED", message);
}

function explain(thrown: unknown): CursorsError {
  const error = explainFault(thrown, "a transaction");
  if (error instanceof CursorsError) return error;
  const message = messageOf(thrown);
  // Node 20's driver gives no code for a statement that returns rows.
  const { errcode } = thrown as { errcode?: number };
  const isConstraint =
    errcode === undefined ? /constraint failed/.test(message) : (errcode & 0xff) === SQLITE_CONSTRAINT;
  return isConstraint ? constraintFailed(message) : invalidQuery(message);
}
