// The authorizer and the rows of continuation_locals are tested with Node's own tests, in suites.test.ts.

import { expect, test } from "vitest";
import { openTab } from "./harness.ts";

test("tuple_matches is a table that takes a pattern, and needs a grant like any other", async () => {
  const page = await openTab();
  const seen = await page.evaluate(async () => {
    globalThis.machine = await openMachine({ path: "app", grants: ["sql:live_mail"] });
    await machine.space.out(["order", 1, { city: "Oslo" }]);
    await machine.space.assert(["order", 2, { city: "Lima" }], { publisher: "ada" });
    await machine.space.out(["paid", 2]);
    await machine.space.out(["paid", 1], { scope: "other" });
    const unpaid = `SELECT o.captures ->> 'city' AS city, o.sort FROM tuple_matches(?) o
      WHERE NOT EXISTS (SELECT 1 FROM tuple_matches(json_array('paid', o.captures ->> 'id'), ?))`;
    const orders = ["order", "?id", { city: "?city" }];
    const ask = async () =>
      (
        await start(
          'local ok, rows = pcall(cursors.effect, "sql", ...) return ok and #rows or rows.message',
          `SELECT * FROM tuple_matches('"?"')`,
        )
      ).result();
    return [
      await machine.query(unpaid, [orders, "local"]),
      await machine.query(unpaid, [orders, "other"]),
      (await failureOf(machine.query("SELECT * FROM tuple_matches"))).message,
      (await failureOf(machine.query("SELECT * FROM tuple_matches('[]')"))).message,
      (await failureOf(machine.query("WITH x AS (SELECT 1) DELETE FROM tuple_matches"))).code,
      await ask(),
      await machine.grant("sql:tuple_matches").then(ask),
    ];
  });
  expect(seen).toEqual([
    [{ city: "Oslo", sort: "tuple" }],
    [{ city: "Lima", sort: "assertion" }],
    expect.stringContaining("needs a pattern"),
    expect.stringContaining("not empty"),
    expect.stringMatching(/QUERY_DENIED|INVALID_QUERY/),
    expect.stringContaining("sql:tuple_matches is not granted"),
    3,
  ]);
});

test("continuation_locals is a virtual table that is searched by id and by program", async () => {
  const page = await openTab();
  const seen = await page.evaluate(async () => {
    globalThis.machine = await openMachine({ path: "app" });
    for (const [name, id] of [
      ["a", "1"],
      ["b", "2"],
      ["b", "X"],
    ]) {
      await untilStatus(
        await machine.spawn(await machine.install('local x = 1 cursors.sleep("1d")', { name }), null, { id }),
        "sleeping",
      );
    }
    const answers = [];
    for (const condition of ["id = 'X'", "id = 2", "id = 'x' COLLATE NOCASE", "program = 'b'", "id IN ('1', 'X')"]) {
      const sql = `SELECT group_concat(id) AS ids FROM continuation_locals WHERE ${condition}`;
      const [[{ ids }], [{ detail }]] = [await machine.query(sql), await machine.query(`EXPLAIN QUERY PLAN ${sql}`)];
      answers.push(`${ids} ${detail.match(/VIRTUAL TABLE INDEX (?:0x)?(\d)/)[1]}`);
    }
    return answers;
  });
  expect(seen).toEqual(["X 1", "2 1", "X 0", "2,X 2", "1,X 1"]);
});

test("a query is stopped at its limits of time and memory, and the machine goes on", async () => {
  const page = await openTab();
  const seen = await page.evaluate(async () => {
    globalThis.machine = await openMachine({ path: "app", limits: { queryMemoryBytes: 2 ** 25, queryMs: 30_000 } });
    const count = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
    const errors = [
      await failureOf(machine.query(`${count} SELECT count(*) FROM n`, [], { timeout: 50 })),
      await failureOf(machine.query(`${count} SELECT hex(zeroblob(10000)) || i FROM n ORDER BY 1`)),
      await failureOf(machine.attachLocal("other.db", "other")),
    ];
    return [...errors.map(({ code }) => code), await (await start("cursors.checkpoint() return 7")).result()];
  });
  expect(seen).toEqual(["QUERY_TIMEOUT", "QUERY_OUT_OF_MEMORY", "ATTACH_FAILED", 7]);
});
