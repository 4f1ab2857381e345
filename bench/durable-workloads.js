// Usage: durable-workloads.js WORKLOAD DATABASE
// Plain JavaScript, so that `cold` times the product's start and not a TypeScript loader's.

import assert from "node:assert/strict";
import { openMachine } from "cursor-machine";
import { formatCount, IN_FLIGHT, inParallel, timeMs, untilIdle } from "./measure.js";

const PARKED = 2000;
const CHAIN = `
  local job = ...
  local total = job.from
  for _ = 1, job.steps do
    total = cursors.effect("increment", total)
  end
  return total`;

const [workload, path] = process.argv.slice(2);
const counts = { chains: 0, stepsAsked: 0, stepsRun: 0 };

async function increment(number) {
  counts.stepsRun++;
  return number + 1;
}

const machine = await openMachine({ path, effects: { increment } });
const program = await machine.install(CHAIN, { name: "chain" });

/** Runs one continuation of `steps` effects under an id of its own, and checks its result. */
async function runChain(steps) {
  const from = ++counts.chains;
  counts.stepsAsked += steps;
  const handle = await machine.spawn(program, { from, steps }, { id: `chain-${from}` });
  assert.equal(await handle.result(), from + steps);
}

/** Keeps IN_FLIGHT ten-step chains going for a while, lets them finish, and counts their steps. */
async function saturate(durationMs) {
  const endMs = performance.now() + durationMs;
  const before = counts.stepsRun;
  async function lane() {
    while (performance.now() < endMs) await runChain(10);
  }
  const tookMs = await timeMs(() => Promise.all(Array.from({ length: IN_FLIGHT }, lane)));
  return { steps: counts.stepsRun - before, tookMs };
}

async function sampleLatenciesMs(count) {
  const samples = [];
  while (samples.length < count) samples.push(await timeMs(() => runChain(3)));
  return samples.sort((left, right) => left - right);
}

await runChain(3);
const firstResultMs = performance.now();

const workloads = {
  cold: () => `${firstResultMs.toFixed(0)} ms from the start of the process to a 3-step result on a new database`,

  async latency() {
    await sampleLatenciesMs(100);
    const samples = await sampleLatenciesMs(500);
    const percentile = (share) => samples[Math.ceil(share * samples.length) - 1].toFixed(2);
    return `${percentile(0.5)} ms median and ${percentile(0.99)} ms at the 99th percentile, for a lone 3-step run`;
  },

  history: async () => `${(await timeMs(() => runChain(1000))).toFixed(0)} ms for one run of 1,000 steps`,

  /** Timed from the first signal sent to the last result received. */
  async signal() {
    const waiter = await machine.install("return cursors.mailbox(cursors.id()):receive() + 1", { name: "waiter" });
    const handles = [];
    await inParallel(PARKED, async (index) => {
      handles[index] = await machine.spawn(waiter, null, { id: `parked-${index}` });
    });
    await untilIdle(machine, PARKED);
    const tookMs = await timeMs(() =>
      inParallel(PARKED, async (index) => {
        await machine.mailbox(handles[index].id).send(index);
        assert.equal(await handles[index].result(), index + 1);
      }),
    );
    return `${formatCount((1000 * PARKED) / tookMs)} wakes a second, of ${formatCount(PARKED)} waiting runs`;
  },

  async steps() {
    await saturate(3000);
    const { steps, tookMs } = await saturate(8000);
    return `${formatCount((1000 * steps) / tookMs)} a second, with ${IN_FLIGHT} runs in flight`;
  },
};

const figures = await workloads[workload]();
assert.equal(counts.stepsRun, counts.stepsAsked, "each step must run exactly once");
console.log(`  ${workload.padEnd(8)} ${figures} (${Math.round(process.memoryUsage.rss() / 2 ** 20)} MiB resident)`);
await machine.close();
