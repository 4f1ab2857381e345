// Usage: mending-workloads.js WORKLOAD DATABASE

import assert from "node:assert/strict";
import { formatCount, inParallel, timeMs, untilIdle } from "./measure.js";
import { open, report, serve } from "./workload.js";

const WAITING = 100_000;
const FEW = 5000;
const STATES = 10_000;

const ORDER = `
  local id = ...
  local order = { id = id, lines = { { sku = "a", cents = 500 }, { sku = "b", cents = 400 } } }
  local function total()
    local cents = 0
    for _, line in ipairs(order.lines) do cents = cents + line.cents end
    return cents
  end
  local function approve() return cursors.take({ "approval", order.id }, { timeout = "30d" }) end
  if approve() then return total() end`;

/** It adds a function, a capture of it and a local, so every frame and closure is laid out anew. */
const EDITED = ORDER.replace("local function total", "local function taxed(cents) return cents * 2 end\n$&").replace(
  "return cents\n",
  "return taxed(cents)\n",
);

const CHARGE = 'local cents = cursors.effect("charge", ...) return cents.total';
const effects = { charge: (cents) => cents };

const perSecond = (count, ms) => `${formatCount((1000 * count) / ms)} a second`;

async function spawnMany(machine, source, count) {
  const program = await machine.install(source);
  const handles = [];
  await inParallel(count, async (index) => handles.push(await machine.spawn(program, index)), 1000);
  return handles;
}

await serve({
  async upgrade() {
    const machine = await open();
    const [first] = await spawnMany(machine, ORDER, WAITING);
    await untilIdle(machine, WAITING);
    const program = await machine.install(EDITED);
    for (const dryRun of [true, false]) {
      const ms = await timeMs(async () => {
        assert.deepEqual(await machine.upgrade(program, { dryRun }), { upgraded: WAITING, unchanged: 0, refused: [] });
      });
      report(`${formatCount(WAITING)} waiting, ${dryRun ? "tried" : "moved"} in ${(ms / 1000).toFixed(1)} s`);
    }
    await machine.space.out(["approval", 0]);
    assert.equal(await first.result(), 1800);
  },

  async retry() {
    const machine = await open({ effects });
    const handles = await spawnMany(machine, CHARGE, FEW);
    await Promise.allSettled(handles.map((handle) => handle.result()));
    const ms = await timeMs(async () => {
      assert.equal((await machine.upgrade({ source: CHARGE.replace(".total", "") })).upgraded, FEW);
      await inParallel(FEW, async (index) => {
        await handles[index].retry();
        assert.equal(await handles[index].result(), index);
      });
    });
    report(`failed orders upgraded, retried and finished: ${perSecond(FEW, ms)}`);
  },

  async fork() {
    const machine = await open({ effects });
    const original = await machine.spawn(await machine.install(CHARGE), { total: 9 });
    await original.result();
    const forkOnce = async () => assert.equal(await (await original.fork({ at: 1 })).result(), 9);
    report(`forks made and finished: ${perSecond(FEW, await timeMs(() => inParallel(FEW, forkOnce)))}`);
  },

  async watch() {
    const machine = await open();
    const handle = await machine.spawn(await machine.install("for n = 1, ... do cursors.checkpoint(n) end"), STATES);
    for (const when of ["as they commit", "from history"]) {
      let seen = 0;
      const ms = await timeMs(async () => {
        for await (const { type, state } of handle.watch({ states: true }))
          if (type === "state") assert.equal(state, ++seen);
      });
      assert.equal(seen, STATES);
      report(`states ${when}: ${perSecond(STATES, ms)}`);
    }
  },
});
