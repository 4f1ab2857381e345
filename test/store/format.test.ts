import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openDriver } from "../../src/hosts/node/sqlite.ts";
import { openMachine } from "../../src/index.ts";
import { initialise } from "../../src/store/format.ts";
import { hashValue, stableId } from "../../src/values/stable-id.ts";
import { failureOf, start, testBody } from "../machine/harness.ts";
import { folderWith } from "../support/folder.ts";

function execIn(path, sql) {
  const driver = openDriver(path);
  driver.exec(sql);
  driver.close();
}

/** SQLite's shared-memory index holds no data, and any reader rebuilds it. */
const contentsOf = (folder) =>
  readdirSync(folder)
    .filter((name) => !name.endsWith("-shm"))
    .map((name) => [name, hashValue(readFileSync(join(folder, name)))]);

test.each([
  ["text", "NOT_A_DATABASE", (path) => writeFileSync(path, "notes\n".repeat(500))],
  ["a single byte", "NOT_A_DATABASE", (path) => writeFileSync(path, "\n")],
  ["another application's database", "NOT_A_DATABASE", (path) => execIn(path, "CREATE TABLE programs (a)")],
  ["one in WAL mode", "NOT_A_DATABASE", (path) => execIn(path, "PRAGMA journal_mode = WAL; CREATE TABLE t (a)")],
  [
    "one with a log left by a crash",
    "NOT_A_DATABASE",
    (path) => {
      const live = join(folderWith(), "live.db");
      const driver = openDriver(live);
      driver.exec("PRAGMA journal_mode = WAL; CREATE TABLE t (a)");
      for (const suffix of ["", "-wal"]) copyFileSync(live + suffix, path + suffix);
      driver.close();
    },
  ],
  [
    "a newer release's database",
    "DATABASE_TOO_NEW",
    async (path) => {
      await (await openMachine({ path })).close();
      execIn(path, "PRAGMA user_version = 2");
    },
  ],
])("%s is refused and left unchanged", async (_what, code, make) => {
  const folder = folderWith();
  const path = join(folder, "file.db");
  await make(path);
  const before = contentsOf(folder);
  for (const mode of ["run", "inspect"]) {
    expect(await failureOf(openMachine({ path, mode }))).toMatchObject({
      code,
      message: expect.stringContaining(path),
    });
  }
  expect(contentsOf(folder)).toEqual(before);
});

test("inspecting makes no file, and running makes its folder too", async () => {
  const folder = folderWith();
  const path = join(folder, "déjà vu?", "body.db");
  expect((await failureOf(openMachine({ path, mode: "inspect" }))).code).toBe("DATABASE_NOT_FOUND");
  expect(readdirSync(folder)).toEqual([]);
  await (await openMachine({ path })).close();
  expect(readdirSync(join(folder, "déjà vu?"))).toContain("body.db");
});

test("after a close, the main file holds everything", async () => {
  const [original, copy] = [testBody(), testBody()];
  const machine = await original.open();
  await start(machine, "return 1", null, { id: "a" });
  await machine.close();
  copyFileSync(original.path, copy.path);
  expect(await (await (await copy.open()).get("a")).result()).toBe(1);
});

test("every table is strict, and impossible rows are refused", async () => {
  const body = testBody();
  const { id } = await start(await body.open(), `cursors.sleep("1h")`);
  expect(
    body.query("SELECT name FROM pragma_table_list WHERE type = 'table' AND NOT strict AND name NOT LIKE 'sqlite%'"),
  ).toEqual([]);
  expect(() => body.query("UPDATE continuations SET status = 'leased'")).toThrow("leased_has_a_worker");
  expect(() => body.query("UPDATE continuations SET wake_at = NULL")).toThrow("sleeping_has_a_timer");
  expect(body.query("SELECT id, program, status FROM cursor_machine_state")).toEqual([
    { id, program: "main", status: "sleeping" },
  ]);
});

test("cursor_stable_id gives the library's ids, and only to direct queries", () => {
  const driver = openDriver(":memory:");
  initialise(driver, ":memory:", "");
  expect(driver.prepare("SELECT cursor_stable_id('a', 1, 9007199254740993) AS id").get().id).toBe(
    stableId("a", 1, 9007199254740993n),
  );
  driver.exec("CREATE VIEW indirect AS SELECT cursor_stable_id(1)");
  expect(() => driver.prepare("SELECT * FROM indirect")).toThrow("unsafe use");
  driver.close();
});
