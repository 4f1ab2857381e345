// Usage: reopen.js DATABASE resume STEPS, or reopen.js DATABASE work
// Opens a body that growth-workloads.js made, in a process of its own, and prints its figures as JSON.

import assert from "node:assert/strict";
import { openMachine } from "cursor-machine";
import { CHAIN } from "./chain.js";
import { inParallel, sleep, timeMs } from "./measure.js";
import { residentMiB } from "./resident-memory.js";

const RUNS = 5000;

const [path, task, steps] = process.argv.slice(2);

let machine;
const openMs = await timeMs(async () => {
  machine = await openMachine({ path, effects: { increment: async (number) => number + 1 } });
});

async function resume() {
  const resumeMs = await timeMs(async () => {
    await machine.mailbox("go").send(1);
    assert.equal(await (await machine.get("long")).result(), Number(steps) + 1);
  });
  return { resumeMs };
}

async function work() {
  await sleep(100);
  const idleMiB = residentMiB();
  const chain = await machine.install(CHAIN);
  const run = async (from) => assert.equal(await (await machine.spawn(chain, { from, steps: 10 })).result(), from + 10);
  await inParallel(RUNS / 5, run);
  const tookMs = await timeMs(() => inParallel(RUNS, run));
  return { idleMiB, stepsPerSecond: (1000 * 10 * RUNS) / tookMs, busyMiB: residentMiB() };
}

console.log(JSON.stringify({ openMs, ...(await { resume, work }[task]()) }));
await machine.close();
