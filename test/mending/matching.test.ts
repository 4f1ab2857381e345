import { expect, test } from "vitest";
import { failureOf } from "../machine/harness.ts";
import { edit, workshop } from "./harness.ts";

const WAIT = 'cursors.take({ "go" })';

/** `@` stands for the wait at which the upgrade finds the program. */
async function upgraded(source, edits, options, modules = [undefined, undefined]) {
  const { machine } = await workshop();
  const spell = (text) => text.replaceAll("@", WAIT);
  const handle = await machine.spawn(await machine.install(spell(source), { modules: modules[0] }));
  for await (const { waitingFor } of handle.watch()) if (waitingFor?.kind === "take") break;
  const before = await handle.inspect();
  try {
    await handle.upgrade({ source: spell(edit(source, ...edits)), modules: modules[1] }, options);
  } catch (error) {
    expect(await handle.inspect()).toEqual(before);
    throw error;
  }
  for (let count = 0; count < 4; count++) await machine.space.out(["go"]);
  return handle.result();
}

test.each([
  ["code after the wait", "local a = 1 @ return a", ["return a", "return a + 1"], 2],
  [
    "locals that swap places",
    "local a = 1 local b = 2 @ return {a, b}",
    ["local a = 1 local b = 2", "local b = 2 local a = 1"],
    [1, 2],
  ],
  [
    "a deleted local, and the function in it",
    "local function f() end local a = 1 @ return a",
    ["local function f() end", ""],
    1,
  ],
  [
    "shadowed locals",
    "local a = 1 local f = function() return a end local a = 2 @ return a",
    ["@ return a", "@ return {f(), a}"],
    [1, 2],
  ],
  ["an edited first value, which has been passed", "local a = 1 @ return a", ["a = 1", "a = 5"], 1],
  ["a call inserted before", "local n = 0 @ n = n + 1 return n", ["@", 'cursors.take({ "other" }) @'], 1],
  ["the same call added further on", "local n = 0 @ n = n + 1 print(n) return n", ["return n", "@ return n + 10"], 11],
  ["a result that is now kept", "@ return 1", ["@ return 1", "local m = @ return m.tuple"], ["go"]],
  ["a tail call that is one no more", "return @", ["return @", "local m = @ return #m.tuple"], 1],
  ["a wait that an `if` now encloses", "local a = 1 @ return a", ["@", "if a then @ a = 7 end"], 7],
  ["live temporaries", "local function f() return 4 end return f() + #@.tuple", ["return 4", "return 9"], 5],
  ["a numeric loop", "local s = 0 for i = 1, 3 do @ s = s + i end return s", ["s + i", "s + 10 * i"], 60],
  [
    "a generic loop",
    "local s = '' for _, v in ipairs{'a', 'b'} do @ s = s .. v end return s",
    ["s .. v", "v .. s"],
    "ba",
  ],
  [
    "recursion",
    "local function f(n) if n == 0 then @ return 0 end return f(n - 1) + 1 end return (f(3))",
    ["+ 1", "+ n"],
    6,
  ],
  [
    "closures in tables",
    "local t = { a = function() return 1 end, function() return 2 end } @ return t.a() + t[1]()",
    ["return 1", "return 10", "return 2", "return 20"],
    30,
  ],
  [
    "a function added before another",
    "local t = {} t[1] = function() return 1 end @ return t[1]()",
    ["t[1] =", "print(function() return 0 end) t[1] ="],
    1,
  ],
  [
    "a suspended coroutine",
    "local c = coroutine.wrap(function() local x = 1 coroutine.yield() return x end) c() @ return c()",
    ["return x", "return x + 1"],
    2,
  ],
  [
    "a wait inside a coroutine and a pcall",
    "return coroutine.wrap(function() return select(2, pcall(function() @ return 1 end)) end)()",
    ["return 1", "return 2"],
    2,
  ],
  ["a copy that becomes shared", "local n = 1 local function get() return n end @ return get()", ["@", "@ n = 5"], 5],
  [
    "a shared variable that becomes a copy",
    "local n = 1 local function get() return n end @ n = 2 return get()",
    ["n = 2", ""],
    1,
  ],
  [
    "a variable that stays shared",
    "local n = 0 local function up() n = n + 1 end up() @ up() return n",
    ["n + 1", "n + 5"],
    6,
  ],
  [
    "a new capture",
    "local a = {3} local function f() return 1 end @ return f()",
    ["return 1", "return tostring(a[1])"],
    "3",
  ],
  [
    "a new helper",
    "local a = 2 local function f() return 1 end @ return f()",
    [
      "local function f() return 1",
      "local function g(n) return n > 0 and g(n - 1) or a end local function f() return g(2)",
    ],
    2,
  ],
  ["a new global function", "local a = 2 @ return 1", ["@ return 1", "function g() return a end @ return g()"], 2],
  ["a new method", "local M = {} @ return 1", ["@ return 1", "function M.g() return 8 end @ return M.g()"], 8],
  ["a new local that nothing reads", "@ return 1", ["@", 'local _ = cursors.effect("note") @'], 1],
  ["a new constant", "@ return 1", ["@ return 1", "local N <const> = 3 @ return N"], 3],
  [
    "an open <close> variable",
    "local t = {} do local _ <close> = setmetatable({}, { __close = function() t[1] = 1 end }) @ end return t",
    ["t[1] = 1", "t[1] = 2"],
    [2],
  ],
  [
    "varargs",
    "local function f(...) @ return (...) end return (f(1, 2))",
    ["return (...)", "return select(2, ...)"],
    2,
  ],
])("an upgrade carries over %s", async (_, source, edits, result) => {
  expect(await upgraded(source, edits)).toEqual(result);
});

test.each([
  [
    "a deleted wait",
    "\n@ return 1",
    ["@", ""],
    /main:2: it waits in cursors.take\(\), which the new source no longer has/,
  ],
  ["another pattern", "@ return 1", ["@", 'cursors.take({ "stop" })'], /asks for something else/],
  ["a twin beside the wait", "@ return 1", ["@", "@ @"], /in doubt/],
  [
    "a call that moves past the wait",
    "print(1) @ print(2) print(3)",
    ["print(1) @", "@", "print(3)", "print(3) print(1)"],
    /line 1 has moved past it/,
  ],
  [
    "a new local",
    "@ return 1",
    ["@ return 1", "local fee = 2\n@ return fee"],
    /main:2: .*`fee`.*needs a value in `locals`/,
  ],
  ["a new global", "@ return 1", ["@ return 1", "FEE = 2 @ return FEE"], /`FEE`.*needs a value/],
  ["new bounds of a loop", "for i = 1, 2 do @ end", ["1, 2", "1, 3"], /already evaluated/],
  ["a new loop around the wait", "@", ["@", "for i = 1, 2 do @ end"], /already evaluated/],
  ["a new <close> variable", "@", ["@", "local _ <close> = nil @"], /other `<close>` variables/],
  [
    "a function that is gone but held",
    "t = {}\nfunction t.f() end @",
    ["function t.f() end", ""],
    /main:2: function 't.f' is still in use/,
  ],
  [
    "two edited functions in one place",
    "t = { function() return 1 end, function() return 2 end } @",
    ["1", "3", "2", "4"],
    /still in use/,
  ],
  [
    "sharing among many calls",
    "local function mk(n) return function() return n end end local a, b = mk(1), mk(2) @",
    ["return n", "n = n + 1 return n"],
    /`n` is now shared/,
  ],
  [
    "a capture that was never made",
    "local function mk(n) return function() return 1 end end local a = mk(1) @",
    ["return 1", "return n"],
    /now uses `n`/,
  ],
])("an upgrade refuses %s, and changes nothing", async (_, source, edits, message) => {
  expect(await failureOf(upgraded(source, edits))).toMatchObject({
    code: "UPGRADE_REFUSED",
    message: expect.stringMatching(message),
    chunk: "main",
    line: expect.any(Number),
  });
});

test("new locals and globals take the values that are supplied", async () => {
  const edits = [
    "@ return f()",
    "@ tax.rate = 3 return f() + FEE",
    "local function f() return 1",
    "FEE = 0 local tax = g() local function f() return tax.rate",
  ];
  const source = "local function f() return 1 end @ return f()";
  expect(await upgraded(source, edits, { locals: { tax: { rate: 2 }, FEE: 10 } })).toBe(13);
  const misspelt = await failureOf(upgraded("local a = 1 @", ["@", "@ return a"], { locals: { a: 2 } }));
  expect(misspelt.message).toMatch(/`locals` names `a`, and no such local is new/);
});

test("a module that has been loaded gets its edited and its new functions", async () => {
  const modules = [
    { m: "local M = {} local rate = 2 function M.f() return 1 end return M" },
    { m: "local M = {} local rate = 2 function M.f() return rate end function M.g() return M.f() + 1 end return M" },
  ];
  expect(await upgraded('local m = cursors.import("m") @ return m.f()', ["m.f()", "m.g()"], {}, modules)).toBe(3);
});

test("when two sleeps are both edited, neither is taken for the other", async () => {
  const { run } = await workshop();
  const handle = await run("cursors.sleep(10) cursors.sleep(20)");
  const error = await failureOf(handle.upgrade({ source: "cursors.sleep(50) cursors.sleep(10)" }));
  expect(error.reason).toMatch(/in doubt/);
});
