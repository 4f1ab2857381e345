import fc from "fast-check";
import { expect, test } from "vitest";
import { any, capture } from "../../src/index.ts";
import { printJson } from "../../src/values/json.ts";
import { failureOf, testBody } from "../machine/harness.ts";

const ORDER = ["order", capture("id"), { city: capture("city") }];

test("a projection follows every process, leases and restarts, and is indexed by each column", async () => {
  const body = testBody();
  const [first, second] = [await body.open(), await body.open()];
  await first.space.out(["order", 1, { city: "Oslo" }]);
  await first.space.project("orders", ORDER);
  await second.space.out(["order", 2, { city: "Lima", rush: true }], { ttl: "1m" });
  await second.space.out(["order", 3, { city: "Pune" }], { scope: "other" });
  await second.space.out(["order", 4, {}]);
  const ids = async (machine) => (await machine.query("SELECT id FROM orders ORDER BY id")).map((row) => row.id);
  expect(await first.query("SELECT * FROM orders WHERE id = 2")).toEqual([{ id: 2, city: "Lima" }]);
  for (const column of ["id", "city"]) {
    const [step] = await first.query(`EXPLAIN QUERY PLAN SELECT * FROM orders WHERE ${column} = 1`);
    expect(step.detail).toMatch(/^SEARCH t USING INDEX projection orders/);
  }
  await first.close();
  await second.close();

  const reader = await body.open({ mode: "inspect" });
  body.clock.advance(59_999);
  expect(await ids(reader)).toEqual([1, 2]);
  body.clock.advance(1);
  expect(await ids(reader)).toEqual([1]);
  await (await body.open()).space.take(["order", 1, any]);
  expect(await ids(reader)).toEqual([]);
});

test("a projection can be redefined and dropped, but cannot take another relation's name", async () => {
  const machine = await testBody().open();
  await machine.space.out(["order", 1, { city: "Oslo" }]);
  for (const pattern of [ORDER, ORDER, ["order", capture('the "id"'), any]]) await machine.space.project("o", pattern);
  expect(await machine.query("SELECT * FROM o")).toEqual([{ 'the "id"': 1 }]);
  for (const name of ["logs", "LIVE_TUPLES", "continuation_locals", "json_each", "a b", 'a"', "", undefined]) {
    expect(await failureOf(machine.space.project(name, ORDER)), name).toMatchObject({ code: "INVALID_ARGUMENT" });
  }
  for (const pattern of [
    ["order", any],
    [capture("a"), capture("A")],
    [...Array(300).fill(1), capture("a")],
  ]) {
    expect(await failureOf(machine.space.project("o", pattern))).toMatchObject({ code: "INVALID_PATTERN" });
  }
  expect([await machine.space.unproject("live_tuples"), await machine.space.unproject("O")]).toEqual([false, true]);
  expect((await failureOf(machine.query("SELECT * FROM o"))).message).toContain("no such table");
});

test("a projection has the rows that its pattern matches", async () => {
  const scalar = fc.constantFrom(null, true, 1, 1.5, 2n ** 60n, "1", "it's", 'é"\n', "[1]");
  const key = fc.constantFrom("a", "0", 'b".\\', "");
  const container = (item) =>
    fc.oneof(fc.array(item, { minLength: 1, maxLength: 2 }), fc.dictionary(key, item, { minKeys: 1, maxKeys: 2 }));
  const nested = (leaf) => container(fc.oneof(leaf, leaf, fc.constant([]), container(leaf)));
  const variable = fc.constantFrom(capture("x"), capture("x"), capture("y"), any);
  const toCell = (value) => {
    if (typeof value === "boolean") return Number(value);
    return typeof value === "object" && value !== null ? printJson(value) : value;
  };

  const machine = await testBody().open({ durability: "relaxed" });
  await Promise.all(fc.sample(nested(scalar), { seed: 1, numRuns: 1500 }).map((tuple) => machine.space.out(tuple)));
  const patterns = nested(fc.oneof(variable, variable, scalar)).filter((each) => /"[xy]"/.test(printJson(each)));
  let matched = 0;
  for (const pattern of fc.sample(patterns, { seed: 2, numRuns: 120 })) {
    await machine.space.project("p", pattern);
    const spell = (row) => printJson(Object.entries(row).sort());
    const expected = (await machine.space.query(pattern)).map(({ captures }) =>
      spell(Object.fromEntries(Object.entries(captures).map(([name, value]) => [name, toCell(value)]))),
    );
    expect((await machine.query("SELECT * FROM p")).map(spell).sort(), printJson(pattern)).toEqual(expected.sort());
    matched += expected.length;
  }
  expect(matched).toBeGreaterThan(1000);
});
