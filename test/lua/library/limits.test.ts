import { describe, expect, test } from "vitest";
import { runLua } from "../harness.ts";

const LIMITS = { fuel: 30_000_000, memoryBytes: 16 * 2 ** 20 };
const ENDLESS = "setmetatable({}, { __len = function() return 1 << 30 end, __index = function() return '' end })";

describe("one library call cannot outrun the limits, even under pcall", () => {
  test.each([
    "string.find(('a'):rep(60), ('a*'):rep(30) .. 'b')",
    "string.find(('a'):rep(60), ('a?'):rep(60) .. ('a'):rep(60) .. 'b')",
    "string.match(('a'):rep(1e6), '.-b')",
    "string.match(('a'):rep(1e6), 'a+b')",
    "string.match(('('):rep(1e6), '%b()')",
    "string.match(('a'):rep(1e6), '(a*)%1b')",
    "string.find(('a'):rep(4e6), ('a'):rep(1e6) .. 'b' .. ('a'):rep(1e6), 1, true)",
    "string.match('', ('[%a]'):rep(1e6))",
    "string.gsub(('a'):rep(1e4), '.', ('b'):rep(1e6))",
    "string.gsub(('a'):rep(1e6), '.+', ('%0'):rep(1e4))",
    "string.rep('a', 1e9)",
    "string.format(('%s'):rep(50), table.unpack(setmetatable({}, { __index = function() return big end }), 1, 50))",
    "string.pack('c2000000000', '')",
    "table.concat({ ('a'):rep(99):byte(1, -1) }, big)",
    `table.concat(${ENDLESS})`,
    `table.sort(${ENDLESS})`,
    `table.insert(${ENDLESS}, 1, 1)`,
    `table.remove(${ENDLESS}, 1)`,
    "table.move({}, 1, 1 << 60, 2)",
    "local t = {} for _ = 1, 60 do t = { t, t } end json.encode(t)",
    "local t = {} for i = 1, 1000 do t[i] = big end json.encode(t)",
    "json.decode('[' .. ('{},'):rep(1e6) .. '1]')",
  ])("%s", (call) => {
    const { outcome } = runLua(`local big = ('x'):rep(1e6) pcall(function() ${call} end)`, LIMITS);
    expect(outcome).toMatchObject({ kind: "failed", limit: expect.stringMatching(/fuel|memory/) });
  });
});

test("work that comes to nothing is not held against a program", () => {
  const { output } = runLua("print(#(''):rep(1 << 60), #('a'):rep(1e6):match('^%s*(.-)$', -5))", LIMITS);
  expect(output).toEqual(["0\t5"]);
});

describe("table.sort", () => {
  test("is stable", () => {
    const source = `local t = {} for i = 1, 9 do t[i] = i end
      table.sort(t, function(a, b) return a % 3 < b % 3 end) print(table.concat(t))`;
    expect(runLua(source).output).toEqual(["369147258"]);
  });

  test("leaves the list as it was when the comparator fails", () => {
    const source = `local t = { 3, 2, 1, false } pcall(table.sort, t, function(a, b) return a < b end) print(table.unpack(t))`;
    expect(runLua(source).output).toEqual(["3\t2\t1\tfalse"]);
  });
});
