import { expect, test } from "vitest";
import { load } from "../harness.ts";
import { ourOutput, realOutput, withPrelude } from "./oracle.ts";

/** Each is the operands for which a different code is generated. The first of a class is ordinary; the rest are edges. */
const CLASSES = {
  small: "3, 0, 1, 2, 31, 32, 63, 64, 0x7fffffff",
  signed: "-7, 5, 0, -1, -0x80000000, 0x7fffffff",
  unsigned: "0x9e3779b9, 33, 0x80000000, 0xffffffff",
  safe: "1 << 40, -9, 1 << 32, (1 << 53) - 1, 1 - (1 << 53), (1 << 36) - 5",
  wide: "0x9e3779b97f4a7c15, 7, 1 << 53, -(1 << 53), math.maxinteger, math.mininteger, -1",
  float: "2.5, -0.5, 1e308, 1 / 0, 0 / 0, 2.0 ^ 53",
  mixed: "4.0, 6, 0.5, 0, -0.0, -3, (1 << 53) - 1",
  other: "'12', 'abc', '', true, handlers",
};

const BINARY = ["+", "-", "*", "/", "//", "%", "&", "|", "~", "<<", ">>", "==", "<", ">=", ".."];
const FORMS = [
  ...BINARY.map((operator) => `a ${operator} b`),
  "-a, ~b, a ^ 2",
  "a % 8, a // 8, a % 7, b // 7, b % 0x100000000, b // 0x80000000, a % 1",
  "a << 1, a << 31, a << 32, a << 45, b >> 0, b >> 7, b >> 32, b >> 33",
  "(a * b + 12345) % 1000000007, a * b & 0xffffffff, (a * 6364136223846793005 + b) >> 33",
  "(a * b - b) % b, a * b < a + b, (a ~ b) / 2, (a << 40) + 0.5",
  "a < b and a or b, a == b or -a",
  "math.floor(a), math.ceil(b), math.abs(a), math.sqrt(b)",
  "math.min(a, b), math.max(a, b, 1)",
  // The oracle's positions have 32 bits.
  "('hello'):byte(math.min(a, 99)), ('hello'):sub(a % 9 - 2, math.min(b, 99)), ('hello'):sub(b % 9, b % 9), type(a)",
  "string.char(a), #b",
  "list[a], (select(b, table.unpack(list)))",
  "turns(a, b)",
  "sum(a, b)",
];

/** Every pair of classes gets a function of its own, which meets its own classes and then strangers. */
function programFor(form: string): string {
  const names = Object.keys(CLASSES);
  const subject = `function(a, b)
    local function turns(from, by) local last for i = from, 40, by do last = i if i > 35 or i < -35 then break end end return last end
    local function sum(total, part) for _ = 1, 3 do total = total + part end return total end
    return ${form} end`.replace(/\n/g, "");
  return `local handlers, list = {}, { [0] = "zero", "one", 2.0, nil, 4, [31] = "far", [-1] = "below" }
    setmetatable(handlers, { __add = function() return 1 end, __lt = function() return 1 end, __len = function() return 2.5 end })
    local classes = { ${names.map((name) => `${name} = { ${CLASSES[name]} }`)} }
    local strangers = { 1, -1, 0x80000000, 1 << 62, 2.0, 0.5, "3", handlers }
    local function cross(f, left, right)
      for _, a in ipairs(left) do for _, b in ipairs(right) do
        local results = table.pack(pcall(f, a, b))
        show(table.unpack(results, 1, results[1] and results.n or 1))
      end end
    end
    local function check(f, left, right)
      for turn = 1, 6 do pcall(f, left[turn % 2 + 1], right[turn // 2 % 2 + 1]) end
      cross(f, left, right)
      cross(f, strangers, { right[1] })
      cross(f, { left[1] }, strangers)
    end
    ${names.flatMap((left) => names.map((right) => `check(${subject}, classes.${left}, classes.${right})`)).join("\n")}`;
}

test.each(FORMS)("code generated for some numbers is right for all: %s", async (form) => {
  const source = withPrelude(programFor(form));
  const expected = await realOutput(source);
  const actual = ourOutput(load(source, { hotFuel: 130 }), "plain");
  expect(expected.length).toBeGreaterThan(1000);
  const wrong = expected.flatMap((line, index) =>
    line === actual[index] ? [] : [{ index, line, ours: actual[index] }],
  );
  expect(wrong.slice(0, 3)).toEqual([]);
});
