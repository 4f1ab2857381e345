import { expect, test } from "vitest";
import { openDriver } from "../../src/hosts/node/sqlite.ts";
import { BUSY_GRACE_MS, LEASE_MS } from "../../src/scheduler/peers.ts";
import { POLL_MS } from "../../src/scheduler/pump.ts";
import { failureOf, gate, intercept, linesOf, START, start, statusOf, testBody, turns } from "../machine/harness.ts";
import { handWorker } from "./harness.ts";

const CHAIN = `local x = 0 for _ = 1, ... do x = cursors.effect("add", x) end return x`;
const YEAR_MS = 365 * 86_400_000;

test("timers outlast a restart, however long they are, and never fire early", async () => {
  const body = testBody();
  const first = await body.open();
  const { id } = await start(
    first,
    `cursors.sleep("3650d") cursors.sleep_until(cursors.now() + 5) return cursors.now()`,
  );
  await first.close();
  const handle = await (await body.open()).get(id);
  await body.advance(10 * YEAR_MS - 1);
  expect(await handle.inspect()).toMatchObject({
    cursor: 1,
    waitingFor: { kind: "sleep", until: START + 10 * YEAR_MS },
  });
  await body.advance(1);
  await body.advance(5);
  expect(await handle.result()).toBe(START + 10 * YEAR_MS + 5);
});

test("a delayed spawn starts when it is due", async () => {
  const body = testBody();
  const handle = await start(await body.open(), "return cursors.now()", null, { delay: "1m" });
  await body.advance(59_999);
  expect(await statusOf(handle)).toBe("sleeping");
  await body.advance(1);
  expect(await handle.result()).toBe(START + 60_000);
});

test("an idle body holds one slow timer, and its sleeping and blocked continuations cost it no statement", async () => {
  const body = testBody();
  const statements = [];
  const machine = await body.openWith({ driver: intercept((sql) => statements.push(sql)), host: { onHint() {} } });
  await start(machine, `cursors.sleep("1d")`);
  await start(machine, `cursors.effect("ungranted")`);
  await turns();
  statements.length = 0;
  await turns(50);
  expect(statements).toEqual([]);
  for (let second = 0; second < 20; second++) await body.advance(POLL_MS);
  expect([...body.clock.timers].map((timer) => timer.delayMs)).toEqual([POLL_MS]);
  expect(statements.filter((sql) => /continuations|effects|FULL/.test(sql))).toEqual([]);
});

test("each effect starts after a synced commit, and a lone step costs one", async () => {
  const body = testBody();
  const events = [];
  let isSynced = false;
  const driver = intercept((sql) => {
    if (sql.includes("synchronous")) isSynced = sql.includes("FULL");
    if (sql === "COMMIT") events.push(isSynced ? "sync" : "commit");
  });
  const add = (x) => events.push("effect") && x + 1;
  const machine = await body.openWith({ driver }, { effects: { add } });
  const program = await machine.install(CHAIN);
  events.length = 0;
  expect(await (await machine.spawn(program, 3)).result()).toBe(3);
  expect(events.join(" ")).toBe(`commit ${"sync effect ".repeat(3)}sync`);
});

test("one sync serves every continuation that is ready", async () => {
  const machine = await testBody().open({ effects: { add: (x) => x + 1 } });
  const program = await machine.install(CHAIN);
  const run = async () => (await machine.spawn(program, 10)).result();
  expect(await Promise.all(Array.from({ length: 200 }, run))).toEqual(Array(200).fill(10));
  const { counters, statuses } = await machine.metrics();
  expect(counters).toMatchObject({ steps: 2200, effect_attempts: 2000, restores: 0, stale_steps: 0 });
  expect(counters.synced_transactions).toBeLessThan(220);
  expect(statuses).toMatchObject({ done: 200, runnable: 0 });
});

test("a continuation that never stops stepping starves no other", async () => {
  const machine = await testBody().open({ effects: { add: (x) => x + 1 }, batchSize: 1 });
  await start(machine, CHAIN, 1e9);
  await start(machine, "while true do cursors.checkpoint() end");
  expect(await (await start(machine, CHAIN, 3)).result()).toBe(3);
});

test("a step whose intent fails is rolled back alone, and its neighbours commit", async () => {
  const body = testBody();
  const work = gate();
  const machine = await body.open({ mode: "manual", effects: { work } });
  body.query(
    `CREATE TRIGGER refuse AFTER INSERT ON effects WHEN new.position = 1 BEGIN SELECT raise(ABORT, 'refused'); END`,
  );
  const program = await machine.install(`print("began") cursors.effects(...)`);
  const lists = [
    [["work", "a"]],
    [
      ["work", "b"],
      ["work", "c"],
    ],
    [["work", "d"]],
  ];
  const handles = await Promise.all(lists.map((list) => machine.spawn(program, list)));
  await machine.tick();
  expect(await Promise.all(handles.map(statusOf))).toEqual(["awaiting", "failed", "awaiting"]);
  expect(await Promise.all(handles.map(linesOf))).toEqual([["began"], [], ["began"]]);
  expect(work.calls.map((call) => call.payload)).toEqual(["a", "d"]);
  expect((await handles[1].history()).map((entry) => entry.kind)).toEqual(["start", "failed"]);
});

test("the state of a step that did not commit is never resumed", async () => {
  const body = testBody();
  let beforeCommit = () => {};
  const driver = intercept((sql) => sql.includes("FULL") && beforeCommit());
  const machine = await body.openWith({ driver }, { mode: "manual" });
  const handle = await start(machine, "local began = cursors.now() cursors.checkpoint() return began");
  const rival = handWorker(body);
  beforeCommit = () => {
    beforeCommit = () => {};
    body.clock.time += LEASE_MS;
    rival.reconcile();
    const [task] = rival.claim();
    rival.commit(task, rival.run(task));
  };
  await machine.tick();
  await machine.tick();
  expect(await handle.result()).toBe(START + LEASE_MS);
  expect((await machine.metrics()).counters.stale_steps).toBe(1);
});

test("a damaged continuation fails alone", async () => {
  const body = testBody();
  const machine = await body.open({ limits: { warmBytes: 0 } });
  const damaged = await start(machine, "cursors.sleep(1) return 1");
  const sound = await machine.spawn("main");
  body.query("UPDATE checkpoints SET state = substr(state, 1, 5) WHERE continuation = 1");
  await body.advance(1);
  expect((await failureOf(damaged.result())).failure.code).toBe("DAMAGED_STATE");
  expect([await statusOf(damaged), await sound.result()]).toEqual(["failed", 1]);
});

test("full storage is reported as that, and loses nothing", async () => {
  const body = testBody();
  let database = null;
  const work = gate();
  const machine = await body.openWith({ driver: (driver) => (database = driver) }, { effects: { work } });
  const handle = await start(
    machine,
    `local text = cursors.effect("work") print("got") cursors.checkpoint() return #text`,
  );
  database.exec("PRAGMA max_page_count = 1");
  work.calls[0].resolve("x".repeat(100_000));
  expect(await failureOf(handle.result())).toMatchObject({
    code: "STORAGE_FULL",
    message: expect.stringContaining("full"),
  });
  database.exec("PRAGMA max_page_count = 1000000");
  await machine.tick();
  expect([await handle.result(), await linesOf(handle), work.calls.length]).toEqual([100_000, ["got"], 1]);
});

test("a write that meets a lock waits for it", async () => {
  const body = testBody();
  const holder = openDriver(body.path);
  let refusals = -1;
  const driver = intercept((sql) => {
    if (sql === "BEGIN IMMEDIATE" && refusals >= 0 && refusals++ === 2) holder.close();
  });
  const machine = await body.openWith({ driver });
  await turns();
  holder.exec("BEGIN IMMEDIATE");
  refusals = 0;
  expect(await (await start(machine, "return 1")).result()).toBe(1);
  expect(refusals).toBeGreaterThan(2);
});

test("tick does one batch, and runFor returns when nothing more is due", async () => {
  const machine = await testBody().open({ mode: "manual", effects: { add: async (x) => x + 1 }, batchSize: 1 });
  const handle = await start(machine, `cursors.checkpoint() cursors.effect("add", 1) cursors.sleep("1h")`);
  await turns();
  expect(await handle.inspect()).toMatchObject({ status: "runnable", cursor: 0 });
  expect(await machine.tick()).toMatchObject({ steps: 1, effectsStarted: 0 });
  expect(await machine.runFor("1m")).toEqual({ steps: 2, effectsStarted: 1, nextDueAt: START + 3_600_000 });
});

test("two machines on one file do each effect and each step once", async () => {
  const body = testBody();
  const seen = [[], []];
  const machines = [];
  for (const ids of seen) {
    machines.push(await body.open({ batchSize: 4, effects: { add: (x, { id }) => ids.push(id) && x + 1 } }));
  }
  const program = await machines[0].install(
    `for i = 1, 5 do print(cursors.effect("add", i)) cursors.checkpoint() end return ...`,
  );
  const handles = await Promise.all(Array.from({ length: 40 }, (_, n) => machines[n % 2].spawn(program, n)));
  for (const [n, handle] of handles.entries()) {
    expect([await handle.result(), await linesOf(handle)]).toEqual([n, ["2", "3", "4", "5", "6"]]);
  }
  expect([seen.flat().length, new Set(seen.flat()).size]).toEqual([200, 200]);
  expect(seen.map((ids) => ids.length > 0)).toEqual([true, true]);
});

test("a process that is alive but too busy to renew keeps its effect, though not for ever", async () => {
  const body = testBody();
  const [held, rival] = [gate(), gate()];
  const frozen = { now: () => START, setTimer: () => () => {} };
  const busy = await body.openWith({ host: { onHint() {} } }, { clock: frozen, effects: { work: held } });
  const handle = await start(busy, `return cursors.effect("work")`);
  await body.open({ effects: { work: rival } });
  await body.advance(LEASE_MS + BUSY_GRACE_MS - POLL_MS);
  expect(rival.calls).toEqual([]);
  await body.advance(POLL_MS);
  rival.calls[0].resolve("taken over");
  await turns();
  await busy.tick();
  expect(held.calls[0].context.signal.reason.code).toBe("LEASE_LOST");
  held.calls[0].resolve("stale");
  expect(await handle.result()).toBe("taken over");
});

test("closing stores an answer that comes within the grace, and hands back an effect that does not", async () => {
  const body = testBody();
  const work = gate();
  const first = await body.open({ effects: { work } });
  const { id } = await start(first, `return cursors.effects{ {"work", "quick"}, {"work", "slow"} }`);
  const closing = first.close({ grace: 0 });
  work.calls[0].resolve("first");
  await closing;
  expect(work.calls[1].context.signal.reason.code).toBe("MACHINE_CLOSED");
  const second = await body.open({ effects: { work: (_payload, { attempt }) => attempt } });
  expect(await (await second.get(id)).result()).toEqual(["first", 2]);
});

test("a flood of small sleepers is not kept in memory, while a large one is", async () => {
  const body = testBody();
  const machine = await body.open({ batchSize: 4000 });
  const program = await machine.install(`local text = ("x"):rep(...) cursors.sleep(1) return #text`);
  const restoresAfter = async (sizes) => {
    const before = (await machine.metrics()).counters.restores;
    const handles = await Promise.all(sizes.map((size) => machine.spawn(program, size)));
    while ((await machine.metrics()).statuses.sleeping < sizes.length) await turns(1);
    await body.advance(1);
    expect(await Promise.all(handles.map((handle) => handle.result()))).toEqual(sizes);
    return (await machine.metrics()).counters.restores - before;
  };
  expect(await restoresAfter(Array(100).fill(1))).toBe(0);
  expect(await restoresAfter(Array(6000).fill(1))).toBeGreaterThan(0);
  expect(await restoresAfter(Array(100).fill(20_000))).toBe(0);
});
