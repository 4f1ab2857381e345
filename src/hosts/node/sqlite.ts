import { createRequire } from "node:module";
import type * as DropIn from "@photostructure/sqlite";
import type { Driver, SqlValue, Statement } from "../../store/driver.ts";

type Sqlite = Pick<typeof DropIn, "DatabaseSync">;

/** The thread is stuck while SQLite waits for a lock, so it waits briefly and the caller tries again later. */
const BUSY_TIMEOUT_MS = 50;

let chosen: Sqlite | undefined;

/** Node's own SQLite is the faster, but only its later releases have the authorizer. A process uses one or the other. */
function sqlite(): Sqlite {
  if (chosen === undefined) {
    const builtIn = (process as { getBuiltinModule?(id: string): unknown }).getBuiltinModule?.("node:sqlite") as
      | Sqlite
      | undefined;
    const isFit = builtIn !== undefined && "setAuthorizer" in builtIn.DatabaseSync.prototype;
    chosen = isFit ? builtIn : (createRequire(import.meta.url)("@photostructure/sqlite") as Sqlite);
  }
  return chosen;
}

export function openDriver(path: string, options: { readOnly?: boolean; timeout?: number } = {}): Driver {
  const database = new (sqlite().DatabaseSync)(path, { timeout: BUSY_TIMEOUT_MS, ...options });
  return {
    exec: (sql) => database.exec(sql),
    prepare(sql: string): Statement {
      const statement = database.prepare(sql);
      return {
        run: (...parameters: SqlValue[]) => Number(statement.run(...parameters).changes),
        get: statement.get.bind(statement),
        all: statement.all.bind(statement),
      };
    },
    isInTransaction: () => database.isTransaction,
    defineFunction(name, implementation): void {
      const traits = { deterministic: true, directOnly: true, varargs: true, useBigIntArguments: true };
      database.function(name, traits, implementation);
    },
    close: () => database.close(),
  };
}
