import { afterEach, describe, expect, test, vi } from "vitest";
import { DEFAULT_FUEL, LuaState } from "../../src/lua/index.ts";
import { load, runLua } from "../lua/harness.ts";

const MEBIBYTE = 2 ** 20;

afterEach(() => vi.restoreAllMocks());

function withClockStepping(stepMs) {
  let nowMs = 0;
  vi.spyOn(performance, "now").mockImplementation(() => {
    nowMs += typeof stepMs === "number" ? stepMs : stepMs(nowMs);
    return nowMs;
  });
}

describe("fuel", () => {
  test.each([
    "while true do end",
    "::again:: goto again",
    "local function again() return again() end again()",
    "while true do pcall(function() while true do end end) end",
    "xpcall(function() while true do end end, function() print('caught') end)",
    "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
    "table.sort({1, 2}, function() while true do end end)",
    "local _ <close> = setmetatable({}, {__close = function() print('closed') end}) while true do end",
    "local a, b = ('x'):rep(1e5), ('x'):rep(1e5) local t = {[a] = 1} while t[b] and a == b do end",
  ])("stops, past any handler: %s", (source) => {
    expect(runLua(source, { fuel: 3_000_000 })).toMatchObject({ output: [], outcome: { limit: "fuel", line: 1 } });
  });

  test("is given anew for each step", () => {
    const work = "for _ = 1, 100000 do end";
    expect(runLua(`for _ = 1, 20 do ${work} end`, { fuel: 1_000_000 }).outcome.limit).toBe("fuel");
    expect(runLua(`for _ = 1, 20 do ${work} cursors.checkpoint() end`, { fuel: 1_000_000 }).outcome.kind).toBe(
      "returned",
    );
  });

  const someSlices = "for _ = 1, 10000000 do end";

  test("runs out by the clock too, and more of it buys more time", () => {
    withClockStepping(500);
    expect(runLua(someSlices).outcome.message).toMatch(/out of fuel: one step ran for the 4 s/);
    expect(runLua(someSlices, { fuel: 100 * DEFAULT_FUEL }).outcome.kind).toBe("returned");
    expect(runLua(someSlices, { crowding: 100 }).outcome.kind).toBe("returned");
  });

  test("by the clock adds up over a step's bursts, and leaves out the time between them", () => {
    withClockStepping(100);
    const options = { fuel: DEFAULT_FUEL, memoryBytes: MEBIBYTE * 256, burstMs: 1000, host: { log() {} } };
    const state = LuaState.start(load("while true do end"), "seed");
    let outcome = state.run({ ...options, input: () => [] });
    let pauses = 0;
    for (; outcome.kind === "paused"; pauses++) {
      for (let reading = 0; reading < 9; reading++) performance.now();
      outcome = state.proceed(options, outcome.balance);
    }
    expect([pauses, outcome.limit]).toEqual([4, "fuel"]);
  });

  test("is not used up while the process is stopped", () => {
    withClockStepping((nowMs) => (nowMs === 3 ? 3_600_000 : 1));
    expect(runLua(someSlices).outcome.kind).toBe("returned");
  });
});

describe("patience", () => {
  const forever = "function() while true do end end";

  function runPatiently(source, allowance = { burstMs: 5, patienceMs: 20 }) {
    const output = [];
    const host = { log: (line) => output.push(line) };
    const options = { fuel: DEFAULT_FUEL, memoryBytes: MEBIBYTE * 256, host, ...allowance };
    const state = LuaState.start(load(source), "seed");
    let outcome = state.run({ ...options, input: () => [] });
    if (outcome.kind === "waiting") outcome = state.close(options);
    while (outcome.kind === "paused") outcome = state.proceed(options, outcome.balance);
    return { kind: outcome.kind, output };
  }

  test.each([
    `table.sort({1, 2}, ${forever})`,
    `for _ = 1, 10000000 do end print(pcall(string.gsub, "x", ".", ${forever}))`,
    `xpcall(function() return setmetatable({}, {__index = ${forever}}).x end, print)`,
    `local _ <close> = setmetatable({}, {__close = print}) print(coroutine.resume(coroutine.create(table.sort), {1, 2}, ${forever}))`,
    `local _ <close> = setmetatable({}, {__close = function() table.sort({1, 2}, ${forever}) end}) cursors.checkpoint()`,
    `error(setmetatable({}, {__tostring = ${forever}}))`,
    "print(pcall(string.find, ('a'):rep(300), ('a-'):rep(9) .. 'b'))",
    "print(#('x'):rep(1e8))",
  ])("runs out unseen by the program: %s", (source) => {
    withClockStepping(1);
    expect(runPatiently(source)).toEqual({ kind: "overran", output: [] });
    expect(runLua("print(1)").output).toEqual(["1"]);
  });

  test("begins anew at each pause, and outlasts one slow slice", () => {
    withClockStepping(100);
    expect(runPatiently("for _ = 1, 50000 do local _ = ('x'):rep(1000) end").kind).toBe("returned");
  });

  test.each([
    [
      "a long sort",
      "local t = {} for i = 1, 200000 do t[i] = -i end table.sort(t, function(a, b) return a < b end) print(t[1])",
    ],
    [
      "a long sort with no comparator",
      "local t = {} for i = 1, 400000 do t[i] = -(i % 200001) end table.sort(t) print(t[1])",
    ],
    [
      "a loop that is nearly always inside a metamethod",
      "local t = setmetatable({}, {__index = function(_, k) for _ = 1, 50 do end return -k end}) local last for i = 1, 200000 do last = t[i] end print(last)",
    ],
  ])("is enough for %s", (_, source) => {
    withClockStepping(3);
    expect(runPatiently(source)).toEqual({ kind: "returned", output: ["-200000"] });
  });

  test("has no end unless it is given", () => {
    withClockStepping(10);
    const source = "table.sort({1, 2}, function() for _ = 1, 10000000 do end end)";
    expect(runPatiently(source, { burstMs: 5 }).kind).toBe("returned");
  });
});

describe("memory", () => {
  const memoryBytes = 8 * MEBIBYTE;

  test.each([
    "local t = {} while true do t[#t + 1] = 0.5 end",
    "local t = {} for i = 1, math.huge do t['key' .. i] = i end",
    "local list while true do list = {list} end",
    "local text = 'x' while true do text = text .. text end",
    "local f while true do local g = f f = function() return g end end",
    "local t = {} while true do t[#t + 1] = coroutine.create(print) end",
    "local t = {} while true do pcall(function() t[#t + 1] = ('x'):rep(1000) .. #t end) end",
    "local kept, source = {}, setmetatable({}, {__index = function() return {1} end}) while true do kept[#kept + 1] = source.x end",
    "table.sort({1, 2}, function() local t = {} while true do t[#t + 1] = {} end end)",
    "local t = {} while true do t[#t + 1] = ('x'):rep(100000) .. #t cursors.checkpoint() end",
  ])("stops: %s", (source) => {
    expect(runLua(source, { memoryBytes }).outcome).toMatchObject({
      limit: "memory",
      message: expect.stringMatching(/8 MiB/),
    });
  });

  test.each([
    ["garbage", "for i = 1, 500000 do local t = {i, 'text ' .. i} end"],
    [
      "one string held many times",
      "local text, t = ('x'):rep(100000), {} for i = 1, 5000 do t[i] = text local _ = text .. i end",
    ],
    ["a queue that never empties", "local q = {1} for i = 2, 2000000 do q[i] = i q[i - 1] = nil end"],
    ["keys that come and go", "local t = {} for i = 1, 300000 do t['key' .. i] = i t['key' .. i - 1] = nil end"],
    ["tail calls", "local function count(n) if n > 0 then return count(n - 1) end end count(5000000)"],
  ])("is not charged for %s", (_, source) => {
    expect(runLua(source, { memoryBytes }).outcome.kind).toBe("returned");
  });
});

describe("the stack", () => {
  test.each([
    ["plain calls", "return 1 + descend(n - 1)"],
    ["pcall", "return 1 + select(2, pcall(descend, n - 1))"],
    ["__call", "return 1 + setmetatable({}, {__call = function(_, m) return descend(m) end})(n - 1)"],
  ])("holds 20,000 levels through %s, inside a coroutine and inside a metamethod", (_, body) => {
    const source = `local function descend(n) if n == 0 then return 0 end ${body} end
      print(descend(20000), coroutine.wrap(descend)(20000), setmetatable({}, {__index = function(_, n) return descend(n) end})[20000])`;
    expect(runLua(source).output).toEqual(["20000\t20000\t20000"]);
  });

  test.each([
    ["local function f() return 1 + f() end f()", "stack overflow"],
    ["local t = setmetatable({}, {__index = function(t, k) return t[k] end}) return t.x", "C stack overflow"],
    ["local function f() coroutine.wrap(f)() end f()", "C stack overflow"],
    ["local t = {} for i = 1, 900000 do t[i] = i end math.max(table.unpack(t))", "stack overflow"],
  ])("overflows as an error that can be caught: %s", (source, message) => {
    expect(runLua(`print(pcall(function() ${source} end))`).output[0]).toMatch(new RegExp(`^false\t.*${message}$`));
  });

  test("is cut short in a traceback", () => {
    const { traceback } = runLua("local function f() return 1 + f() end f()").outcome;
    expect(traceback.split("\n")).toHaveLength(23);
    expect(traceback).toMatch(/skipping \d+ levels/);
  });
});
