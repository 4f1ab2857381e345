import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openMachine as openOnNode } from "../../src/index.ts";
import { start as startOnNode } from "../machine/harness.ts";
import { folderWith } from "../support/folder.ts";
import { openBrowser, openTab, STORAGES } from "./harness.ts";

const failure = (code, message) => ({ code, message: expect.stringContaining(message) });

test("the default storage needs no headers, uses a log, asks to persist, and keeps paths apart", async () => {
  const page = await openTab({ headers: () => ({}) });
  const paths = ["app", "App", "../app", "app?x", "_2f_", "/", "日本"];
  const first = await page.evaluate(async (paths) => {
    let asked = 0;
    navigator.storage.persist = async () => ++asked;
    for (const path of paths) {
      globalThis.machine = await openMachine({ path });
      await machine.space.out([path]);
    }
    const refusal = await failureOf(openMachine({ path: "app", storage: "opfs" }));
    return { asked, journal: (await machine.exportDatabase())[18], refusal };
  }, paths);
  expect(first).toEqual({
    asked: 8,
    journal: 2,
    refusal: failure("STORAGE_UNAVAILABLE", "Cross-Origin-Opener-Policy"),
  });
  await page.reload();
  const read = async (path) => (await (await openMachine({ path })).space.query(any)).map(({ tuple }) => tuple[0]);
  for (const path of paths) expect(await page.evaluate(read, path)).toEqual([path]);
});

test("a wrong opening is refused with its cause, and leaves no lock behind", async () => {
  const page = await openTab();
  const seen = await page.evaluate(async () => {
    const errors = [];
    for (const options of [
      { storage: "indexeddb" },
      { path: ":memory:", storage: "opfs" },
      { path: "" },
      { clock: Date.now },
      { effects: { a: 1 } },
      { mode: "inspect" },
      { importFrom: "text" },
      { importFrom: new TextEncoder().encode("notes\n".repeat(500)) },
      { importFrom: new Uint8Array(1) },
      { workers: 2 },
    ]) {
      errors.push(await failureOf(openMachine({ path: "app", ...options })));
    }
    const machine = await openMachine({ path: "app" });
    errors.push(await failureOf(openMachine({ path: "app", importFrom: await machine.exportDatabase() })));
    await machine.close();
    for (const { name } of (await navigator.locks.query()).held) await navigator.locks.request(name, () => {});
    return errors;
  });
  expect(seen).toEqual([
    failure("INVALID_ARGUMENT", "storage must be one of"),
    failure("INVALID_ARGUMENT", "cannot be in the storage"),
    failure("INVALID_ARGUMENT", "path must"),
    failure("INVALID_ARGUMENT", "clock cannot"),
    failure("INVALID_ARGUMENT", "must be a function"),
    failure("DATABASE_NOT_FOUND", "no database at app"),
    failure("INVALID_ARGUMENT", "importFrom must"),
    failure("NOT_A_DATABASE", "not a Cursor Machine database"),
    failure("NOT_A_DATABASE", "not a Cursor Machine database"),
    failure("THREAD_FAILED", "no threads"),
    failure("DATABASE_EXISTS", "left unchanged"),
  ]);
});

test.each(["opfs-sahpool", "opfs"])("a full quota on %s is a clear error, and loses nothing", async (storage) => {
  const page = await openTab();
  async function open(storage) {
    globalThis.machine = await openMachine({ path: "app", storage });
  }
  const session = await page.context().newCDPSession(page);
  const origin = new URL(page.url()).origin;
  await session.send("Storage.overrideQuotaForOrigin", { origin, quotaSize: 10_000_000 });
  await page.evaluate(open, storage);
  const { stored, error } = await page.evaluate(async () => {
    await start('return cursors.take{ "go" }.tuple', null, { id: "waiting" });
    for (let stored = 0; stored < 1000; stored++) {
      const error = await failureOf(machine.space.out(["item", stored, "x".repeat(50_000)]));
      if (error.code) return { stored, error };
    }
  });
  expect(error).toEqual(failure("STORAGE_FULL", "storage is full"));
  expect(stored).toBeGreaterThan(0);
  await session.send("Storage.overrideQuotaForOrigin", { origin });
  await page.evaluate(() => machine.space.out(["go"]));
  await page.reload();
  await page.evaluate(open, storage);
  const read = async () => [
    (await machine.space.query(["item", any, any])).length,
    await (await machine.get("waiting")).result(),
  ];
  expect(await page.evaluate(read)).toEqual([stored, ["go"]]);
});

const TRAVELLER = `local places, big = { (cursors.effect("where")) }, math.maxinteger
  for _ = 1, 2 do
    cursors.take{ "go" }
    places[#places + 1] = cursors.effect("where")
  end
  return table.concat(places, " ") .. " " .. big`;

test.each(STORAGES)("a database goes from Node to %s and back, in mid-run", async (storage) => {
  const path = join(folderWith(), "body.db");
  const effects = { where: () => "node" };
  const first = await openOnNode({ path, effects, mode: "manual" });
  await startOnNode(first, TRAVELLER, null, { id: "traveller" });
  await startOnNode(first, 'return cursors.effect("browser")', null, { id: "from node" });
  await first.runFor("10s");
  await first.close();

  const page = await openTab({ files: { "/body.db": readFileSync(path) } });
  const { result, exported } = await page.evaluate(async (storage) => {
    const importFrom = new Uint8Array(await (await fetch("/body.db")).arrayBuffer());
    const effects = { where: () => "browser", browser: () => "finished", stuck: () => new Promise(() => {}) };
    globalThis.machine = await openMachine({ path: "app", storage, importFrom, effects });
    await machine.space.out(["go"]);
    await untilStatus(await start('return cursors.effect("stuck")', null, { id: "from browser" }), "awaiting");
    for await (const { cursor } of (await machine.get("traveller")).watch()) if (cursor === 4) break;
    return {
      result: await (await machine.get("from node")).result(),
      exported: (await machine.exportDatabase()).toBase64(),
    };
  }, storage);
  expect(result).toBe("finished");

  writeFileSync(`${path}.back`, exported, "base64");
  const last = await openOnNode({ path: `${path}.back`, effects: { ...effects, stuck: () => "unstuck" } });
  await last.space.out(["go"]);
  const results = await Promise.all(["traveller", "from browser"].map(async (id) => (await last.get(id)).result()));
  await last.close();
  expect(results).toEqual(["node browser node 9223372036854775807", "unstuck"]);
});

test("runFor stops on time with work left, and leaves no claim and no log", async () => {
  const page = await openTab();
  const seen = await page.evaluate(async () => {
    globalThis.machine = await openMachine({ path: "app", mode: "manual" });
    const program = await machine.install("while true do for _ = 1, 3e6 do end cursors.checkpoint() end");
    await Promise.all(Array.from({ length: 200 }, () => machine.spawn(program)));
    const { steps, nextDueAt } = await machine.runFor("100ms");
    const { statuses } = await machine.metrics();
    // The pool's files each begin with a block that holds their name.
    let folder = await navigator.storage.getDirectory();
    for (const name of ["cursor-machine", "opfs-sahpool", "app", ".opaque"])
      folder = await folder.getDirectoryHandle(name);
    const logBytes = [];
    for await (const handle of folder.values()) {
      const file = await handle.getFile();
      if ((await file.slice(0, 12).text()) === "/body.db-wal") logBytes.push(file.size - 4096);
    }
    return { didWork: steps > 0, isDue: nextDueAt <= Date.now(), statuses, logBytes };
  });
  expect(seen).toMatchObject({ didWork: true, isDue: true, statuses: { runnable: 200, leased: 0 }, logBytes: [0] });
});

test("under a Content-Security-Policy only the Worker needs unsafe-eval, and is told if it lacks it", async () => {
  const policies = { page: "default-src 'self'", worker: "default-src 'self' 'unsafe-eval'" };
  const headers = (path) => ({
    "Content-Security-Policy": path.endsWith("/worker.js") ? policies.worker : policies.page,
  });
  const browser = await openBrowser({ headers });
  async function attempt() {
    const page = await browser.openTab();
    const outcome = await page.evaluate(async () => {
      const error = await failureOf(openMachine({ path: "app" }).then((opened) => (globalThis.machine = opened)));
      return error.code ? error : (await start("return 6 * 7")).result();
    });
    await page.close();
    return outcome;
  }
  expect(await attempt()).toBe(42);
  policies.worker = "default-src 'self' 'wasm-unsafe-eval'";
  expect(await attempt()).toEqual(failure("CSP_BLOCKED", "worker.js must allow 'unsafe-eval'"));
  policies.page = "default-src 'self'; worker-src 'none'";
  expect(await attempt()).toEqual(failure("WORKER_FAILED", "worker-src 'self'"));
});

test.each(["sqlite.js", "sqlite3.wasm"])("a site that lacks %s is told so", async (name) => {
  const page = await openTab({
    files: { [`/cursor-machine/${name}`]: (_, response) => response.writeHead(404).end() },
  });
  expect(await page.evaluate(() => failureOf(openMachine({ path: "app" })))).toEqual(failure("WORKER_FAILED", name));
});
