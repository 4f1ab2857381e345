import { explainFault } from "../../store/storage-error.ts";
import { CursorsError, messageOf } from "../../values/errors.ts";
import { openDriver, type WasmDriver } from "./driver.ts";
import type { Place } from "./options.ts";
import type { Sqlite } from "./sqlite.ts";

const FOLDER = "cursor-machine";
/** The database, its log, the journal of its first transaction, and one to spare. */
const POOL_FILES = 4;
/** A Worker that has ended lets go of its Web Locks a moment before it lets go of its files. */
const HELD_PATIENCE_MS = 30_000;
const HELD_RETRY_MS = 20;
const SQLITE_BUSY = 5;

/** The caller must be the only one to have the database open. */
export async function openStorage(sqlite: Sqlite, place: Place): Promise<WasmDriver> {
  if (place.storage === "memory") return openDriver(sqlite, ":memory:");
  const giveUpAt = performance.now() + HELD_PATIENCE_MS;
  for (;;) {
    try {
      return await openFile(sqlite, place);
    } catch (thrown) {
      if (!isHeld(thrown) || performance.now() >= giveUpAt) throw explain(thrown, place);
    }
    await new Promise((resolve) => setTimeout(resolve, HELD_RETRY_MS));
  }
}

async function openFile(sqlite: Sqlite, { path, storage }: Place): Promise<WasmDriver> {
  // SQLite reads a name as a URL, so all that could mean something there is spelt out.
  const name = path.replace(/^\.|[^A-Za-z\d.]/g, (character) => `_${character.charCodeAt(0).toString(16)}_`);
  const location = `/${FOLDER}/${storage}/${name}`;
  const driver =
    storage === "opfs"
      ? openDriver(sqlite, location, requireOpfs(sqlite))
      : openDriver(sqlite, "/body.db", await installPool(sqlite, location));
  try {
    // These file systems have no shared memory, so without this WAL mode is silently refused.
    driver.exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA schema_version");
    return driver;
  } catch (thrown) {
    driver.close();
    throw thrown;
  }
}

function requireOpfs({ capi }: Sqlite): string {
  if (capi.sqlite3_vfs_find("opfs")) return "opfs";
  const headers = "Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp";
  throw new Error(crossOriginIsolated ? "its Worker did not start" : `the page must be served with ${headers}`);
}

/** Each database has a pool to itself, since a pool has one owner at a time. */
async function installPool(sqlite: Sqlite, directory: string): Promise<string> {
  // Without `preserveOnInitFailure`, a pool that fails to open is deleted.
  const options = { preserveOnInitFailure: true, forceReinitIfPreviouslyFailed: true };
  const pool = await sqlite.installOpfsSAHPoolVfs({ ...options, name: directory, directory, initialCapacity: 1 });
  // A first opening that was cut short may have left too few.
  await pool.reserveMinimumCapacity(POOL_FILES);
  return directory;
}

function isHeld(thrown: unknown): boolean {
  const { name, errcode } = thrown as { name?: string; errcode?: number };
  return name === "NoModificationAllowedError" || errcode === SQLITE_BUSY;
}

function explain(thrown: unknown, { path, storage }: Place): unknown {
  const error = explainFault(thrown, path);
  if (error instanceof CursorsError) return error;
  if ((thrown as Error).name === "QuotaExceededError") {
    return new CursorsError("STORAGE_FULL", `${path}: storage is full, so it could not be opened; nothing is lost`);
  }
  const problem = `${path} could not be opened in the storage "${storage}": ${messageOf(thrown)}`;
  return new CursorsError("STORAGE_UNAVAILABLE", problem, { cause: thrown });
}
