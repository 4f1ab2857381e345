import type { DatabaseSyncInstance, StatementSyncInstance } from "@photostructure/sqlite";
import type { ApplicationDriver, Authorizer, ExactStatement, ExactValue } from "../../store/driver.ts";

/** Bytes with no memory behind them would be bound as NULL. */
const EMPTY_BLOB = new Uint8Array(new ArrayBuffer(1), 0, 0);

const bindable = (value: ExactValue): ExactValue =>
  value instanceof Uint8Array && value.length === 0 ? EMPTY_BLOB : value;

/** Its rows are lists, and their integers `bigint`s. */
export function prepareExact(
  database: DatabaseSyncInstance,
  sql: string,
): { statement: StatementSyncInstance; columns: string[] } {
  const statement = database.prepare(sql);
  statement.setReadBigInts(true);
  statement.setReturnArrays(true);
  return { statement, columns: statement.columns().map((column) => column.name) };
}

export function applicationDriver(
  database: DatabaseSyncInstance,
  setAuthorizer: (authorizer: Authorizer) => void,
): ApplicationDriver {
  const driver: ApplicationDriver = {
    guard: undefined,
    prepare(sql): ExactStatement {
      const { statement, columns } = prepareExact(database, sql);
      return (parameters) => {
        const bound = Array.isArray(parameters)
          ? parameters.map(bindable)
          : [Object.fromEntries(Object.entries(parameters).map(([name, value]) => [name, bindable(value)]))];
        if (columns.length > 0) return { columns, rows: statement.all(...bound) as ExactValue[][] };
        // The drop-in's `all` throws without SQLite's result code.
        statement.get(...bound);
        return { columns, rows: [] };
      };
    },
    record: (table) => database.createSession({ table }),
  };
  setAuthorizer((...action) => driver.guard?.(...action) ?? true);
  return driver;
}
