// The workloads that every system runs. A system is a module that exports `start({ folder, workload, defer })`, which
// keeps its data in `folder`, gives `defer` whatever must be stopped, and resolves to:
//   chain(id, steps, from)  runs `steps` durable calls of `increment`, and resolves to the last result
//   park(id)                starts a run that waits for a number and returns it plus one; once it is waiting, resolves
//                           to `wake(number)`, which sends the number and resolves to the run's result
//   parked                  how many runs `signal` parks, for a system too slow for the usual number

import assert from "node:assert/strict";
import { inParallel, sleep, timeMs } from "./measure.js";

const PARKED = 2000;
const SETTLE_MS = 1000;

const counts = { runs: 0, stepsAsked: 0, stepsRun: 0 };

/** The body of every step. It is counted, so that a skipped or repeated step fails the workload. */
export async function increment(number) {
  counts.stepsRun++;
  return number + 1;
}

async function runChain(system, steps) {
  const from = ++counts.runs;
  counts.stepsAsked += steps;
  assert.equal(await system.chain(`run-${from}`, steps, from), from + steps);
}

async function sortedLatenciesMs(system, most, budgetMs) {
  const samples = [];
  const deadlineMs = performance.now() + budgetMs;
  while (samples.length < most && performance.now() < deadlineMs) samples.push(await timeMs(() => runChain(system, 3)));
  return samples.sort((left, right) => left - right);
}

export const WORKLOADS = {
  /** From the start of the process, with an empty folder, to the first result. */
  async cold() {
    const coldMs = performance.now();
    await sleep(SETTLE_MS);
    const { residentMiB } = await import("./resident-memory.js");
    return { coldMs, idleMiB: residentMiB() };
  },

  async latency(system) {
    await sortedLatenciesMs(system, 100, 1000);
    const samples = await sortedLatenciesMs(system, 500, 8000);
    const percentile = (share) => samples[Math.ceil(share * samples.length) - 1];
    return { p50Ms: percentile(0.5), p99Ms: percentile(0.99) };
  },

  async history(system) {
    return { historyMs: await timeMs(() => runChain(system, 1000)) };
  },

  /** From the first signal sent to the last result received. */
  async signal(system) {
    const { parked = PARKED } = system;
    const wakers = [];
    await inParallel(parked, async (index) => {
      wakers[index] = await system.park(`run-${++counts.runs}`);
    });
    await sleep(SETTLE_MS);
    const tookMs = await timeMs(() =>
      inParallel(parked, async (index) => assert.equal(await wakers[index](index), index + 1)),
    );
    return { wakesPerSecond: (1000 * parked) / tookMs };
  },

  /** Warms up with doubling batches until one takes 2 s, which sizes a batch of about 8 s. */
  async steps(system) {
    const timeBatchMs = (runs) => timeMs(() => inParallel(runs, () => runChain(system, 10)));
    let warmRuns = 16;
    let warmMs = 0;
    while (warmMs < 2000) {
      warmRuns *= 2;
      warmMs = await timeBatchMs(warmRuns);
    }
    const runs = Math.ceil((8000 * warmRuns) / warmMs);
    return { stepsPerSecond: (1000 * 10 * runs) / (await timeBatchMs(runs)) };
  },
};

/** Every workload follows one 3-step run, which is the one that `cold` times. */
export async function runWorkload(system, workload) {
  await runChain(system, 3);
  const figures = await WORKLOADS[workload](system);
  assert.equal(counts.stepsRun, counts.stepsAsked, "each step must run exactly once");
  return figures;
}
