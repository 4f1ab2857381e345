// Usage: pool-workloads.js WORKLOAD DATABASE

import assert from "node:assert/strict";
import { formatCount, inParallel, median, sleep, timeMs } from "./measure.js";
import { open, report, serve } from "./workload.js";

const ROUNDS = 5;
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

/**
 * The settings take turns, so that noise falls on them all. The first round is left out unless `isCold`, in which case
 * each round opens a new machine, and includes starting its threads and optimising the program in each.
 */
async function compareWorkers(count, job, isCold = false) {
  const expected = job.steps * collatzSteps(job.width);
  const machines = new Map();
  async function run(workers) {
    const machine = machines.get(workers) ?? (await open({ workers }));
    const program = await machine.install(COLLATZ);
    await inParallel(count, async () => assert.equal(await (await machine.spawn(program, job)).result(), expected));
    if (isCold) await machine.close();
    else machines.set(workers, machine);
  }
  if (!isCold) for (const workers of WORKERS) await run(workers);
  const rounds = [];
  while (rounds.length < ROUNDS) {
    rounds.push([]);
    for (const workers of WORKERS) rounds.at(-1).push(await timeMs(() => run(workers)));
  }
  for (const machine of machines.values()) await machine.close();
  const stepMs = Number((median(rounds.map(([singleMs]) => singleMs)) / (count * job.steps)).toPrecision(2));
  const gain = (index) => `${median(rounds.map((times) => times[0] / times[index])).toFixed(2)}x`;
  const what = `${count} runs of ${job.steps} x ${stepMs} ms${isCold ? ", from a cold start" : ""}`;
  report(`${what}: ${gain(1)} with 2 workers, ${gain(2)} by default`);
}

await serve({
  async compute() {
    await compareWorkers(8, { steps: 1, width: 400_000 });
    await compareWorkers(16, { steps: 1, width: 600_000 }, true);
    await compareWorkers(16, { steps: 10, width: 40_000 });
  },

  async "break-even"() {
    for (const width of [1, 300, 1000, 3000, 10_000]) {
      await compareWorkers(200, { steps: Math.ceil(25_000 / (width + 300)), width });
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
