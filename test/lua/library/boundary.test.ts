import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fromLua, LuaError, type LuaTable, toLua } from "../../../src/lua/index.ts";
import { canonical } from "../../../src/values/value.ts";
import { runLua } from "../harness.ts";

function exported(source: string) {
  const { outcome } = runLua(source);
  if (outcome.kind !== "returned") throw new Error(JSON.stringify(outcome));
  try {
    return fromLua(outcome.values[0], "payload");
  } catch (error) {
    if (error instanceof LuaError) return `refused: ${error.value}`;
    throw error;
  }
}

describe("a value that enters Lua", () => {
  test("leaves as it came, but for a large whole number, which leaves as a bigint", () => {
    fc.assert(
      fc.property(fc.jsonValue({ stringUnit: "grapheme" }), (input) => {
        const value = canonical(input, "input");
        const rounded = (_: string, part: unknown) => (typeof part === "bigint" ? Number(part) : part);
        expect(JSON.parse(JSON.stringify(fromLua(toLua(value), "value"), rounded))).toEqual(value);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test("keeps big integers, bytes and empty lists", () => {
    const value = [2n ** 63n - 1n, -(2n ** 63n), Uint8Array.of(0xff, 0), [], {}, "\ufeffé", Number.NaN];
    expect(fromLua(toLua(value), "value")).toEqual(value);
  });

  test("is an integer if it is whole", () => {
    expect([3, -0, 2 ** 60, 1e100].map(toLua)).toEqual([3, 0, 2n ** 60n, 1e100]);
  });

  test("has nil for a null field, which leaves as null unless assigned", () => {
    const map = toLua({ kept: null, set: null, cleared: null }) as LuaTable;
    expect(map.get("kept")).toBeUndefined();
    map.set("set", 1);
    map.set("cleared", undefined);
    expect(fromLua(map, "value")).toEqual({ kept: null, set: 1 });
  });
});

describe("a value that leaves Lua", () => {
  test.each([
    ["{}", {}],
    ["json.array{}", []],
    ["{ 1, json.null, false, 2.0, -0.0 }", [1, null, false, 2, 0]],
    ["{ a = json.null }", { a: null }],
    ["{ [2] = 'b', [1] = 'a' }", ["a", "b"]],
    ["(function(shared) return { shared, shared } end){ 1 }", [[1], [1]]],
  ])("%s", (expression, value) => {
    expect(exported(`return ${expression}`)).toEqual(value);
  });

  test("has __proto__ as a plain field", () => {
    const value = exported("return { __proto__ = { admin = true } }");
    expect(Object.getPrototypeOf(value)).toBe(Object.prototype);
    expect(Object.entries(value as object)).toEqual([["__proto__", { admin: true }]]);
  });

  test.each([
    ["return { items = { {}, { callback = print } } }", "payload.items[2].callback is a function"],
    ["return { ['a b'] = coroutine.create(print) }", 'payload["a b"] is a thread'],
    ["local t = { inner = {} }; t.inner.outer = t; return t", "payload.inner.outer is part of a cycle"],
    ["return { list = { 1, n = 1 } }", "payload.list is a mixed table"],
    ["return { 1, nil, 3 }", "payload is a sparse list: it has a gap before [3]"],
    ["return { [1000] = 1 }", "payload is a sparse list: it has a gap before [1000]"],
    ["return { [0] = 1 }", "payload has the key 0"],
    ["return { [true] = 1 }", "payload has a boolean for a key"],
    ["return { ['\\255'] = 1 }", "payload has a key that is not UTF-8"],
    ["local t = {}; for _ = 1, 1000 do t = { t } end; return t", "is nested more than 1000 deep"],
  ])("is refused by its path: %s", (source, complaint) => {
    expect(exported(source)).toContain(complaint);
  });
});
