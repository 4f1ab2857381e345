// The program of a query process. It says "ready", then answers each message, and ends when its parent's channel does.

import { failedAnswer, QueryReader } from "../../query/reader.ts";
import type { QueryAnswer, QueryRequest } from "../../query/runner.ts";
import type { Driver } from "../../store/driver.ts";
import { type QueryFile, removeIfCopy } from "./query-source.ts";
import { startWatchdog } from "./query-watchdog.ts";
import { openDriver } from "./sqlite.ts";

export interface QueryMessage {
  file: QueryFile;
  request: QueryRequest;
}

const BUSY_TIMEOUT_MS = 2000;

const empty = openDriver(":memory:");
let open: { path: string; driver: Driver; reader: QueryReader } | undefined;

function readerOf(file: QueryFile): QueryReader {
  if (open?.path === file.path) return open.reader;
  open?.driver.close();
  open = undefined;
  const driver = openDriver(file.path, { readOnly: true, timeout: BUSY_TIMEOUT_MS });
  try {
    // A copy that is open and has no name cannot be left behind, whoever is killed. Windows has no such files.
    if (process.platform !== "win32") removeIfCopy(file);
    // Memory is watched, and the disk is not.
    driver.exec("PRAGMA temp_store = MEMORY");
    open = { path: file.path, driver, reader: new QueryReader(driver, empty) };
    return open.reader;
  } finally {
    if (open === undefined) driver.close();
  }
}

function answer({ file, request }: QueryMessage): QueryAnswer {
  try {
    return readerOf(file).answer(request);
  } catch (thrown) {
    return failedAnswer(thrown);
  }
}

const watched = await startWatchdog();
// Ctrl-C reaches the whole process group, and what it means is for the parent to say.
process.on("SIGINT", () => {});
process.on("message", (message: QueryMessage) =>
  process.send?.(watched(message.request.limits, () => answer(message))),
);
process.send?.("ready");
