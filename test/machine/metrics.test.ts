import { expect, test } from "vitest";
import { LEASE_MS } from "../../src/scheduler/peers.ts";
import { gate, start, testBody, turns } from "./harness.ts";

async function bodyInEveryStatus() {
  const body = testBody();
  const work = gate();
  const machine = await body.open({ effects: { work } });
  await start(machine, "cursors.checkpoint() cursors.checkpoint() return 1");
  await start(machine, "error('no')");
  await start(machine, `cursors.sleep("1d")`);
  await start(machine, `cursors.take({ "never" }, { timeout = "1d" })`);
  await start(machine, `cursors.effect("ungranted")`);
  await (await start(machine, `cursors.sleep("1d")`)).cancel();
  await (await start(machine, `cursors.effect("work")`)).cancel();
  await turns();
  return { body, machine };
}

test("metrics count every status, and the view gives the same names and counts", async () => {
  const { machine } = await bodyInEveryStatus();
  const rows = await machine.query("SELECT kind, name, value FROM machine_metrics");
  const viewed = (wanted) =>
    Object.fromEntries(rows.filter(({ kind }) => kind === wanted).map(({ name, value }) => [name, value]));
  const { counters, gauges, statuses } = await machine.metrics();

  const one = { done: 1, failed: 1, sleeping: 1, awaiting: 1, blocked: 1, cancelled: 1, cancelling: 1 };
  expect(statuses).toEqual({ ...one, runnable: 0, leased: 0, paused: 0 });
  expect({ ...viewed("status"), paused: 0 }).toEqual(statuses);
  expect(Object.keys(viewed("counter"))).toEqual(Object.keys(counters));
  expect(Object.keys(viewed("gauge"))).toEqual(Object.keys(gauges));
  for (const each of [counters, viewed("counter")]) {
    expect(each).toMatchObject({ steps: 9, deepest_cursor: 3, effect_attempts: 1 });
  }
  expect(gauges).toMatchObject({ mean_depth: 9 / 7, queue_depth: 0, outbox_depth: 0, thread_occupancy: 0 });
});

test("time is counted where it is spent, and the totals outlast the machine", async () => {
  const body = testBody();
  const machine = await body.open({ effects: { work: () => turns() } });
  await (await start(machine, "cursors.checkpoint()")).result();
  const before = (await machine.metrics()).counters;
  expect(before).toMatchObject({ network_ms: 0, outbox_wait_ms: 0, renewals: 0, renewal_ms: 0, thread_ms: 0 });
  for (const name of ["open_ms", "sql_ms", "lua_ms", "claim_ms"]) expect(before[name], name).toBeGreaterThan(0);

  await (await start(machine, `cursors.effect("work")`)).result();
  await body.advance(LEASE_MS / 3);
  await machine.close();
  const { counters, gauges } = await (await body.open({ mode: "inspect" })).metrics();
  expect(counters).toMatchObject({ steps: 4, renewals: 1, deepest_cursor: 2 });
  expect(counters.network_ms).toBeGreaterThan(0);
  expect(gauges.ms_per_renewal).toBe(counters.renewal_ms);
  expect(gauges.outbox_latency_ms).toBe(counters.outbox_wait_ms);
  expect(gauges.transactions_per_second).toBeCloseTo((1000 * counters.transactions) / counters.open_ms);
  for (const name of ["ms_per_renewal", "outbox_latency_ms", "worker_occupancy", "claim_ms_per_step"])
    expect(gauges[name], name).toBeGreaterThan(0);
});

test("the time that an effect waits for room counts as outbox latency", async () => {
  const body = testBody();
  const work = gate();
  const machine = await body.open({ effects: { work }, limits: { effectsInFlight: 1 } });
  await start(machine, `cursors.effects{ { "work" }, { "work" } }`);
  await body.advance(20_000);
  expect((await machine.metrics()).gauges.outbox_depth).toBe(1);
  work.calls[0].resolve();
  await turns();
  expect((await machine.metrics()).gauges.outbox_latency_ms).toBeGreaterThanOrEqual(10_000);
});

test("metrics read no table that grows with use", async () => {
  const { body } = await bodyInEveryStatus();
  const plan = body.query("EXPLAIN QUERY PLAN SELECT * FROM machine_metrics").map(({ detail }) => detail);
  const reads = plan.filter((detail) => /\b(continuations|effects)\b/.test(detail));
  expect(reads.length).toBeGreaterThan(5);
  const ofPaused = "SEARCH continuations USING INTEGER PRIMARY KEY (rowid=?)";
  expect(reads.filter((detail) => !detail.includes("COVERING INDEX"))).toEqual([ofPaused]);
  expect(plan.filter((detail) => /^SCAN c\b/.test(detail))).toEqual([]);
});
