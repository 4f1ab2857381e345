import type * as DropIn from "@photostructure/sqlite";
import type { QueryDriver } from "../../query/query-driver.ts";
import type { Cell } from "../../query/runner.ts";
import { rowMaker, type Statement } from "../../store/driver.ts";
import { applicationDriver, prepareExact } from "./application-driver.ts";
import { load } from "./load.ts";

type Sqlite = Pick<typeof DropIn, "DatabaseSync" | "backup">;

/** The thread is stuck while SQLite waits for a lock, so it waits briefly and the caller tries again later. */
const BUSY_TIMEOUT_MS = 50;
const SQLITE_OK = 0;
const SQLITE_DENY = 1;

/** Node's own SQLite is the faster, but has the authorizer only from 24.10. Loading an earlier one prints a warning. */
function sqlite(): Sqlite {
  const [major, minor] = process.versions.node.split(".").map(Number);
  const hasAuthorizer = major > 24 || (major === 24 && minor >= 10);
  return load(hasAuthorizer ? "node:sqlite" : "@photostructure/sqlite");
}

/** Rows are fetched as lists and named here, at half the cost of the objects that SQLite's binding would build. */
function wrapStatement(statement: DropIn.StatementSyncInstance): Statement {
  statement.setReturnArrays(true);
  let nameCells = (cells: unknown): unknown => {
    nameCells = rowMaker(statement.columns().map((column) => column.name));
    return nameCells(cells);
  };
  return {
    run: (...parameters) => Number(statement.run(...parameters).changes),
    get(...parameters): unknown {
      const cells = statement.get(...parameters);
      return cells && nameCells(cells);
    },
    all: (...parameters) => statement.all(...parameters).map((cells) => nameCells(cells)),
  };
}

let chosen: Sqlite | undefined;

/** It copies on another thread, and in one step, so that it has one snapshot and no write can make it start again. */
export async function copyDatabase(from: string, to: string): Promise<void> {
  chosen ??= sqlite();
  const source = new chosen.DatabaseSync(from, { readOnly: true, timeout: BUSY_TIMEOUT_MS });
  await chosen.backup(source, to, { rate: 2 ** 31 - 1 }).finally(() => source.close());
}

export function openDriver(path: string, options: { readOnly?: boolean; timeout?: number } = {}): QueryDriver {
  chosen ??= sqlite();
  const database = new chosen.DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS, ...options });
  const setAuthorizer: QueryDriver["setAuthorizer"] = (allows) =>
    database.setAuthorizer(allows ? (...action) => (allows(...action) ? SQLITE_OK : SQLITE_DENY) : null);
  return {
    exec: (sql) => database.exec(sql),
    prepare: (sql) => wrapStatement(database.prepare(sql)),
    isInTransaction: () => database.isTransaction,
    defineFunction(name, implementation): void {
      const traits = { deterministic: true, directOnly: true, varargs: true, useBigIntArguments: true };
      database.function(name, traits, implementation);
    },
    replaceFunction(name, implementation): void {
      database.function(name, { deterministic: true, useBigIntArguments: true }, implementation);
    },
    setAuthorizer,
    loadApplicationDriver: async () => applicationDriver(database, setAuthorizer),
    select(sql, parameters) {
      const { statement, columns } = prepareExact(database, sql);
      const rows = Array.isArray(parameters) ? statement.iterate(...parameters) : statement.iterate(parameters);
      return { columns, rows: rows as Iterable<Cell[]> };
    },
    close: () => database.close(),
  };
}
