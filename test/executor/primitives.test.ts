import { describe, expect, test } from "vitest";
import { RecentCache } from "../../src/executor/recent-cache.ts";
import { failureOf, linesOf, start, testBody } from "../machine/harness.ts";

const effects = { echo: (payload) => payload };

describe.each([{}, { warmBytes: 0 }])("with limits %o", (limits) => {
  const run = async (source, args) =>
    (await start(await testBody().open({ effects, limits }), source, args, { id: "é" })).result();

  test("a wait may stand anywhere", async () => {
    const source = `
      local function echo(x) return cursors.effect("echo", x) end
      local function sum(n) if n == 0 then return 0 end return echo(n) + sum(n - 1) end
      local seen = {}
      for x in coroutine.wrap(function() for i = 1, 2 do coroutine.yield(echo(i)) end end) do seen[#seen + 1] = x end
      local _, caught = pcall(function() cursors.checkpoint() error("late", 0) end)
      return { sum(4), seen, caught, cursors.id() }`;
    expect(await run(source)).toEqual([10, [1, 2], "late", "é"]);
  });

  test("values come back from the outbox as they went", async () => {
    const value = {
      big: 2n ** 63n - 1n,
      list: [],
      map: {},
      none: null,
      holes: [1, null],
      bytes: Uint8Array.of(255),
      text: "a\0é",
    };
    expect(await run(`return cursors.effect("echo", ...)`, value)).toEqual(value);
  });

  test("state holds what a payload cannot, and the error names the path", async () => {
    const source = `local t = { [1] = 1, [100] = 2, f = print } t.self = t cursors.checkpoint()
      return { t.self[100], select(2, pcall(cursors.effect, "echo", { a = { print } })) }`;
    expect(await run(source)).toEqual([2, expect.stringContaining("payload.a[1]")]);
  });
});

test("with the cache off every step is restored, and stores only what it changed", async () => {
  const machine = await testBody().open({ limits: { warmBytes: 0 } });
  const source = `local t = {} for i = 1, 20000 do t[i] = i end for i = 1, 5 do t[i] = 0 cursors.checkpoint() end return t[5] + t[6]`;
  const handle = await start(machine, source);
  expect(await handle.result()).toBe(6);
  const [, base, ...rest] = await handle.history();
  expect(Math.max(...rest.map((entry) => entry.stateBytes)) * 100).toBeLessThan(base.stateBytes);
  expect((await machine.metrics()).counters.restores).toBe(5);
});

test.each([
  [`cursors.sleep("soon")`, 'text such as "250ms"'],
  ["cursors.sleep(-1)", "must not be negative"],
  ["cursors.sleep(math.huge)", "at most 1000 years"],
  ["cursors.sleep_until(0/0)", "not a time"],
  ["cursors.effect(7)", "the name of an effect"],
  [`cursors.effect("echo", 1, { retries = 3 })`, "no option 'retries'"],
  [`cursors.effect("echo", 1, { attempts = 0 })`, "attempts must be"],
  [`cursors.effect("echo", 1, { backoff = 1e300 })`, "backoff must be"],
  [`cursors.effect("echo", ("x"):rep(2000))`, "over the limit of 1000"],
  [`cursors.effects{ {"echo", 1, attempts = 3} }`, "effect 1 of the list"],
  [`cursors.effects{ named = {"echo"} }`, "takes a list"],
  [`cursors.effects{ {"echo"}, {"echo"}, {"echo"} }`, "2 effects at most"],
  ["cursors.checkpoint({ print })", "state[1]"],
  ["for _ = 1, 100 do print() end", "printed more than its limit"],
  ["table.sort({ 2, 1 }, function() cursors.checkpoint() end)", "cannot wait inside"],
])("%s is an error that the program can catch", async (call, message) => {
  const machine = await testBody().open({
    effects,
    limits: { valueBytes: 1000, effectsPerStep: 2, logBytesPerStep: 1000 },
  });
  expect(await (await start(machine, `return select(2, pcall(function() ${call} end))`)).result()).toContain(message);
});

test.each([
  ["", null],
  ["return false", false],
  [`return nil, "why"`, [null, "why"]],
])("the result of %j is %j", async (source, result) => {
  expect(await (await start(await testBody().open(), source)).result()).toEqual(result);
});

test.each([
  ["return print", "INVALID_RESULT"],
  ["pcall(function() while true do end end)", "OUT_OF_FUEL"],
  [`return ("x"):rep(1e7)`, "OUT_OF_MEMORY"],
])("%s fails with %s, and keeps its log", async (source, code) => {
  const machine = await testBody().open({ limits: { fuel: 1e6, memoryBytes: 1e6 } });
  const handle = await start(machine, `print("a\\0b", "\\xff") print() ${source}`);
  expect((await failureOf(handle.result())).failure.code).toBe(code);
  expect(await linesOf(handle)).toEqual(["a\0b\t\ufffd", ""]);
});

test("fuel is counted for each step", async () => {
  const machine = await testBody().open({ limits: { fuel: 1e6 } });
  const source = "local n = 0 for _ = 1, 200 do for _ = 1, 2e4 do n = n + 1 end cursors.checkpoint() end return n";
  expect(await (await start(machine, source)).result()).toBe(4e6);
});

test("a cache stays within its weight, and keeps what is in use", () => {
  const cache = new RecentCache(100);
  cache.set("hot", 1, 10);
  for (let key = 0; key < 10_000; key++) {
    cache.set(key, key, 10);
    expect([cache.get("hot"), cache.size <= 10]).toEqual([1, true]);
  }
});
