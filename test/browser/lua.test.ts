import { expect, test } from "vitest";
import { openTab } from "./harness.ts";

const DEEP = {
  "local function f(n) if n == 0 then cursors.checkpoint() return 0 end return 1 + f(n - 1) end return f(150000)": 150_000,
  "local function f() return 1 + f() end return select(2, pcall(f))": "stack overflow",
  "local t = setmetatable({}, {}) getmetatable(t).__index = function(t, k) return t[k + 1] + 1 end return select(2, pcall(function() return t[1] end))":
    "stack overflow",
  "local function f(s) return (s:gsub('.', f)) end return select(2, pcall(f, 'a'))": "stack overflow",
  "local t = {} for _ = 1, 500 do t = { t } end return #json.encode(cursors.effect('echo', t))": 1002,
  [`return ${"(".repeat(150)}1${")".repeat(150)}`]: 1,
};

test("a Worker's stack, which is smaller than Node's, is enough for deep calls and values", async () => {
  const page = await openTab();
  const results = await page.evaluate(async (sources) => {
    globalThis.machine = await openMachine({ path: ":memory:", effects: { echo: (value) => value } });
    return Promise.all(
      sources.map(async (source) => (await start(source)).result().catch(({ message }) => `failed: ${message}`)),
    );
  }, Object.keys(DEEP));
  const expected = Object.values(DEEP).map((value) =>
    typeof value === "string" ? expect.stringMatching(`^(?!failed).*${value}`) : value,
  );
  expect(results).toEqual(expected);
});
