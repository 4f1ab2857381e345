import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeValue, encodeValue, equalBytes } from "../../src/values/encoding.ts";
import { printJson } from "../../src/values/json.ts";
import { stableId } from "../../src/values/stable-id.ts";
import { canonical, MAX_VALUE_DEPTH } from "../../src/values/value.ts";
import { jsonLeaves, nested, valuesOf } from "./arbitrary.ts";

test("every value comes back as it went in", () => {
  const property = fc.property(valuesOf(...jsonLeaves, fc.double(), fc.uint8Array()), (value) => {
    expect(decodeValue(encodeValue(value))).toEqual(value);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("the deepest value allowed can be stored and printed", () => {
  const value = canonical(nested(MAX_VALUE_DEPTH), "value");
  expect(printJson(decodeValue(encodeValue(value)))).toBe(JSON.stringify(value));
});

test("the order in which keys were added does not change the bytes", () => {
  const bytes = encodeValue({ b: 1, aa: { y: [], x: 2 } });
  expect(equalBytes(bytes, encodeValue({ aa: { x: 2, y: [] }, b: 1 }))).toBe(true);
  expect(equalBytes(bytes, encodeValue({ aa: { x: 3, y: [] }, b: 1 }))).toBe(false);
});

test.each([[[]], [[0x82, 1]], [[1, 1]]])("damaged bytes %j are refused", (bytes) => {
  expect(() => decodeValue(Uint8Array.from(bytes))).toThrow(expect.objectContaining({ code: "DAMAGED_VALUE" }));
});

test("a stable id is the start of the SHA-256 of its parts as a CBOR list", () => {
  const digest = createHash("sha256")
    .update(Uint8Array.of(0x82, 0x61, 0x61, 0x01))
    .digest("hex");
  expect(stableId("a", 1)).toBe(digest.slice(0, 32));
  expect(stableId("ab", "c")).not.toBe(stableId("a", "bc"));
});
