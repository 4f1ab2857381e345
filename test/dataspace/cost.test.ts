// Cost is counted in statements, and each statement is shown not to scan.

import { expect, test } from "vitest";
import { any, capture } from "../../src/index.ts";
import { intercept, testBody, turns } from "../machine/harness.ts";
import { begin, listen, run, tuplesOf } from "./harness.ts";

const DATASPACE =
  /\b(cursor_tuples|cursor_interests|tuple_terms|assertion_holds|observed_changes|indexed_shapes|bodies)\b/;

async function openCounted() {
  const body = testBody();
  const statements = [];
  const driver = intercept(
    (sql, parameters) => parameters && DATASPACE.test(sql) && statements.push([sql, parameters]),
  );
  const machine = await body.openWith({ driver }, { durability: "relaxed" });
  async function costOf(work) {
    await turns(60);
    statements.length = 0;
    await work();
    return statements.length;
  }
  return { body, machine, statements, costOf };
}

/** Only the third and fifth parts are rare, and the last two single a tuple out only together. */
const tupleOf = (n, side) => [
  "job",
  "eu",
  n,
  "due",
  { owner: `user-${n}` },
  n % side,
  (Math.floor(n / side) + n) % side,
];
const PATTERNS = [
  ([, , n]) => ["job", "eu", n, "due", any, any, any],
  ([, , , , owner]) => ["job", any, any, any, owner, any, any],
  ([, , , , , x, y]) => ["job", "eu", any, any, any, x, y],
];

async function costsAmong(side, measure) {
  const counted = await openCounted();
  const tuples = Array.from({ length: side * side }, (_, n) => tupleOf(n, side));
  return measure(counted, tuples);
}

test("finding a tuple costs the same among 4,900 as among 100, wherever the constants stand", async () => {
  async function measure({ machine, costOf }, tuples) {
    await Promise.all(tuples.map((tuple) => machine.space.out(tuple)));
    const costs = [];
    for (const patternOf of PATTERNS) {
      const [first, last] = tuples.splice(-2);
      // The first search is the one that finds a shape costly.
      expect(await tuplesOf(machine, patternOf(first))).toEqual([first]);
      costs.push(await costOf(async () => expect((await machine.space.take(patternOf(last))).tuple).toEqual(last)));
    }
    return costs;
  }
  const [few, many] = [await costsAmong(10, measure), await costsAmong(70, measure)];
  for (const [index, cost] of many.entries()) expect(cost).toBeLessThanOrEqual(few[index] + 2);
});

test("finding a waiter costs the same among 2,500 as among 100", async () => {
  async function measure({ machine, costOf }, tuples) {
    const takes = tuples.map((tuple, n) => machine.space.take(PATTERNS[n % 3](tuple)));
    await machine.space.out(tuples[0]);
    return costOf(async () =>
      expect((await Promise.all([machine.space.out(tuples[98]), takes[98]]))[1].tuple).toEqual(tuples[98]),
    );
  }
  expect(await costsAmong(50, measure)).toBe(await costsAmong(10, measure));
});

test("waiters whose map keys come from data do not slow one another", async () => {
  async function measure({ body, machine, costOf }, tuples) {
    const takes = tuples.map((_, n) => machine.space.take(["status", { all: any, [`user-${n}`]: "done" }]));
    await turns();
    const visitor = await body.open({ mode: "inspect" });
    const finish = (n) => ["status", { all: 1, [`user-${n}`]: "done" }];
    await visitor.space.out(finish(97));
    // Another process has written, so whatever is remembered of shapes must be read again.
    const cost = await costOf(async () => {
      body.query("UPDATE bodies SET renewed_at = renewed_at + 1");
      await machine.space.out(finish(98));
    });
    expect([(await takes[97]).tuple, (await takes[98]).tuple]).toEqual([finish(97), finish(98)]);
    return cost;
  }
  expect(await costsAmong(40, measure)).toBeLessThanOrEqual((await costsAmong(10, measure)) + 5);
});

test("a shape's own index stays true while it is filled, in any process", async () => {
  const { body, machine } = await openCounted();
  const visitor = await body.open({ mode: "inspect" });
  const twice = ["pair", capture("x"), capture("x")];
  await Promise.all(Array.from({ length: 9000 }, (_, n) => machine.space.out(["pair", n, n % 3000 === 20 ? n : -1])));
  expect(await tuplesOf(machine, twice)).toHaveLength(3);
  expect(body.query("SELECT filled_from > 0 AS isFilling FROM indexed_shapes")).toEqual([{ isFilling: 1 }]);
  await Promise.all([visitor.space.out(["pair", "new", "new"]), visitor.space.take(["pair", 6020, any])]);
  await turns();
  expect(body.query("SELECT filled_from > 0 AS isFilling FROM indexed_shapes")).toEqual([{ isFilling: 0 }]);
  expect((await tuplesOf(machine, twice)).map(([, x]) => x)).toEqual([20, 3020, "new"]);
});

test("a program that does not use the dataspace pays one probe, when it ends", async () => {
  const { machine, costOf } = await openCounted();
  expect(await costOf(() => run(machine, "for n = 1, 100 do cursors.checkpoint() end"))).toBe(1);
});

test("no statement scans a table that grows with use", async () => {
  const { body, machine, statements } = await openCounted();
  listen(machine.space, any, { timeout: 5 });
  void machine.space.take(["never"], { timeout: 5 });
  await machine.space.assert(["leased"], { leaseUntil: body.clock.now() + 5 });
  const handle = await begin(
    machine,
    `for n = 1, 40 do cursors.out({ n, n + 1 }, { ttl = 5, id = "a" }) end
     cursors.query{ C"x", C"x" }
     cursors.facet(function() cursors.retract(cursors.replace(cursors.assert{ 1 }, { 2 })) cursors.assert{ 1 } cursors.assert{ 1 } end)
     cursors.assert{ 1 }
     for _ in cursors.observe({ 1 }, { timeout = 0 }) do end
     cursors.mailbox("box"):send(1) cursors.mailbox("box"):receive()
     cursors.exchange("box", 1)`,
  );
  await body.advance(5);
  await Promise.all([handle.inspect(), handle.history(), handle.cancel()]);
  await turns();
  const seen = new Map(statements);
  expect(seen.size).toBeGreaterThan(40);
  const scans = [...seen].flatMap(([sql, parameters]) =>
    body
      .query(`EXPLAIN QUERY PLAN ${sql}`, ...parameters)
      .filter(({ detail }) => /^SCAN (?!CONSTANT|indexed_shapes|shared_scopes|\(subquery)|AUTOMATIC/.test(detail))
      .map(({ detail }) => `${detail}: ${sql}`),
  );
  expect(scans).toEqual([]);
});
