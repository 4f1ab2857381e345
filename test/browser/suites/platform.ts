// Stands in for Node's host and its files. A path names a database in the storage under test, and all who open it
// share its connection, as tabs do.

import { defer } from "../../../src/hosts/browser/defer.ts";
import { openDriver as openWasm } from "../../../src/hosts/browser/driver.ts";
import { SharedDatabase } from "../../../src/hosts/browser/host.ts";
import { loadSqlite } from "../../../src/hosts/browser/sqlite.ts";
import { openStorage } from "../../../src/hosts/browser/storage.ts";
import { exportDatabase, importDatabase } from "../../../src/hosts/browser/transfer.ts";
import { startMachine } from "../../../src/machine/machine.ts";
import { readSettings } from "../../../src/machine/settings.ts";

/** Tests open files without waiting, so these many are opened before each. */
const SPARE_DATABASES = 3;

const storage = new URL(location.href).searchParams.get("storage");
const sqlite = await loadSqlite(storage);
const spares = [];
const databases = new Map();
const present = new Set();

globalThis.setImmediate = defer;
globalThis.process = { env: {} };

export async function prepareDatabases() {
  for (const { driver } of databases.values()) driver.close();
  databases.clear();
  while (spares.length < SPARE_DATABASES)
    spares.push(await openStorage(sqlite, { storage, path: crypto.randomUUID() }));
}

function databaseAt(path) {
  if (!databases.has(path)) {
    const driver = spares.pop();
    databases.set(path, { driver, shared: new SharedDatabase(driver) });
  }
  return databases.get(path);
}

export const openDriver = (path) =>
  path === ":memory:" ? openWasm(sqlite, path) : databaseAt(path).shared.lendDriver();

export function createFileHost(path) {
  const host = databaseAt(path).shared.createHost((token) => (present.has(token) ? "alive" : "gone"));
  const { close } = host;
  let own = "";
  return Object.assign(host, {
    provePresence(token) {
      own = token;
      present.add(token);
    },
    close() {
      present.delete(own);
      close();
    },
  });
}

export async function openMachine(options) {
  const settings = readSettings(options);
  const path = settings.path === ":memory:" ? crypto.randomUUID() : settings.path;
  return startMachine(settings, openDriver(path), () => createFileHost(path));
}

export const memoryHost = new SharedDatabase(openWasm(sqlite, ":memory:")).createHost(() => "unknown");
export const folderWith = () => crypto.randomUUID();
export const join = (...parts) => parts.join("/");
export const existsSync = (path) => databases.has(path);
export const readFileSync = (path) => exportDatabase(databaseAt(path).driver);
export const copyFileSync = (from, to) => importDatabase(databaseAt(to).driver, to, readFileSync(from));
export const readdirSync = (folder) =>
  [...databases.keys()].filter((path) => path.startsWith(folder)).map((path) => path.slice(folder.length + 1));

function needsNode() {
  throw new Error("this test needs Node");
}

export { needsNode as rmSync, needsNode as writeFileSync };
