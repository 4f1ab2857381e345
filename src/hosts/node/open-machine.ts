import { existsSync, mkdirSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { startMachine } from "../../machine/machine.ts";
import { readSettings, type Settings } from "../../machine/settings.ts";
import type { Machine, MachineOptions } from "../../machine/types.ts";
import { BUSY_PATIENCE_MS } from "../../scheduler/pump.ts";
import type { Driver } from "../../store/driver.ts";
import { identify, notOurDatabase } from "../../store/format.ts";
import { retryWhileBusy } from "../../store/retry-busy.ts";
import { explainFault } from "../../store/storage-error.ts";
import { CursorsError, messageOf } from "../../values/errors.ts";
import { createFileHost, createMemoryHost } from "./host.ts";
import { openDriver } from "./sqlite.ts";

/** SQLite's smallest page. It would take a shorter file for an empty database, and write over it. */
const SMALLEST_DATABASE_BYTES = 512;

/** Opens a body, making it if need be, and starts resuming its continuations. */
export async function openMachine(options: MachineOptions): Promise<Machine> {
  const settings = readSettings(options);
  if (settings.path === ":memory:") {
    const driver = openDriver(":memory:");
    return startMachine(settings, driver, () => createMemoryHost(driver));
  }
  // An absolute path is never read as a URI, and outlasts a change of directory.
  const file = resolve(settings.path);
  return startMachine(settings, await openFile(file, settings), () => createFileHost(file));
}

/** Copies a body's file as of one moment, while any process goes on working in it. */
export async function backup(path: string, to: string): Promise<{ bytes: number }> {
  const settings = readSettings({ path, mode: "inspect" });
  const driver = await openFile(resolve(path), settings);
  try {
    await retryWhileBusy(BUSY_PATIENCE_MS, () => identify(driver, path));
    return await (await import("./backup.ts")).writeBackup(path, to);
  } catch (thrown) {
    throw explainFault(thrown, path);
  } finally {
    driver.close();
  }
}

async function openFile(file: string, { path, mode }: Settings): Promise<Driver> {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (stats !== undefined && (!stats.isFile() || (stats.size > 0 && stats.size < SMALLEST_DATABASE_BYTES))) {
      throw notOurDatabase(path);
    }
    if (mode === "inspect" && !stats?.size)
      throw new CursorsError("DATABASE_NOT_FOUND", `there is no database at ${path}`);
    if (stats === undefined) mkdirSync(dirname(file), { recursive: true });
    // On closing, a connection that can write folds a leftover log into the file, whoever's it is.
    else if (existsSync(`${file}-wal`)) await retryWhileBusy(BUSY_PATIENCE_MS, () => identifyReadOnly(file, path));
    return openDriver(file);
  } catch (thrown) {
    const error = explainFault(thrown, path);
    if (error instanceof CursorsError) throw error;
    throw new CursorsError("STORAGE_FAILED", `${path} could not be opened: ${messageOf(thrown)}`, { cause: thrown });
  }
}

function identifyReadOnly(file: string, path: string): void {
  const driver = openDriver(file, { readOnly: true });
  try {
    identify(driver, path);
  } finally {
    driver.close();
  }
}
