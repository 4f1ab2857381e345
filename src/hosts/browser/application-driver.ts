import type { ApplicationDriver } from "../../store/driver.ts";
import type { WasmDriver } from "./driver.ts";
import { withOutput } from "./sqlite.ts";

/** The caller installs the authorizer, since queries borrow its place. */
export function applicationDriver({ sqlite, connection, select }: WasmDriver): ApplicationDriver {
  const { database, heap } = connection;
  const { c } = heap;

  function check(resultCode: number): void {
    if (resultCode !== 0) throw connection.errorOf(resultCode);
  }

  return {
    guard: undefined,
    prepare: (sql) => (parameters) => {
      const { columns, rows } = select(sql, parameters);
      return { columns, rows: [...rows] };
    },
    record(table) {
      const { sqlite3session_create, sqlite3session_attach, sqlite3session_changeset, sqlite3session_delete } =
        sqlite.wasm.exports;
      const [session, creation] = withOutput(sqlite, (output) =>
        heap.lend("main\0", (name) => sqlite3session_create(database, name, output)),
      );
      check(creation);
      check(heap.lend(`${table}\0`, (name) => sqlite3session_attach(session, name)));
      return {
        changeset(): Uint8Array {
          let bytes = 0;
          const [length, resultCode] = withOutput(sqlite, (lengthAt) => {
            const [at, resultCode] = withOutput(sqlite, (output) =>
              sqlite3session_changeset(session, lengthAt, output),
            );
            bytes = at;
            return resultCode;
          });
          check(resultCode);
          const changeset = heap.readBlob(bytes, length);
          c.sqlite3_free(bytes);
          return changeset;
        },
        close: () => sqlite3session_delete(session),
      };
    },
  };
}
