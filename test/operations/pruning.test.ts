import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { any, PermanentError } from "../../src/index.ts";
import { failureOf, gate, linesOf, start, statusOf, testBody, turns } from "../machine/harness.ts";

const HOUR = 3_600_000;
const TABLES = [
  "continuations",
  "checkpoints",
  "effects",
  "receipts",
  "logs",
  "children",
  "joins",
  "forks",
  "cursor_tuples",
];
const rowsOf = (body) =>
  Object.fromEntries(TABLES.map((table) => [table, body.query(`SELECT count(*) AS count FROM ${table}`)[0].count]));

test("prune deletes finished work that is old enough, with all that it made, and gives the space back", async () => {
  const body = testBody();
  const machine = await body.open({ effects: { work: () => "x".repeat(20_000) } });
  const program = await machine.install(`print("hello") cursors.out{ "t" } cursors.take{ "t" }
    cursors.map({ 1, 2 }, function() return #cursors.effect("work") end) assert(... % 2 == 0, "odd")`);
  const run = async (number) =>
    (await machine.spawn(program, number, { id: `run-${number}` })).result().catch(() => {});
  await Promise.all(Array.from({ length: 400 }, (_, number) => run(number)));
  const stale = await machine.get("run-0");
  await body.advance(HOUR);
  await run(1000);
  const size = statSync(body.path).size;
  expect(await machine.prune({ olderThan: "30m" })).toMatchObject({ continuations: 1200, logs: 400, tuples: 400 });
  expect(rowsOf(body)).toEqual({
    continuations: 3,
    checkpoints: 10,
    effects: 2,
    receipts: 2,
    logs: 1,
    children: 2,
    joins: 2,
    forks: 1,
    cursor_tuples: 1,
  });
  expect([size > 12e6, statSync(body.path).size < 1e6]).toEqual([true, true]);
  expect((await machine.metrics()).statuses).toMatchObject({ done: 3, failed: 0, awaiting: 0 });
  for (const call of ["result", "inspect", "history", "cancel", "pause"])
    expect((await failureOf(stale[call]())).code, call).toBe("CONTINUATION_NOT_FOUND");
});

test("a key is never used again, so an old handle cannot show a new continuation", async () => {
  const body = testBody();
  const machine = await body.open();
  const first = await start(machine, `print("first")`, null, { id: "job" });
  await first.result();
  const [{ sequence }] = await first.logs();
  await machine.prune({ olderThan: 0 });
  expect(await machine.list()).toEqual([]);
  const second = await start(machine, `print("second") return 2`, null, { id: "job" });
  expect([await second.result(), (await second.logs({ after: sequence })).length]).toEqual([2, 1]);
  expect((await failureOf(first.inspect())).code).toBe("CONTINUATION_NOT_FOUND");
});

test("under retention a program that loops for ever stays bounded, and resumes from what is left", async () => {
  const body = testBody();
  const machine = await body.open({
    retention: "10m",
    effects: { work: (number) => number },
    limits: { warmBytes: 0 },
  });
  const handle = await start(
    machine,
    `
    local total, recent = 0, {}
    cursors.checkpoint("shown once")
    for round = 1, math.huge do
      print(round)
      total = total + cursors.join(cursors.split(function() cursors.out{ "t" } return cursors.effect("work", 1) end))
      cursors.take{ "t" }
      recent[round % 7] = total
      if cursors.take({ "stop" }, { timeout = "1m" }) then return { ..., total == round } end
    end`,
    "given",
  );
  const most = [];
  for (let minute = 1; minute <= 200; minute++) {
    await body.advance(60_000);
    await turns(30);
    if (minute % 50 === 0) most.push(Object.values(rowsOf(body)).reduce((sum, count) => sum + count));
  }
  expect(Math.max(...most), String(most)).toBeLessThan(300);
  expect(await handle.inspect()).toMatchObject({ args: "given", state: "shown once" });
  expect((await handle.history()).map(({ cursor }) => cursor).slice(0, 2)).toEqual([0, 1]);
  await machine.space.out(["stop"]);
  expect(await handle.result()).toEqual(["given", true]);
});

test("what a live program may still need is kept, however old", async () => {
  const body = testBody();
  const work = gate();
  const machine = await body.open({ effects: { work }, limits: { warmBytes: 0 } });
  await machine.install("return 'spawned'", { name: "other" });
  const handle = await start(
    machine,
    `
    local early = cursors.split(function() return "early" end)
    local seen = {}
    for change, match in cursors.observe({ "n", cursors.any }, { timeout = 0 }) do
      seen[#seen + 1] = change .. match.tuple[2]
      if #seen == 1 then
        local mapped = cursors.map({ 1, 2 }, function(n) return n == 1 and "quick" or cursors.effect("work") end)
        seen[#seen + 1] = table.concat(mapped, " ")
      end
    end
    local joined = { cursors.join(cursors.spawn("other"), cursors.split(function() return cursors.effect("work") end)) }
    return { cursors.join(early), seen, joined }`,
    null,
    { delay: 1 },
  );
  await machine.space.out(["n", 1]);
  await body.advance(1);
  await machine.space.out(["n", 2]);
  await machine.space.take(["n", 2]);
  await machine.space.out(["last"]);
  for (const [index, answer] of ["slow", "late"].entries()) {
    await body.advance(1000);
    await machine.prune({ olderThan: 0 });
    work.calls[index].resolve(answer);
    await turns(40);
  }
  expect(await handle.result()).toEqual(["early", ["added1", "quick slow", "added2", "removed2"], ["spawned", "late"]]);
});

test("a tuple that a paused reader has matched outlasts a prune", async () => {
  const body = testBody();
  const machine = await body.open();
  const handle = await start(machine, `return cursors.interest({ "n", cursors.any }).tuple`);
  await turns();
  await handle.pause();
  for (const tuple of [["n", 1], ["last"]]) await machine.space.out(tuple);
  await machine.space.take(["n", any]);
  await body.advance(1000);
  expect([(await machine.prune({ olderThan: 0 })).tuples, await statusOf(handle)]).toEqual([0, "paused"]);
  await handle.resume();
  expect([await handle.result(), await linesOf(handle)]).toEqual([["n", 1], []]);
});

test("search finds log lines and errors by their words, takes any text as text, and follows pruning", async () => {
  const body = testBody();
  const machine = await body.open();
  const run = async (id, source) => (await start(machine, source, null, { id })).result().catch(() => {});
  const found = async (text, options) =>
    (await machine.search(text, options)).map(({ id, source }) => `${id} ${source}`);
  await run("a", `print("the café is out of stock") for n = 1, 5000 do print("filler", n) end`);
  await body.advance(HOUR);
  expect(await found("CAFE")).toEqual(["a print"]);
  await run("b", `error({ message = "stock ran out", sku = "X-17" })`);
  expect(await found("out stock")).toEqual(["b error", "a print"]);
  expect(await found('"out of stock"')).toEqual(["a print"]);
  expect([await found("x-17 sto*"), await found("filler 4999"), await found("stock", { limit: 1 })]).toEqual([
    ["b error"],
    ["a print"],
    ["b error"],
  ]);
  expect(await found('stock" OR words:NEAR(')).toEqual([]);
  expect((await failureOf(machine.search("?!"))).message).toMatch(/no word/);
  await machine.transaction([{ exec: "CREATE TABLE notes (text TEXT)" }]);
  expect((await failureOf(machine.transaction([{ run: "DELETE FROM cursor_search_logs" }]))).code).toBe("QUERY_DENIED");
  await machine.prune({ olderThan: "30m" });
  expect([await found("stock"), body.query("SELECT count(*) AS count FROM cursor_search_logs")]).toEqual([
    ["b error"],
    [{ count: 0 }],
  ]);
});

test("a fork or a retry never goes on from the wrong side of what has been pruned", async () => {
  const body = testBody();
  const done = [];
  const work = (step) => (step === "last" ? Promise.reject(new PermanentError("no")) : void done.push(step));
  const machine = await body.open({ effects: { work } });
  const source = `cursors.effect("work", "first") cursors.checkpoint("shown")
    local text = ""
    for n = 1, 6 do text = ("x"):rep(1000 * 4 ^ n) cursors.sleep(0) end
    cursors.effect("work", "last") return #text`;
  const handle = await start(machine, source.replace('cursors.effect("work", "last")', "cursors.sleep(5) $&"));
  await turns(60);
  await machine.upgrade({
    source: `-- edited\n${source.replace('cursors.effect("work", "last")', "cursors.sleep(5) $&")}`,
  });
  await machine.prune({ olderThan: 0 });
  const kept = (await handle.history()).map(({ cursor }) => cursor);
  expect(kept.slice(0, 2)).toEqual([0, 2]);
  for (let at = 1; at < kept[2]; at++)
    expect((await failureOf(handle.fork({ at }))).message, `at ${at}`).toMatch(/has been deleted/);
  await body.advance(5);
  await failureOf(handle.result());
  await handle.retry();
  await failureOf(handle.result());
  expect(done).toEqual(["first"]);
});

test("an upgrade does not take a failed continuation back over a pruned step", async () => {
  const body = testBody();
  const done = [];
  const late = gate();
  const machine = await body.open({ effects: { work: (step) => void done.push(step), late } });
  const source = (payload) => `cursors.effect("work", "first") local text = ("x"):rep(1e5)
    cursors.sleep(0) text = ("y"):rep(1e6) cursors.sleep(0) cursors.effect("late", "${payload}") return #text`;
  const handle = await start(machine, source("wrong"));
  await turns(40);
  await machine.prune({ olderThan: 0 });
  expect((await handle.history()).map(({ kind }) => kind)).toEqual(["start", "effect"]);
  late.calls[0].reject(new PermanentError("no"));
  await failureOf(handle.result());
  await handle.upgrade({ source: source("right") });
  await handle.retry();
  await turns(40);
  late.calls[1].resolve();
  expect([await handle.result(), done]).toEqual([1e6, ["first"]]);
});
