import { createRequire } from "node:module";
import type * as DropIn from "@photostructure/sqlite";
import type { Driver, SqlValue, Statement } from "../../store/driver.ts";

type Sqlite = Pick<typeof DropIn, "DatabaseSync">;

/** The thread is stuck while SQLite waits for a lock, so it waits briefly and the caller tries again later. */
const BUSY_TIMEOUT_MS = 50;

/** Node's own SQLite is the faster, but has the authorizer only from 24.10. Loading an earlier one prints a warning. */
function sqlite(): Sqlite {
  const [major, minor] = process.versions.node.split(".").map(Number);
  const hasAuthorizer = major > 24 || (major === 24 && minor >= 10);
  return createRequire(import.meta.url)(hasAuthorizer ? "node:sqlite" : "@photostructure/sqlite");
}

let chosen: Sqlite | undefined;

export function openDriver(path: string, options: { readOnly?: boolean; timeout?: number } = {}): Driver {
  chosen ??= sqlite();
  const database = new chosen.DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS, ...options });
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
