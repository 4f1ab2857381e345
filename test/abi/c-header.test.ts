// Reads the C header as text, so that the tests need no C compiler.

import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { HEADER_BYTES, MAGIC, Offset, PacketType, TaskFlag, VERSION, Verdict } from "../../src/executor/header.ts";

const SOURCE = readFileSync(new URL("../../abi/cursor_machine.h", import.meta.url), "utf8");

function numbersMatching(pattern: RegExp) {
  return Object.fromEntries(
    [...SOURCE.matchAll(pattern)].map(([, name, value]) => [name.toUpperCase(), Number(value)]),
  );
}

test("its macros are the TypeScript constants", () => {
  const expected = { HEADER_BYTES, MAGIC, VERSION, MAX_INTEGER: Number.MAX_SAFE_INTEGER };
  expect(numbersMatching(/^#define CM_(\w+) (\w+)/gm)).toEqual(expected);
});

test.each([
  ["TYPE", PacketType],
  ["FLAG", TaskFlag],
  ["VERDICT", Verdict],
])("its CM_%s values are TypeScript's", (prefix, expected) => {
  expect(numbersMatching(new RegExp(`CM_${prefix}_(\\w+) = (\\d+)`, "g"))).toEqual(expected);
});

test("its struct has TypeScript's offsets, each naturally aligned and asserted", () => {
  const offsets = {};
  let offset = 0;
  for (const [, bits, name] of SOURCE.matchAll(/^ {2}uint(\d+)_t (\w+);/gm)) {
    expect(offset % (bits / 8), name).toBe(0);
    offsets[name.toUpperCase()] = offset;
    offset += bits / 8;
  }
  expect(offset).toBe(HEADER_BYTES);
  expect(offsets).toEqual(Offset);
  expect(numbersMatching(/offsetof\(cm_header, (\w+)\) == (\d+)/g)).toEqual(Offset);
});
