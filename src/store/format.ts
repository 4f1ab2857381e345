// Nothing may be written to a file, its journal mode included, until it is known to be empty or ours.

import { CursorsError } from "../values/errors.ts";
import { type Driver, defineStableId } from "./driver.ts";
import { APPLICATION_ID, SCHEMA, SCHEMA_VERSION } from "./schema.ts";

const READ_HEADER = `
  SELECT cursor_note_header(application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema))
  FROM pragma_application_id, pragma_user_version`;

export function notOurDatabase(path: string): CursorsError {
  return new CursorsError("NOT_A_DATABASE", `${path} is not a Cursor Machine database; it was left unchanged`);
}

/** Reads only. Throws if the database is another application's, or a newer release's. */
export function identify(driver: Driver, path: string): "empty" | "ours" {
  let header = { applicationId: 0, version: 0, hasSchema: 0 };
  // A prepared statement would be simpler, but could keep another application's file open after the refusal.
  driver.defineFunction("cursor_note_header", (applicationId, version, hasSchema) => {
    header = { applicationId: Number(applicationId), version: Number(version), hasSchema: Number(hasSchema) };
    return null;
  });
  driver.exec(READ_HEADER);
  if (header.applicationId === 0 && header.version === 0 && !header.hasSchema) return "empty";
  if (header.applicationId !== APPLICATION_ID) throw notOurDatabase(path);
  if (header.version > SCHEMA_VERSION) {
    throw new CursorsError(
      "DATABASE_TOO_NEW",
      `${path} was written by a newer release (schema version ${header.version}; this one reads ${SCHEMA_VERSION}): ` +
        "upgrade cursor-machine. The file was left unchanged",
    );
  }
  return "ours";
}

/** Sets a connection up, and in an empty database makes the schema, with the tables of `laterLayers`. Safe to repeat, and to race. */
export function initialise(driver: Driver, path: string, laterLayers: string): void {
  const found = identify(driver, path);
  // Only an empty database can be made able to give pages back.
  if (found === "empty") driver.exec("PRAGMA auto_vacuum = INCREMENTAL");
  // Without `fullfsync`, macOS acknowledges a sync that the drive has only cached.
  driver.exec("PRAGMA journal_mode = WAL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY");
  // The cache holds the inner pages of indexes over millions of rows, so that a lookup reads only its leaf.
  driver.exec("PRAGMA journal_size_limit = 67108864; PRAGMA cache_size = -16384");
  // For the application's tables. Builds of SQLite differ in their default.
  driver.exec("PRAGMA foreign_keys = ON");
  defineStableId(driver);
  if (found === "ours") return;
  driver.exec("BEGIN IMMEDIATE");
  try {
    if (identify(driver, path) === "empty") driver.exec(SCHEMA + laterLayers);
    driver.exec("COMMIT");
  } finally {
    if (driver.isInTransaction()) driver.exec("ROLLBACK");
  }
}
