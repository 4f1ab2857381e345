import fc from "fast-check";
import { expect, test } from "vitest";
import { parseJson, printJson, printPlainJson } from "../../src/values/json.ts";
import { jsonLeaves, valuesOf } from "./arbitrary.ts";

test("printing and parsing lose nothing", () => {
  const property = fc.property(valuesOf(...jsonLeaves), (value) => {
    expect(parseJson(printJson(value))).toEqual(value);
  });
  fc.assert(property, { seed: 2, numRuns: 2000 });
});

test.each([
  ["9007199254740993", 9007199254740993n],
  ["-9223372036854775808", -(2n ** 63n)],
  ["9223372036854775808", 2 ** 63],
  ["1e18", 1e18],
  ['{"a":1,"a":null}', { a: null }],
])("%s is read exactly", (text, expected) => {
  expect(parseJson(text)).toStrictEqual(expected);
});

test.each([
  ['{\n  "a": 1,\n}', "at line 3, column 1"],
  ["", "at line 1, column 1"],
  ["[1] 2", "at line 1, column 5"],
  ["[".repeat(100_000), "nested more than 1000 deep"],
])("bad text %# is refused with the cause", (text, cause) => {
  expect(() => parseJson(text, "--args")).toThrow(/^--args is not valid JSON/);
  expect(() => parseJson(text, "--args")).toThrow(cause);
});

test("a large whole float prints every digit", () => {
  expect(printJson([2 ** 60, 1e300])).toBe("[1152921504606846976,1e+300]");
});

test("what JSON cannot hold is tagged, or refused with its path", () => {
  const value = { list: [Uint8Array.of(255, 0), -Infinity] };
  expect(printJson(value)).toBe('{"list":[{"$bytes":"ff00"},{"$float":"-Infinity"}]}');
  expect(() => printPlainJson(value, "json")).toThrow("json.list[0] is a string that is not UTF-8");
  expect(() => printPlainJson({ n: Number.NaN }, "json")).toThrow("json.n is NaN");
});
