// The workloads that run in the page, on the built package with its default settings. Handlers are on the page.

import { openMachine } from "/cursor-machine/index.js";
import { CHAIN } from "../chain.js";
import assert from "./assert.js";

const IN_FLIGHT = 256;

/** Gives the median time of `work` in milliseconds, after as many runs again to warm up. */
async function medianMs(count, work) {
  const samples = [];
  for (let index = 0; index < 2 * count; index++) {
    const startMs = performance.now();
    await work(index);
    if (index >= count) samples.push(performance.now() - startMs);
  }
  return samples.sort((left, right) => left - right)[count >> 1];
}

async function withChains(storage, work) {
  const counts = { runs: 0, asked: 0, run: 0 };
  async function increment(number) {
    counts.run++;
    return number + 1;
  }
  const machine = await openMachine({ path: "bench", storage, effects: { increment } });
  const program = await machine.install(CHAIN);
  const figures = await work(async (steps) => {
    const from = ++counts.runs;
    counts.asked += steps;
    assert.equal(await (await machine.spawn(program, { from, steps })).result(), from + steps);
  });
  assert.equal(counts.run, counts.asked);
  await machine.close();
  return figures;
}

/** A timer that is set again as it fires is late by however long the page's thread was kept. */
function watchThread() {
  const seen = { longTasks: 0, longestGapMs: 0 };
  const observer = new PerformanceObserver((list) => {
    seen.longTasks += list.getEntries().length;
  });
  observer.observe({ type: "longtask" });
  let lastMs = performance.now();
  const timer = setInterval(() => {
    seen.longestGapMs = Math.max(seen.longestGapMs, performance.now() - lastMs);
    lastMs = performance.now();
  }, 4);
  return () => {
    clearInterval(timer);
    return { ...seen, longTasks: seen.longTasks + observer.takeRecords().length };
  };
}

async function keepInFlight(runChain, durationMs) {
  const startMs = performance.now();
  let steps = 0;
  async function lane() {
    for (; performance.now() - startMs < durationMs; steps += 10) await runChain(10);
  }
  await Promise.all(Array.from({ length: IN_FLIGHT }, lane));
  return (1000 * steps) / (performance.now() - startMs);
}

globalThis.workloads = {
  steps: (storage) =>
    withChains(storage, async (runChain) => {
      const stopWatching = watchThread();
      await keepInFlight(runChain, 2000);
      const stepsPerSecond = await keepInFlight(runChain, 4000);
      return { stepsPerSecond, ...stopWatching(), loneMs: await medianMs(50, () => runChain(3)) };
    }),

  /** From the start of the page's loading. */
  cold: () => withChains(undefined, (runChain) => runChain(3).then(() => performance.now())),

  /** Keeps the database open, so that the next tab is served through this one. */
  own: (mode) => openMachine({ path: "bench", mode }).then(() => {}),

  async pipeline() {
    const machine = await openMachine({ path: "bench", mode: "manual" });
    const sequentialMs = await medianMs(200, async (index) => {
      await machine.check(`return ${index}`);
      const handle = await machine.spawn(await machine.install(`return ${index}`));
      await machine.tick();
      assert.equal(await handle.result(), index);
    });
    const pipelinedMs = await medianMs(200, async (index) => {
      const result = await machine.batch((batched) => {
        batched.check(`return -${index}`);
        const handle = batched.spawn(batched.install(`return -${index}`));
        batched.tick();
        return handle.result();
      });
      assert.equal(result, -index);
    });
    await machine.close();
    return { sequentialMs, pipelinedMs };
  },

  commits: (name) =>
    new Promise((resolve, reject) => {
      const worker = new Worker(`/bench/browser/commits.js?name=${name}`, { type: "module" });
      worker.onmessage = ({ data }) => (typeof data === "string" ? reject(new Error(data)) : resolve(data));
      worker.onerror = ({ message }) => reject(new Error(message));
    }),
};

if (location.search === "?cold") globalThis.coldMs = workloads.cold();
