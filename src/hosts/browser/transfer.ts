// Whole databases, as the bytes of a SQLite file.

import { identify, notOurDatabase } from "../../store/format.ts";
import { CursorsError } from "../../values/errors.ts";
import { openDriver, type WasmDriver } from "./driver.ts";

/** Where a file's header says which journal it uses. SQLite cannot read one in memory that says WAL. */
const JOURNAL_VERSIONS = [18, 20] as const;
const ROLLBACK_JOURNAL = 1;
const ALL_PAGES = -1;

export function exportDatabase({ sqlite, connection }: WasmDriver): Uint8Array {
  return sqlite.capi.sqlite3_js_db_export(connection.database);
}

/** One transaction, which is refused unless the target is empty and the bytes are a body. */
export function importDatabase(target: WasmDriver, path: string, bytes: unknown): void {
  if (!(bytes instanceof Uint8Array)) throw new CursorsError("INVALID_ARGUMENT", "importFrom must be a Uint8Array");
  if (identify(target, path) !== "empty") {
    throw new CursorsError("DATABASE_EXISTS", `there is a database at ${path} already; it was left unchanged`);
  }
  const source = openDriver(target.sqlite, ":memory:");
  const { heap, database } = source.connection;
  heap.lend(bytes.fill(ROLLBACK_JOURNAL, ...JOURNAL_VERSIONS), (at, length) => {
    try {
      target.sqlite.capi.sqlite3_deserialize(database, "main", at, length, length, 0);
      if (identify(source, "importFrom") === "empty") throw notOurDatabase("importFrom");
      copy(source, target);
    } finally {
      source.close();
    }
  });
}

function copy(source: WasmDriver, { connection }: WasmDriver): void {
  const { heap, database } = connection;
  const { c } = heap;
  const backup = heap.lend("main\0", (name) => c.sqlite3_backup_init(database, name, source.connection.database, name));
  c.sqlite3_backup_step(backup, ALL_PAGES);
  const resultCode = backup === 0 ? c.sqlite3_errcode(database) : c.sqlite3_backup_finish(backup);
  if (resultCode !== 0) throw connection.errorOf(resultCode);
}
