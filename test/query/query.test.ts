import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openDriver } from "../../src/hosts/node/sqlite.ts";
import { openMachine } from "../../src/index.ts";
import { failureOf, start, testBody, turns } from "../machine/harness.ts";

const COUNT = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

function makeDatabase(path, sql) {
  const driver = openDriver(path);
  driver.exec(sql);
  driver.close();
}

test("values go in and come out exactly", async () => {
  const machine = await testBody().open();
  const values = [2n ** 63n - 1n, -(2n ** 63n), 2 ** 53 - 1, 0.5, "é😀", Uint8Array.of(0, 255), null];
  for (const value of values) expect(await machine.query("SELECT ? AS value", [value])).toEqual([{ value }]);
  expect(await machine.query("SELECT ? / 2 AS half, ? AS yes, ? ->> 'a' AS a", [7, true, { a: 1 }])).toEqual([
    { half: 3, yes: 1, a: 1 },
  ]);
  const [row] = await machine.query(`SELECT :a AS id, $b AS id, ';?' AS "__proto__"; -- :c`, { a: 1, $b: 2 });
  expect(Object.entries(row)).toEqual([
    ["id", 1],
    ["id:1", 2],
    ["__proto__", ";?"],
  ]);
});

test("only reading and deterministic functions are allowed", async () => {
  const body = testBody();
  const machine = await body.open();
  await machine.install("return 1");
  const other = join(body.folder, "other.db");
  for (const sql of [
    "DELETE FROM programs",
    "WITH x AS (SELECT 1) DELETE FROM programs RETURNING key",
    "WITH x AS (SELECT 1) UPDATE programs SET name = 'x'",
    "WITH x AS (SELECT 1) INSERT INTO counters VALUES ('x', 1)",
    "CREATE TEMP TABLE x (y)",
    "DROP VIEW live_tuples",
    "PRAGMA user_version",
    "EXPLAIN PRAGMA case_sensitive_like = 1",
    "SELECT * FROM pragma_database_list",
    `ATTACH '${other}' AS other`,
    `VACUUM INTO '${other}'`,
    "BEGIN",
    "SELECT 1; SELECT 2",
    "SELECT random()",
    "SELECT current_timestamp",
  ]) {
    expect(await failureOf(machine.query(sql)), sql).toMatchObject({ code: "QUERY_DENIED" });
  }
  // SQLite WASM is built without it.
  expect((await failureOf(machine.query("SELECT load_extension('x')"))).message).toMatch(
    /deterministic|no such function/,
  );
  const allowed = "SELECT upper(name) AS name, rank() OVER () AS rank, unixepoch('1970-01-02') AS day FROM programs";
  expect(await machine.query(allowed)).toEqual([{ name: "MAIN", rank: 1, day: 86_400 }]);
});

test("a mistaken query is told what is wrong", async () => {
  const machine = await testBody().open();
  for (const [sql, parameters, message] of [
    [" -- nothing", [], "is empty"],
    [7, [], "must be SQL text"],
    ["SELECT * FROM nowhere", [], "no such table: nowhere"],
    ["SELECT ?, ?", [1], "has 2 ? parameters, but the list of values has 1"],
    ["SELECT :a, :b", { a: 1 }, ":b was given no value"],
    ["SELECT :a", { a: 1, b: 2 }, "'b'"],
    ["SELECT ?", "x", "must be a list"],
    ["SELECT ?", ["a\0b"], "NUL"],
  ]) {
    const error = await failureOf(machine.query(sql, parameters));
    expect(error).toMatchObject({ code: "INVALID_QUERY", message: expect.stringContaining(message) });
  }
});

test("a result past its limits is an error, and holds no snapshot afterwards", async () => {
  const body = testBody();
  const machine = await body.open({ limits: { queryRows: 3, queryBytes: 1000 } });
  expect(await machine.query(`${COUNT} SELECT i FROM n LIMIT 3`)).toHaveLength(3);
  await machine.install("return 1");
  for (const sql of [`${COUNT} SELECT i FROM n CROSS JOIN programs`, "SELECT zeroblob(1001) FROM programs"]) {
    expect(await failureOf(machine.query(sql))).toMatchObject({ code: "QUERY_TOO_LARGE" });
  }
  await machine.install("return 2");
  expect(body.query("PRAGMA wal_checkpoint(TRUNCATE)")).toMatchObject([{ busy: 0 }]);
  expect(await machine.query("SELECT count(*) AS count FROM programs")).toEqual([{ count: 2 }]);
});

test.each(["a file", "memory"])("an endless query on %s holds up nothing, and is stopped", async (kind) => {
  const body = testBody();
  const machine = await (kind === "memory" ? openMachine({ path: ":memory:" }) : body.open());
  onTestFinished(() => machine.close());
  await body.open();
  const endless = `${COUNT} SELECT count(*) FROM sqlite_schema CROSS JOIN n`;
  const controller = new AbortController();
  const aborted = failureOf(machine.query(endless, [], { timeout: "1h", signal: controller.signal }));
  const closed = failureOf(machine.query(endless, [], { timeout: "1h" }));

  expect(await failureOf(machine.query(endless, [], { timeout: 50 }))).toMatchObject({ code: "QUERY_TIMEOUT" });
  for (const count of [1, 2]) {
    expect(await (await start(machine, "cursors.checkpoint() return 7")).result()).toBe(7);
    expect(await machine.query("SELECT count(*) AS count FROM continuations")).toEqual([{ count }]);
  }
  controller.abort(new Error("enough"));
  expect(await aborted).toMatchObject({ message: "enough" });
  await machine.close();
  expect(await closed).toMatchObject({ code: "MACHINE_CLOSED" });
  expect(await failureOf(machine.query("SELECT 1"))).toMatchObject({ code: "MACHINE_CLOSED" });
  expect(body.query("PRAGMA wal_checkpoint(TRUNCATE)")).toMatchObject([{ busy: 0 }]);
});

test("a query that eats memory is stopped", async () => {
  const machine = await testBody().open({ limits: { queryMemoryBytes: 32 * 2 ** 20, queryMs: 30_000 } });
  const sorting = machine.query(`${COUNT} SELECT hex(zeroblob(10000)) || i FROM n ORDER BY 1`);
  expect(await failureOf(sorting)).toMatchObject({ code: "QUERY_OUT_OF_MEMORY" });
  const numbers = Array.from({ length: 50 }, (_, n) => ({ n }));
  expect((await Promise.all(numbers.map((row) => machine.query("SELECT :n AS n", row)))).flat()).toEqual(numbers);
});

test("an attached database can be read by the application, and by nobody else", async () => {
  const body = testBody();
  const path = join(body.folder, "it's a crm?.db");
  makeDatabase(
    path,
    `CREATE TABLE people (name); INSERT INTO people VALUES ('ada');
    CREATE VIRTUAL TABLE notes USING fts5 (text); INSERT INTO notes VALUES ('likes engines')`,
  );
  const before = readFileSync(path);
  const machine = await body.open({ grants: ["sql"] });
  for (const schema of ["main", "TEMP", "a b", 'x"; --', "", "1a", 7]) {
    expect(await failureOf(machine.attachLocal(path, schema))).toMatchObject({ code: "INVALID_ARGUMENT" });
  }
  writeFileSync(join(body.folder, "text.db"), "not a database, though long enough to be taken for one");
  for (const name of ["missing.db", "text.db"]) {
    const error = await failureOf(machine.attachLocal(join(body.folder, name), "crm"));
    expect(error).toMatchObject({ code: "ATTACH_FAILED", message: expect.stringContaining(name) });
  }
  await machine.attachLocal(path, "crm");
  await machine.attachLocal(path, "crm");
  expect((await failureOf(machine.attachLocal(body.path, "CRM"))).message).toContain("is taken");

  const brief = join(body.folder, "brief.db");
  makeDatabase(brief, "CREATE TABLE things (name)");
  await machine.attachLocal(brief, "brief");
  rmSync(brief);
  expect((await failureOf(machine.query("SELECT * FROM brief.things"))).code).toBe("ATTACH_FAILED");

  expect(await machine.query("SELECT name FROM crm.people")).toEqual([{ name: "ada" }]);
  expect(await machine.query("SELECT * FROM crm.notes WHERE notes MATCH 'engines'")).toHaveLength(1);
  const writing = machine.query("WITH x AS (SELECT 1) DELETE FROM crm.people");
  expect(await failureOf(writing)).toMatchObject({ code: "QUERY_DENIED" });
  const spy = await start(machine, 'return cursors.effect("sql", "SELECT * FROM crm.people")');
  expect((await failureOf(spy.result())).message).toContain("no such table");
  expect(readFileSync(path)).toEqual(before);
});

test("continuation_locals has a row for each variable of each waiting program", async () => {
  const machine = await testBody().open();
  const source = `local big, order, isPaid = math.maxinteger, { id = ... }, true
    local function nap(why) cursors.sleep("1d") end
    nap("tired")`;
  await start(machine, source, 7, { id: "waiting" });
  await (await start(machine, "local gone = 1 cursors.checkpoint()")).result();
  expect(await machine.query("SELECT id, frame, line, name, type, value FROM continuation_locals")).toEqual(
    [
      { frame: 0, line: 2, name: "why", type: "string", value: "tired" },
      { frame: 1, line: 3, name: "big", type: "number", value: 2n ** 63n - 1n },
      { frame: 1, line: 3, name: "order", type: "table", value: '{"id":7}' },
      { frame: 1, line: 3, name: "isPaid", type: "boolean", value: 1 },
      { frame: 1, line: 3, name: "nap", type: "function", value: "<function>" },
    ].map((row) => ({ id: "waiting", ...row })),
  );
});

test("continuation_locals decodes only the states that are asked for, and survives a damaged one", async () => {
  const body = testBody();
  const machine = await body.open();
  for (const id of ["sound", "damaged"]) await start(machine, 'local x = 1 cursors.sleep("1d")', null, { id });
  await turns();
  body.query("UPDATE checkpoints SET state = x'ff' WHERE key = (SELECT head FROM continuations WHERE id = 'damaged')");
  expect(await machine.query("SELECT id, type FROM continuation_locals ORDER BY id")).toEqual([
    { id: "damaged", type: "unreadable" },
    { id: "sound", type: "number" },
  ]);
  const [outermost] = await machine.query("EXPLAIN QUERY PLAN SELECT * FROM continuation_locals WHERE id = 'sound'");
  expect(outermost.detail).toMatch(/^SEARCH c .*\(id=\?\)|VIRTUAL TABLE INDEX (0x)?1:/);
});

test("programs' endless queries leave a process for the application", async () => {
  const machine = await testBody().open({ grants: ["sql"], limits: { queryMs: 600_000 } });
  const endless = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
  const program = await machine.install(`cursors.effect("sql", "${endless}")`);
  for (let count = 0; count < 6; count++) await machine.spawn(program);
  await machine.tick();
  expect(await machine.query("SELECT count(*) AS running FROM effects WHERE status = 'leased'")).toEqual([
    { running: 6 },
  ]);
});
