import fc from "fast-check";
import { expect, test } from "vitest";
import { any, capture, captureFrom, parsePattern, printPattern, readPattern } from "../../src/values/pattern.ts";
import { constantsOf, splitPattern } from "../../src/values/shape.ts";
import { termsOf } from "../../src/values/terms.ts";
import { match } from "../dataspace/reference.ts";

/** As it is decided from what is stored. */
function matches(pattern, tuple) {
  const { shape, constants } = splitPattern(readPattern(pattern));
  const isMatch = constantsOf(JSON.parse(JSON.stringify(shape)), tuple) === constants;
  if (isMatch) expect(termsOf(tuple)).toEqual(expect.arrayContaining(termsOf(pattern)));
  return isMatch;
}

function nested(...leaves) {
  const { list } = fc.letrec((tie) => ({
    list: fc.array(tie("part"), { minLength: 1, maxLength: 2 }),
    map: fc.dictionary(fc.constantFrom("k", "2", "10"), tie("part"), { minKeys: 1, maxKeys: 2, noNullPrototype: true }),
    part: fc.oneof({ maxDepth: 2 }, { weight: 4, arbitrary: fc.constantFrom(...leaves) }, tie("list"), tie("map")),
  }));
  return list;
}

test("shapes, terms and captures agree with a plain matcher", () => {
  const pairs = fc.sample(fc.tuple(nested(1, "1", null, "?", "?x", "?x", "?y"), nested(1, 1, "1", null, "1,")), {
    seed: 1,
    numRuns: 20_000,
  });
  let found = 0;
  for (const [spelled, tuple] of pairs) {
    const pattern = parsePattern(JSON.stringify(spelled));
    const captures = matches(pattern, tuple) ? captureFrom(printPattern(pattern))(tuple) : undefined;
    expect(captures, JSON.stringify([spelled, tuple])).toEqual(match(spelled, tuple));
    if (captures !== undefined) found++;
  }
  expect(found).toBeGreaterThan(1000);
});

test.each([
  [[2n ** 60n], [2 ** 60], true],
  [[2n ** 60n + 1n], [2 ** 60], false],
  [["é"], [new TextEncoder().encode("é")], true],
  [[new Uint8Array([255])], [{ $bytes: "ff" }], false],
  [[capture("x"), capture("x")], [new Uint8Array([255]), { $bytes: "ff" }], false],
  [
    [capture("x"), capture("x")],
    [
      { a: 1, b: 2 },
      { b: 2, a: 1 },
    ],
    true,
  ],
  [[{ constructor: any }], [{ a: 1 }], false],
  [[Array(40).fill(1)], [Array(40).fill(1)], true],
  [["a,", "b"], ["a", ",b"], false],
])("%o against %o is %s", (pattern, tuple, expected) => {
  expect(matches(pattern, tuple)).toBe(expected);
});

test("the JSON spelling keeps text that begins with a question mark", () => {
  const pattern = ["?", "?x", any, { k: capture("x") }];
  expect(printPattern(pattern)).toBe('["??","??x","?",{"k":"?x"}]');
  expect(parsePattern(printPattern(pattern))).toStrictEqual(pattern);
});

test("a cycle or a huge pattern is refused quickly", () => {
  const cycle = [];
  cycle.push(cycle);
  let doubled = [1];
  for (let level = 0; level < 100; level++) doubled = [doubled, doubled];
  expect(() => readPattern(cycle)).toThrow("nested more than");
  expect(() => readPattern(doubled)).toThrow("parts at most");
});
