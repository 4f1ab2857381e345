import fc from "fast-check";
import { expect, test } from "vitest";
import fixtures from "../../abi/fixtures.json";
import {
  executeHeader,
  HEADER_BYTES,
  PacketType,
  readHeader,
  Verdict,
  writeHeader,
} from "../../src/executor/header.ts";
import { encodeHeader, fromHex, toHex, validHeaders, viewOf } from "./packets.ts";

const RESULT = { type: PacketType.RESULT, flags: Verdict.ACCEPTED, key: 7, cursor: 42, epoch: 3, bodyLength: 0 };
const readResult = (header) => readHeader(viewOf(encodeHeader(header)), 0, PacketType.RESULT);

test.each(fixtures)("the fixture for $name gives its frozen result", ({ task, resultBodyLength, verdict, result }) => {
  const written = new Uint8Array(HEADER_BYTES).fill(0xff);
  expect(executeHeader(viewOf(fromHex(task)), 0, viewOf(written), 0, resultBodyLength)).toBe(verdict);
  expect(toHex(written)).toBe(toHex(fromHex(result)));
});

test("the fixtures have every verdict", () => {
  expect(new Set(fixtures.map(({ verdict }) => verdict))).toEqual(new Set(Object.values(Verdict)));
});

test("a header is read as it was written, at any offset", () => {
  const property = fc.property(validHeaders, fc.nat(9), (header, offset) => {
    const view = viewOf(new Uint8Array(offset + HEADER_BYTES));
    writeHeader(view, offset, header);
    expect(readHeader(view, offset, header.type, HEADER_BYTES + header.bodyLength)).toEqual(header);
    expect(readHeader(view, offset, header.type)).toEqual(header.bodyLength === 0 ? header : Verdict.SHORT_BODY);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("a result may take its task's place", () => {
  const view = viewOf(encodeHeader({ ...RESULT, type: PacketType.TASK, cursor: 41 }));
  executeHeader(view, 0, view, 0, 0);
  expect(readHeader(view, 0, PacketType.RESULT)).toEqual(RESULT);
});

test("an epoch travels as its low 32 bits", () => {
  expect(readResult({ ...RESULT, epoch: 2 ** 40 + 3 })).toEqual(RESULT);
});

test.each([
  ["an unknown verdict", { flags: Verdict.SHORT_BODY + 1 }, Verdict.BAD_FLAGS],
  ["a refusal that names a continuation", { flags: Verdict.BAD_KEY }, Verdict.RESERVED_BITS],
  ["a cursor that follows none", { cursor: 0 }, Verdict.BAD_CURSOR],
  ["a cursor of 2^53", { cursor: 2 ** 53 }, Verdict.BAD_CURSOR],
])("a result with %s is refused", (_, change, refusal) => {
  expect(readResult({ ...RESULT, ...change })).toBe(refusal);
});
