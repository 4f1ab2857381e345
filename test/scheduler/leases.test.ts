import { expect, test } from "vitest";
import { LEASE_MS } from "../../src/scheduler/peers.ts";
import { linesOf, start, statusOf, testBody } from "../machine/harness.ts";
import { handWorker } from "./harness.ts";

const PRINTS = `print("once") cursors.checkpoint() return 1`;

async function setUp(source = PRINTS) {
  const body = testBody();
  const client = await body.open({ mode: "inspect" });
  const handle = await start(client, source);
  return { body, client, handle, first: handWorker(body), second: handWorker(body) };
}

test("racing claims share the runnable continuations, oldest first, and never overlap", async () => {
  const { client, handle, first, second } = await setUp();
  for (const id of ["b", "c", "d", "e"]) await client.spawn("main", null, { id });
  const ids = (tasks) => tasks.map((task) => task.claim.id);
  expect(ids(first.claim(2))).toEqual([handle.id, "b"]);
  expect(ids(second.claim(2))).toEqual(["c", "d"]);
  expect(ids(first.claim(2))).toEqual(["e"]);
  expect(second.claim()).toEqual([]);
});

test("a worker cannot claim again what it holds", async () => {
  const { first, handle } = await setUp();
  expect(first.claim()).toHaveLength(1);
  first.body.store.agenda.assumeEverything();
  expect(first.claim()).toEqual([]);
  expect(await statusOf(handle)).toBe("leased");
});

test("a result that is handed in twice commits once, even under the next claim", async () => {
  const { first, handle } = await setUp();
  const [task] = first.claim();
  const result = first.run(task);
  expect(first.commit(task, result)).toBe(true);
  expect(first.commit(task, result)).toBe(false);
  expect(first.claim()).toHaveLength(1);
  expect(first.commit(task, result)).toBe(false);
  expect(await linesOf(handle)).toEqual(["once"]);
  expect(await handle.history()).toHaveLength(2);
});

test.each([PRINTS, `print("once") return 1`])(
  "when a task lease ends, a cursor still has one successor: %s",
  async (source) => {
    const { body, first, second, handle } = await setUp(source);
    const [stale] = first.claim();
    body.clock.advance(LEASE_MS - 1);
    second.reconcile();
    expect(second.claim()).toEqual([]);
    body.clock.advance(1);
    second.reconcile();
    const [fresh] = second.claim();
    expect(first.commit(stale, first.run(stale))).toBe(false);
    expect(first.evictions).toBe(1);
    expect(second.commit(fresh, second.run(fresh))).toBe(true);
    expect(await linesOf(handle)).toEqual(["once"]);
  },
);

test("a lease that ran out with nobody taking over loses nothing", async () => {
  const { body, first } = await setUp();
  const [task] = first.claim();
  body.clock.advance(100 * LEASE_MS);
  first.reconcile();
  expect(first.commit(task, first.run(task))).toBe(true);
  expect(first.evictions).toBe(0);
});

test("a claim renews the worker's heartbeat, and with it every lease that it holds", async () => {
  const { body, first, second, handle } = await setUp();
  first.claim();
  body.clock.advance(LEASE_MS - 1);
  first.claim();
  body.clock.advance(LEASE_MS - 1);
  second.reconcile();
  expect(await statusOf(handle)).toBe("leased");
});

test("two workers whose steps outlast the lease do not evict each other for ever", async () => {
  const { body, first, second } = await setUp();
  let [holder, rival] = [first, second];
  let evictions = 0;
  let [task] = holder.claim();
  for (; evictions < 5; evictions++) {
    body.clock.advance(10 * LEASE_MS);
    rival.reconcile();
    const [taken] = rival.claim();
    if (holder.commit(task, holder.run(task))) break;
    [holder, rival, task] = [rival, holder, taken];
  }
  expect(evictions).toBe(2);
});

test("a step that a cancel overtook commits nothing, and cannot make a success of it", async () => {
  const { first, handle } = await setUp(`cursors.checkpoint() print("late") return 1`);
  const [opening] = first.claim();
  first.commit(opening, first.run(opening));
  const [task] = first.claim();
  const result = first.run(task);
  await handle.cancel();
  expect(first.commit(task, result)).toBe(false);
  expect(await statusOf(handle)).toBe("cancelling");
  const [cleanup] = first.claim();
  expect(first.commit(cleanup, first.run(cleanup))).toBe(true);
  expect(first.commit(task, result)).toBe(false);
  expect(await statusOf(handle)).toBe("cancelled");
  expect(await linesOf(handle)).toEqual([]);
});
