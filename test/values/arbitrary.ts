import fc from "fast-check";
import { canonical } from "../../src/values/value.ts";

const key = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("__proto__", "constructor", "toJSON", "0", "10"));

/** Canonical values whose leaves come from the given arbitraries. */
export function valuesOf(...leaves) {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(...leaves),
      fc.array(tie("value"), { maxLength: 5 }),
      fc.array(fc.tuple(key, tie("value")), { maxLength: 5 }).map(Object.fromEntries),
    ),
  }));
  return value.map((input) => canonical(input, "value"));
}

export const jsonLeaves = [
  fc.constant(null),
  fc.boolean(),
  fc.maxSafeInteger(),
  fc.double({ min: -1e15, max: 1e15, noNaN: true }),
  fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
  fc.string({ unit: "binary", maxLength: 300 }),
  fc.string({ maxLength: 300 }).map((text) => `\ufeff${text}`),
];

export function nested(depth) {
  let value = 1;
  for (let level = 0; level < depth; level++) value = [value];
  return value;
}
