// Usage: resumes.js [CONTINUATIONS] [BATCH_SIZE] [POOL_WIDTH]
// The scheduler alone, in memory: each round resumes every continuation once, from one checkpoint to its next.

import assert from "node:assert/strict";
import { openMachine } from "cursor-machine";
import { formatCount, inParallel, median, timeMs } from "./measure.js";

const SOURCE = `
  local count = 0
  while true do
    count = count + 1
    cursors.checkpoint()
  end`;
const BUDGET_MS = 3000;
const FEWEST_ROUNDS = 3;

const given = process.argv.slice(2);
if (given.length > 3 || !given.every((text) => /^[1-9]\d*$/.test(text))) {
  console.error("usage: npm run benchmark:cursor-machine -- [CONTINUATIONS] [BATCH_SIZE] [POOL_WIDTH], each from 1");
  process.exit(2);
}
const [count = 2000, batchSize = 128, workers = 1] = given.map(Number);

const machine = await openMachine({ path: ":memory:", mode: "manual", batchSize, workers });
const program = await machine.install(SOURCE);
await inParallel(count, () => machine.spawn(program));

let [asked, done] = [0, 0];

/** A batch may run past the end of a round, so the rate is of the steps that were really taken. */
async function resumesPerSecond() {
  const before = done;
  asked = Math.max(asked + count, done + 1);
  const tookMs = await timeMs(async () => {
    while (done < asked) done += (await machine.tick()).steps;
  });
  return (1000 * (done - before)) / tookMs;
}

const before = (await machine.metrics()).counters;
const first = await resumesPerSecond();
const rates = [];
const endsAt = performance.now() + BUDGET_MS;
while (rates.length < FEWEST_ROUNDS || performance.now() < endsAt) rates.push(await resumesPerSecond());
const { counters, statuses } = await machine.metrics();
await machine.close();

const grown = (name) => counters[name] - before[name];
assert.equal(grown("steps"), done);
assert.equal(statuses.runnable + statuses.leased, count);
const perRound = (name) => (grown(name) * count) / done;
console.log(`${formatCount(count)} continuations in memory, batches of ${batchSize}, pool width ${workers}: Node ${process.version}
  ${formatCount(median(rates))} resumes a second, the median of ${rates.length} rounds
  ${formatCount(first)} in the round before those, which starts them while V8 is cold
  ${((2 * perRound("batches")) / count).toPrecision(2)} crossings per continuation: tasks out and results back, once a batch
  ${formatCount(perRound("transactions"))} transactions a round`);
