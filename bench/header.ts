// Times executing task headers in TypeScript and in both builds of the portable core. Headers arrive in a buffer of
// the host's and their results must leave in one, so the core's times include copying both ways.

import assert from "node:assert/strict";
import { buildCore, type Core, TARGETS } from "../abi/build-core.ts";
import { executeHeader, HEADER_BYTES, PacketType, writeHeader } from "../src/executor/header.ts";
import { describeMachine } from "./run-workloads.ts";

const BATCH_SIZES = [1, 256];
const HEADERS_A_ROUND = 5_120_000;
const ROUNDS = 7;

interface Batch {
  readonly count: number;
  readonly tasks: Uint8Array;
  readonly taskLengths: Uint32Array;
  readonly results: Uint8Array;
  readonly resultBodyLengths: Uint32Array;
}

function newBatch(count: number): Batch {
  const tasks = new Uint8Array(count * HEADER_BYTES);
  const taskLengths = Uint32Array.from({ length: count }, (_, index) => HEADER_BYTES + index);
  for (let index = 0; index < count; index++) {
    const header = { type: PacketType.TASK, flags: index % 4, key: 1 + index, cursor: 7 * index, epoch: 9 * index };
    writeHeader(new DataView(tasks.buffer), index * HEADER_BYTES, { ...header, bodyLength: index });
  }
  return { count, tasks, taskLengths, results: new Uint8Array(tasks.length), resultBodyLengths: taskLengths.slice() };
}

function inTypeScript({ count, tasks, taskLengths, results, resultBodyLengths }: Batch): () => void {
  const taskView = new DataView(tasks.buffer);
  const resultView = new DataView(results.buffer);
  return () => {
    for (let index = 0; index < count; index++) {
      const offset = index * HEADER_BYTES;
      executeHeader(taskView, offset, resultView, offset, resultBodyLengths[index], taskLengths[index]);
    }
  };
}

function inWasm(core: Core, { count, tasks, taskLengths, results, resultBodyLengths }: Batch): () => void {
  const headers = new Uint8Array(core.memory.buffer, 0, tasks.length);
  const lengths = new Uint32Array(core.memory.buffer, tasks.length, 2 * count);
  const taskLengthsAt = lengths.byteOffset;
  const resultBodyLengthsAt = taskLengthsAt + taskLengths.byteLength;
  function executeOne(): void {
    headers.set(tasks);
    core.cm_execute_header(0, taskLengths[0], 0, resultBodyLengths[0]);
    results.set(headers);
  }
  function executeMany(): void {
    headers.set(tasks);
    lengths.set(taskLengths);
    lengths.set(resultBodyLengths, count);
    core.cm_execute_headers(0, taskLengthsAt, 0, resultBodyLengthsAt, count);
    results.set(headers);
  }
  return count === 1 ? executeOne : executeMany;
}

function bestNsPerHeader(executeBatch: () => void, count: number): number {
  let bestMs = Infinity;
  for (let round = 0; round < ROUNDS; round++) {
    const startMs = performance.now();
    for (let done = 0; done < HEADERS_A_ROUND; done += count) executeBatch();
    bestMs = Math.min(bestMs, performance.now() - startMs);
  }
  return (1e6 * bestMs) / HEADERS_A_ROUND;
}

const executors = new Map([["TypeScript", inTypeScript]]);
for (const target of TARGETS) {
  const { core } = await buildCore(target);
  executors.set(`Wasm, ${target}`, (batch) => inWasm(core, batch));
}

console.log(`Nanoseconds a header, the best of ${ROUNDS} rounds: ${describeMachine()}`);
for (const [name, prepare] of executors) {
  const figures = BATCH_SIZES.map((count) => {
    const [batch, expected] = [newBatch(count), newBatch(count)];
    const ns = bestNsPerHeader(prepare(batch), count);
    inTypeScript(expected)();
    assert.deepEqual(batch.results, expected.results);
    return `${ns.toFixed(1).padStart(5)} in batches of ${count}`;
  });
  console.log(`  ${name.padEnd(13)}${figures.join(", ")}`);
}
