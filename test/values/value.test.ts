import { expect, test } from "vitest";
import { canonical, getField, MAX_VALUE_DEPTH } from "../../src/values/value.ts";
import { nested } from "./arbitrary.ts";

test.each([
  [undefined, null],
  [-0, 0],
  [5n, 5],
  [2n ** 53n, 2n ** 53n],
  [-(2n ** 63n), -(2n ** 63n)],
  ["a\ud800", "a\ufffd"],
  [new Date(0), "1970-01-01T00:00:00.000Z"],
  [new URL("https://example.com/a"), "https://example.com/a"],
  [Buffer.from([1, 2]), Uint8Array.of(1, 2)],
  [Uint8Array.of(3).buffer, Uint8Array.of(3)],
  [
    { kept: null, dropped: undefined, list: [undefined] },
    { kept: null, list: [null] },
  ],
  [
    new (class Point {
      x = 1;
    })(),
    { x: 1 },
  ],
  [Object.assign(Object.create(null), { x: 1 }), { x: 1 }],
])("%o becomes %o", (input, expected) => {
  expect(canonical(input, "args")).toStrictEqual(expected);
});

const cycle = { items: [] };
cycle.items.push(cycle);

test.each([
  [{ a: [{ "on done": () => {} }] }, 'args.a[0]["on done"] is a function'],
  [[Symbol()], "args[0] is a symbol"],
  [{ id: 2n ** 63n }, "args.id is an integer that does not fit in 64 bits"],
  [{ at: new Date(Number.NaN) }, "args.at is an invalid Date"],
  [{ seen: new Set([1]) }, "args.seen is of type Set"],
  [{ user: Promise.resolve(1) }, "args.user is of type Promise"],
  [cycle, "args.items[0] is part of a cycle"],
  [{ deep: nested(MAX_VALUE_DEPTH) }, "... is nested more than 1000 deep"],
])("refusal %# names the path", (input, message) => {
  expect(() => canonical(input, "args")).toThrow(
    expect.objectContaining({ code: "INVALID_VALUE", message: expect.stringContaining(message) }),
  );
});

test("a shared part is not a cycle, but sharing cannot make a value huge", () => {
  let shared = [1];
  expect(canonical([shared, shared], "args")).toEqual([[1], [1]]);
  for (let level = 0; level < 60; level++) shared = [shared, shared];
  expect(() => canonical(shared, "args")).toThrow("args has more than 10000000 parts");
});

test("keys that mean something to JavaScript stay data", () => {
  const map = canonical(JSON.parse('{"__proto__":{"admin":true},"toJSON":1}'), "args");
  expect(Object.keys(map)).toEqual(["__proto__", "toJSON"]);
  expect(map.admin).toBeUndefined();
  expect(getField(map, "__proto__")).toEqual({ admin: true });
  expect(getField(map, "constructor")).toBeUndefined();
});
