import { readFileSync } from "node:fs";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { type Build, buildCore, TARGETS } from "../../abi/build-core.ts";
import fixtures from "../../abi/fixtures.json";
import { checkHeader, executeHeader, HEADER_BYTES, PacketType, Verdict } from "../../src/executor/header.ts";
import { encodeHeader, fromHex, packets, toHex, validHeaders, viewOf } from "./packets.ts";

// Addresses in the core's memory. The headers' are odd, since the core promises to need no alignment.
const TASKS = 1;
const RESULTS = 10_001;
const TASK_LENGTHS = 20_000;
const RESULT_BODY_LENGTHS = 30_000;
const UNTOUCHED = 0xa5;

function executeInTypeScript({ bytes, length, resultBodyLength }) {
  const result = new Uint8Array(HEADER_BYTES);
  const verdict = executeHeader(viewOf(bytes), 0, viewOf(result), 0, resultBodyLength, length);
  return { verdict, result: toHex(result) };
}

describe.each(TARGETS)("the %s core", (target) => {
  let build: Build;
  let memory: Uint8Array;
  beforeAll(async () => {
    build = await buildCore(target);
    memory = new Uint8Array(build.core.memory.buffer);
  }, 60_000);

  const headersAt = (address: number, count = 1) => toHex(memory.subarray(address, address + count * HEADER_BYTES));

  function execute({ bytes, length, resultBodyLength }, resultAddress = RESULTS) {
    memory.fill(UNTOUCHED).set(bytes, TASKS);
    const verdict = build.core.cm_execute_header(TASKS, length, resultAddress, resultBodyLength);
    return { verdict, result: headersAt(resultAddress) };
  }

  test(`uses ${target === "simd" ? "vector" : "no vector"} instructions, and has no imports, globals or data`, () => {
    expect(/v128|i\d+x\d+/.test(build.text)).toBe(target === "simd");
    expect(build.text).not.toMatch(/\((import|global|data|start) /);
  });

  test("exports the functions of the C header, with as many parameters", () => {
    const source = readFileSync(new URL("../../abi/cursor_machine.h", import.meta.url), "utf8");
    const declared = [...source.matchAll(/ (cm_\w+)\(([^)]*)\);/g)].map(([, name, list]) => [
      name,
      list.split(",").length,
    ]);
    const { memory: _, ...functions } = build.core;
    expect(Object.entries(functions).map(([name, { length }]) => [name, length])).toEqual(declared);
  });

  test.each(fixtures)("gives the frozen result for $name", ({ task, resultBodyLength, verdict, result }) => {
    const bytes = fromHex(task);
    expect(execute({ bytes, length: bytes.length, resultBodyLength })).toEqual({
      verdict,
      result: toHex(fromHex(result)),
    });
  });

  test("reads nothing past a short packet", () => {
    expect(build.core.cm_execute_header(memory.length - 3, 3, RESULTS, 0)).toBe(Verdict.SHORT_HEADER);
  });

  test("writes headers as TypeScript does", () => {
    const property = fc.property(validHeaders, (header) => {
      const { type, flags, key, cursor, epoch, bodyLength } = header;
      memory.fill(UNTOUCHED);
      build.core.cm_write_header(TASKS, type, flags, BigInt(key), BigInt(cursor), epoch, bodyLength);
      expect(headersAt(TASKS)).toBe(toHex(encodeHeader(header)));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test("checks and executes random and malformed headers as TypeScript does", () => {
    const seen = new Set();
    const property = fc.property(packets, fc.constantFrom(RESULTS, TASKS), (packet, resultAddress) => {
      memory.set(packet.bytes, TASKS);
      for (const type of Object.values(PacketType)) {
        const expected = checkHeader(viewOf(packet.bytes), 0, type, packet.length);
        expect(build.core.cm_check_header(TASKS, packet.length, type)).toBe(expected);
        seen.add(`${type} ${expected}`);
      }
      expect(execute(packet, resultAddress)).toEqual(executeInTypeScript(packet));
    });
    fc.assert(property, { seed: 1, numRuns: 5000 });
    expect(seen.size, "every verdict must be reached, for both types").toBe(2 * Object.keys(Verdict).length);
  });

  test("executes a batch as TypeScript does each header, and writes no further", () => {
    const property = fc.property(fc.array(packets, { maxLength: 40, size: "max" }), (batch) => {
      memory.fill(UNTOUCHED);
      for (const [index, { bytes, length, resultBodyLength }] of batch.entries()) {
        memory.set(bytes, TASKS + index * HEADER_BYTES);
        viewOf(memory).setUint32(TASK_LENGTHS + 4 * index, length, true);
        viewOf(memory).setUint32(RESULT_BODY_LENGTHS + 4 * index, resultBodyLength, true);
      }
      const refusals = build.core.cm_execute_headers(TASKS, TASK_LENGTHS, RESULTS, RESULT_BODY_LENGTHS, batch.length);
      const expected = batch.map(executeInTypeScript);
      expect(refusals).toBe(expected.filter(({ verdict }) => verdict !== Verdict.ACCEPTED).length);
      expect(headersAt(RESULTS, batch.length)).toBe(expected.map(({ result }) => result).join(""));
      expect(memory[RESULTS + batch.length * HEADER_BYTES]).toBe(UNTOUCHED);
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });
});
