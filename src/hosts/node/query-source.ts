import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { quoteText } from "../../query/sql-text.ts";
import type { Driver } from "../../store/driver.ts";
import { explainFault } from "../../store/storage-error.ts";

/** A file for a query process to read. */
export interface QueryFile {
  path: string;
  /** Set on a copy: which state of the database it holds. */
  version?: string;
}

/** Gives a file that holds every commit so far: `open`, which a process has open already, if that will do. */
export type QuerySource = (open: QueryFile | undefined) => QueryFile;

const SELECT_VERSION = "SELECT total_changes() || ' ' || schema_version AS version FROM pragma_schema_version";

export function fileSource(path: string): QuerySource {
  return () => ({ path });
}

/** No other process can reach a database in memory, and no query on this thread could be stopped, so it is copied. */
export function memorySource(driver: Driver): QuerySource {
  return (open) => {
    const { version } = driver.prepare(SELECT_VERSION).get() as { version: string };
    if (open?.version === version) return open;
    const copy = { path: join(mkdtempSync(join(tmpdir(), "cursors-query-")), "copy.db"), version };
    try {
      driver.exec(`VACUUM INTO ${quoteText(copy.path)}`);
    } catch (thrown) {
      removeIfCopy(copy);
      throw explainFault(thrown, copy.path);
    }
    return copy;
  };
}

export function removeIfCopy(file: QueryFile | undefined): void {
  if (file?.version !== undefined) rmSync(dirname(file.path), { recursive: true, force: true });
}
