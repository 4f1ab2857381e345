import { expect, test } from "vitest";
import { parseDuration } from "../../src/values/duration.ts";

test.each([
  [0, 0],
  [0.2, 1],
  ["250ms", 250],
  ["30s", 30_000],
  ["5m", 300_000],
  ["1.1h", 3_960_000],
  ["3d", 259_200_000],
])("%j is %i ms", (input, ms) => {
  expect(parseDuration(input)).toBe(ms);
});

test.each([
  ["5", 'or "3d" (got "5")'],
  ["3 weeks", "must be milliseconds or text"],
  [Number.NaN, "(got NaN)"],
  [undefined, "(got nothing)"],
  [{}, "(got neither a number nor text)"],
  [-1, "timeout must not be negative"],
  [Infinity, "at most 1000 years"],
  [2n ** 62n, "at most 1000 years"],
])("%o is refused", (input, message) => {
  expect(() => parseDuration(input, "timeout")).toThrow(
    expect.objectContaining({ code: "INVALID_DURATION", message: expect.stringContaining(message) }),
  );
});
