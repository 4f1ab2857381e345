// Usage: operations-workloads.js WORKLOAD DATABASE

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { backup, transactional } from "cursor-machine";
import { formatCount, IN_FLIGHT, inParallel, median, timeMs } from "./measure.js";
import { open, path, report, serve } from "./workload.js";

const ROUNDS = 5;
const perSecond = (count, ms) => formatCount((1000 * count) / ms);

/** A queue that is stopped, and kept at its length, with what times `count` starts from it. */
async function openQueue(entries, keys) {
  let [added, left, reached] = [0, 0, () => {}];
  const machine = await open({ effects: { note: () => void (--left === 0 && reached()) } });
  await machine.install(`cursors.effect("note")`, { name: "job" });
  await machine.queue("q", { concurrency: 0 });
  const add = (count) =>
    inParallel(count, () => machine.spawn("job", null, { queue: "q", key: ++added % keys, priority: added % 3 }), 4096);
  const fillMs = await timeMs(() => add(entries));
  async function timeStarts(count) {
    left = count;
    const ms = await timeMs(async () => {
      const done = new Promise((resolve) => (reached = resolve));
      await machine.queue("q", { concurrency: IN_FLIGHT, keyConcurrency: 4 });
      await done;
    });
    await machine.queue("q", { concurrency: 0, keyConcurrency: 4 });
    await machine.runFor("1s");
    await add(entries - (await machine.queues())[0].waiting);
    return ms;
  }
  return { fillMs, timeStarts };
}

async function queue() {
  const STARTS = 4000;
  const [short, long] = [await openQueue(5000, 100), await openQueue(1_000_000, 10_000)];
  const times = [[], []];
  for (let round = 0; round <= ROUNDS; round++)
    for (const [index, { timeStarts }] of [short, long].entries()) times[index].push(await timeStarts(STARTS));
  const [shortMs, longMs] = times.map((each) => median(each.slice(1)));
  report(`5,000 entries and 100 keys: ${perSecond(STARTS, shortMs)} runs a second`);
  report(`1,000,000 and 10,000: ${perSecond(STARTS, longMs)}, or ${(longMs / shortMs).toFixed(2)}x the time`);
  report(`filling it: ${perSecond(1_000_000, long.fillMs)} entries a second`);
}

async function timeEffects(machine, name, continuations, each) {
  const program = await machine.install(`for n = 1, ${each} do cursors.effect("${name}", n) end`);
  const run = () => inParallel(continuations, async () => (await machine.spawn(program)).result());
  const times = [];
  while (times.length < ROUNDS) times.push(await timeMs(run));
  return perSecond(continuations * each, median(times));
}

async function throttle() {
  const machine = await open({ effects: { free: () => {}, rated: () => {} } });
  await machine.throttle("rated", { limit: 1_000_000, per: "1s" });
  for (const name of ["free", "rated"])
    report(`${name}: ${await timeEffects(machine, name, IN_FLIGHT, 40)} effects a second`);
}

async function schedule() {
  const COUNT = 2000;
  let now = Date.now();
  const machine = await open({ clock: () => now });
  await machine.install("return 1", { name: "job" });
  const options = { cron: "30 2 * * *", timezone: "Europe/Oslo", program: "job" };
  const makeMs = await timeMs(() => inParallel(COUNT, (index) => machine.schedule(`s${index}`, options)));
  now += 86_400_000;
  const fireMs = await timeMs(() => machine.runFor("1s"));
  assert.equal((await machine.metrics()).statuses.done, COUNT);
  report(`${perSecond(COUNT, makeMs)} made and ${perSecond(COUNT, fireMs)} fired a second`);
}

async function booking() {
  const book = transactional((cents, transaction) => void transaction.run("INSERT INTO ledger VALUES (?)", [cents]));
  const machine = await open({ effects: { book } });
  await machine.transaction([{ exec: "CREATE TABLE ledger (cents INTEGER)" }]);
  report(`transactional effects, one at a time: ${await timeEffects(machine, "book", 1, 500)} a second`);
  report(`${IN_FLIGHT} in flight: ${await timeEffects(machine, "book", IN_FLIGHT, 20)} a second`);
  assert.deepEqual(await machine.query("SELECT count(*) AS count FROM ledger"), [
    { count: ROUNDS * (500 + IN_FLIGHT * 20) },
  ]);
}

async function storage() {
  for (const count of [10_000, 100_000]) {
    const file = `${path}-${count}-runs`;
    const machine = await open({ path: file, effects: { work: (number) => number } });
    const program = await machine.install(
      `print("order " .. ... .. " began") for n = 1, 3 do cursors.effect("work", n) end`,
    );
    await inParallel(count, async (index) => (await machine.spawn(program, index)).result());
    const searches = [];
    for (const word of [77, 78])
      searches.push(await timeMs(async () => assert.equal((await machine.search(`order ${word}`)).length, 1)));
    const backupMs = await timeMs(() => backup(file, `${file}-copy`));
    const megabytes = (statSync(`${file}-copy`).size / 1e6).toFixed(0);
    const delays = monitorEventLoopDelay({ resolution: 1 });
    delays.enable();
    const pruneMs = await timeMs(async () =>
      assert.equal((await machine.prune({ olderThan: 0 })).continuations, count),
    );
    delays.disable();
    report(
      `${formatCount(count)} runs, ${megabytes} MB: backup ${backupMs.toFixed(0)} ms; search ${searches[0].toFixed(0)} ms at first, then ${searches[1].toFixed(1)}`,
    );
    report(
      `  prune ${perSecond(count, pruneMs)} runs a second, in slices of ${(delays.max / 1e6).toFixed(0)} ms at most, to ${(statSync(file).size / 1e6).toFixed(1)} MB`,
    );
  }
}

await serve({ queue, throttle, schedule, booking, storage });
