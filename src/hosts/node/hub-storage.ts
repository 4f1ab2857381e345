// One SQLite file holds every scope of a hub on Node. Each scope has tables of its own, as it would in its own object.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Driver } from "../../store/driver.ts";
import { explainFault, isBusy } from "../../store/storage-error.ts";
import type { HubHost } from "../../sync/hub/host.ts";
import { CursorsError, messageOf } from "../../values/errors.ts";
import { stableId } from "../../values/stable-id.ts";
import { openDriver } from "./sqlite.ts";

/** "CURH" in ASCII. */
const APPLICATION_ID = 0x43555248;

const SELECT_HEADER =
  "SELECT application_id AS id, EXISTS (SELECT 1 FROM sqlite_schema) AS isUsed FROM pragma_application_id";
const SELECT_BYTES =
  "SELECT (page_count - freelist_count) * page_size AS bytes FROM pragma_page_count, pragma_freelist_count, pragma_page_size";

export class HubStorage {
  readonly #driver: Driver;

  constructor(path: string) {
    const file = path === ":memory:" ? path : resolve(path);
    let driver: Driver | undefined;
    try {
      if (file !== ":memory:" && !existsSync(file)) {
        mkdirSync(dirname(file), { recursive: true });
        // It may hold the hub's token.
        writeFileSync(file, "", { mode: 0o600 });
      }
      driver = openDriver(file);
      prepare(driver, path);
      this.#driver = driver;
    } catch (thrown) {
      driver?.close();
      if (isBusy(thrown)) throw new CursorsError("DATABASE_BUSY", `${path} is in use by another hub`);
      const error = explainFault(thrown, path);
      if (error instanceof CursorsError) throw error;
      throw new CursorsError("STORAGE_FAILED", `${path} could not be opened: ${messageOf(thrown)}`, { cause: thrown });
    }
  }

  /** The token that the hub made for itself, which is `fresh` the first time. */
  ownToken(fresh: string): string {
    this.#driver.prepare("INSERT INTO own_token SELECT ? WHERE NOT EXISTS (SELECT 1 FROM own_token)").run(fresh);
    return (this.#driver.prepare("SELECT token FROM own_token").get() as { token: string }).token;
  }

  forScope(scope: string): Pick<HubHost, "driver" | "transact" | "storedBytes"> {
    const driver = this.#driver;
    const rename = (sql: string): string => sql.replaceAll("hub_", `s${stableId(scope)}_`);
    const [begin, commit, selectBytes] = ["BEGIN", "COMMIT", SELECT_BYTES].map((sql) => driver.prepare(sql));
    return {
      driver: { exec: (sql) => driver.exec(rename(sql)), prepare: (sql) => driver.prepare(rename(sql)) },
      storedBytes: () => (selectBytes.get() as { bytes: number }).bytes,
      transact(work): void {
        begin.get();
        try {
          work();
          commit.get();
        } finally {
          if (driver.isInTransaction()) driver.exec("ROLLBACK");
        }
      },
    };
  }

  close(): void {
    // The driver may keep the file open, and with it the lock, until its statements are collected.
    this.#driver.exec("PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL; SELECT 1 FROM sqlite_schema");
    this.#driver.close();
  }
}

function prepare(driver: Driver, path: string): void {
  const { id, isUsed } = driver.prepare(SELECT_HEADER).all()[0] as { id: number; isUsed: number };
  if (id !== APPLICATION_ID && (id !== 0 || isUsed))
    throw new CursorsError("NOT_A_DATABASE", `${path} is not the database of a hub; it was left unchanged`);
  // A hub trusts its memory of the tables, so no second one may write to them.
  driver.exec(`
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
    PRAGMA cache_size = -16384; PRAGMA temp_store = MEMORY;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS own_token (token TEXT NOT NULL) STRICT;
    PRAGMA application_id = ${APPLICATION_ID};
    COMMIT`);
}
