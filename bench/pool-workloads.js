// Usage: pool-workloads.js WORKLOAD DATABASE

import assert from "node:assert/strict";
import { formatCount, inParallel, median, sleep, timeMs } from "./measure.js";
import { open, report, serve } from "./workload.js";

const ROUNDS = 3;
const WORKERS = [1, 2, "auto"];

/** Each step follows `job.width` Collatz sequences. */
const COLLATZ = `
  local job = ...
  local total = 0
  for _ = 1, job.steps do
    for start = 1000, 999 + job.width do
      local n = start
      while n > 1 do
        n = n % 2 == 0 and n // 2 or 3 * n + 1
        total = total + 1
      end
    end
    cursors.checkpoint()
  end
  return total`;

const SPINNERS = {
  "a loop": "while true do end",
  "a metamethod": "return setmetatable({}, { __index = function() while true do end end }).x",
  "a sort": "table.sort({ 1, 2 }, function() while true do end end)",
  "a pattern": 'return ("a"):rep(100000):find(".-.-.-b")',
};

function collatzSteps(width) {
  let total = 0;
  for (let start = 1000; start < 1000 + width; start++) {
    for (let n = start; n > 1; total++) n = n % 2 === 0 ? n / 2 : 3 * n + 1;
  }
  return total;
}

/** The settings take turns, so that noise falls on them all. Each time includes starting the threads. */
async function compareWorkers(count, job) {
  const expected = job.steps * collatzSteps(job.width);
  const samples = WORKERS.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, workers] of WORKERS.entries()) {
      const tookMs = await timeMs(async () => {
        const machine = await open({ workers });
        const program = await machine.install(COLLATZ);
        await inParallel(count, async () => assert.equal(await (await machine.spawn(program, job)).result(), expected));
        await machine.close();
      });
      samples[index].push(tookMs);
    }
  }
  const [singleMs, twoMs, autoMs] = samples.map(median);
  const stepMs = (singleMs / (count * job.steps)).toPrecision(2);
  const ratios = `${(singleMs / twoMs).toFixed(2)}x with 2, ${(singleMs / autoMs).toFixed(2)}x by default`;
  report(`${count} runs of ${job.steps} x ${stepMs} ms: ${formatCount(singleMs)} ms with 1 worker, ${ratios}`);
}

await serve({
  async compute() {
    await compareWorkers(16, { steps: 1, width: 200_000 });
    await compareWorkers(16, { steps: 40, width: 10_000 });
  },

  async "break-even"() {
    for (const width of [1, 30, 100, 300, 1000]) {
      await compareWorkers(200, { steps: Math.ceil(15_000 / (width + 40)), width });
    }
  },

  /** From the spawn of the spinner on, so that finding it out and starting its thread are included. */
  async fairness() {
    for (const [what, source] of Object.entries(SPINNERS)) {
      const machine = await open();
      const [spinner, other] = [await machine.install(source), await machine.install("return 1")];
      const runOther = async () => assert.equal(await (await machine.spawn(other)).result(), 1);
      await runOther();
      const endsAt = performance.now() + 1500;
      const worstMs = async (work) => {
        let worst = 0;
        while (performance.now() < endsAt) worst = Math.max(worst, await timeMs(work));
        return worst;
      };
      const [handle, stepMs, timerMs] = await Promise.all([
        machine.spawn(spinner),
        worstMs(runOther),
        worstMs(() => sleep(1)),
      ]);
      assert.equal((await handle.inspect()).status, "leased");
      await machine.close();
      report(
        `beside ${what}: at worst ${formatCount(stepMs)} ms for a run, ${formatCount(timerMs)} ms for a 1 ms timer`,
      );
    }
  },
});
