import fc from "fast-check";
import { expect, test } from "vitest";
import { failureOf, gate, intercept, statusOf, testBody, turns } from "../machine/harness.ts";

/** Each run reports its argument when it starts, and ends when the test says so. */
async function queued(limits, body = testBody()) {
  const work = gate();
  const machine = await body.open({ effects: { work } });
  await machine.install(`return cursors.effect("work", ...)`, { name: "job" });
  if (limits !== undefined) await machine.queue("q", limits);
  const started = () => work.calls.map(({ payload }) => payload);
  return {
    body,
    machine,
    work,
    started,
    add: (name, options) => machine.spawn("job", name, { queue: "q", ...options }),
    async drain(count) {
      for (let index = 0; index < count; index++) {
        await turns();
        work.calls[index].resolve();
      }
      return started();
    },
  };
}

test("a queue starts no more than its concurrency, oldest first, and a place is held until the end", async () => {
  const { machine, work, add, started } = await queued({ concurrency: 2 });
  const handles = await Promise.all([1, 2, 3, 4].map((number) => add(number)));
  await turns();
  expect(started()).toEqual([1, 2]);
  expect((await handles[2].inspect()).waitingFor).toEqual({ kind: "queue", queue: "q", priority: 0 });
  expect(await machine.queues()).toMatchObject([{ name: "q", running: 2, waiting: 2, concurrency: 2 }]);
  await handles[2].cancel();
  work.calls[1].resolve();
  await turns();
  expect(started()).toEqual([1, 2, 4]);
  await handles[0].cancel({ force: true });
  expect(await machine.queues()).toMatchObject([{ running: 1, waiting: 0 }]);
});

test("the higher priority starts first, but one start in twenty is of the oldest", async () => {
  const { machine, add, drain } = await queued({ concurrency: 0 });
  await add("low", { priority: -1 });
  await add("plain");
  for (let count = 0; count < 30; count++) await add("high", { priority: 5 });
  await machine.queue("q", { concurrency: 1 });
  const order = await drain(32);
  expect([order.indexOf("low"), order.indexOf("plain")]).toEqual([19, 31]);
});

test("keys take turns, and one at its limit holds up no other", async () => {
  const { machine, add, drain } = await queued({ concurrency: 0 });
  for (const name of ["a1", "a2", "a3", "a4", "b1", "b2", "c1"]) await add(name, { key: name[0] });
  await machine.queue("q", { concurrency: 1 });
  expect(await drain(7)).toEqual(["a1", "b1", "c1", "a2", "b2", "a3", "a4"]);

  const limited = await queued({ keyConcurrency: 1 });
  for (const name of ["a1", "a2", "b1"]) await limited.add(name, { key: name[0] });
  for (const name of ["none1", "none2"]) await limited.add(name);
  await turns();
  expect(limited.started()).toEqual(["a1", "b1", "none1", "none2"]);
  await limited.machine.queue("q", {});
  await turns();
  expect(limited.started()).toHaveLength(5);
});

test("a rate holds in every span of time, through a restart that sets it again", async () => {
  const first = await queued({ rate: { limit: 2, per: "1m" } });
  const { body } = first;
  await first.add(1);
  await body.advance(40_000);
  for (const number of [2, 3, 4]) await first.add(number);
  await body.advance(19_999);
  expect(first.started()).toEqual([1, 2]);
  await body.advance(1);
  expect(first.started()).toEqual([1, 2, 3]);
  for (const call of first.work.calls) call.resolve();
  await first.machine.close();
  const second = await queued({ rate: { limit: 2, per: "61s" } }, body);
  await body.advance(40_999);
  expect(second.started()).toEqual([]);
  await body.advance(1);
  expect(second.started()).toEqual([4]);
});

test("a delayed entry holds no place, and a deadline reaches one that is waiting", async () => {
  const { body, add, started, work } = await queued({ concurrency: 1 });
  const late = await add("late", { delay: "5m" });
  await add("now");
  const doomed = await add("doomed", { deadline: "3m" });
  expect((await late.inspect()).waitingFor).toMatchObject({ kind: "queue", until: body.clock.time + 300_000 });
  await body.advance(300_000);
  expect([started(), await statusOf(doomed)]).toEqual([["now"], "cancelled"]);
  work.calls[0].resolve();
  await turns();
  expect(started()).toEqual(["now", "late"]);
});

test("outside a queue, priority orders first steps", async () => {
  const { machine, started } = await queued();
  await Promise.all([0, 3, -2, 1].map((priority) => machine.spawn("job", priority, { priority })));
  await turns();
  expect(started()).toEqual([3, 1, 0, -2]);
});

test("two processes keep to one queue's limits, whatever is added, finished and cancelled", async () => {
  const action = fc.record({
    kind: fc.constantFrom("add", "add", "finish", "cancel"),
    at: fc.nat(50),
    key: fc.constantFrom("a", "b", "c"),
    priority: fc.nat(2),
  });
  const property = fc.asyncProperty(fc.array(action, { minLength: 30, maxLength: 60 }), async (actions) => {
    const body = testBody();
    const sides = [await queued({ concurrency: 3, keyConcurrency: 2 }, body), await queued(undefined, body)];
    const handles = [];
    for (const { kind, at, key, priority } of actions) {
      const { add, work } = sides[at % 2];
      if (kind === "add") handles.push(await add(key, { key, priority }));
      else if (kind === "cancel") await handles[at % handles.length]?.cancel({ force: true });
      else work.calls[at % work.calls.length]?.resolve();
      await body.advance(1000);
      const live = body.query(`SELECT e.lane_name AS key, sum(c.cursor > 0) AS running, sum(c.cursor = 0) AS waiting
        FROM continuations c JOIN queue_entries e ON e.continuation = c.key GROUP BY 1`);
      const total = (field) => live.reduce((sum, lane) => sum + lane[field], 0);
      expect(total("running")).toBe(
        Math.min(
          3,
          live.reduce((sum, lane) => sum + Math.min(2, lane.running + lane.waiting), 0),
        ),
      );
      expect(live.filter(({ running }) => running > 2)).toEqual([]);
      expect(await sides[0].machine.queues()).toMatchObject([{ running: total("running"), waiting: total("waiting") }]);
      expect(body.query("SELECT count(*) AS count FROM queue_lanes")).toEqual([{ count: live.length }]);
    }
    for (const { machine } of sides) await machine.close({ grace: 0 });
  });
  await fc.assert(property, { seed: 7, numRuns: 4 });
});

test("no statement of a queue reads more than an index's first rows", async () => {
  const body = testBody();
  const seen = new Map();
  const machine = await body.openWith({
    driver: intercept((sql, parameters) => parameters && seen.set(sql, parameters)),
  });
  await machine.queue("q", { concurrency: 1, keyConcurrency: 1, rate: { limit: 100, per: 1 } });
  const program = await machine.install("return 1");
  const handles = await Promise.all(
    Array.from({ length: 25 }, (_, key) => machine.spawn(program, null, { queue: "q", key, delay: key % 2 })),
  );
  await body.advance(1);
  await Promise.all(handles.map((handle) => handle.result()));
  const plans = [...seen]
    .filter(([sql]) => /queue_(?:entries|lanes)/.test(sql))
    .flatMap(([sql, parameters]) => body.query(`EXPLAIN QUERY PLAN ${sql}`, ...parameters));
  expect(plans.length).toBeGreaterThan(15);
  expect(plans.map(({ detail }) => detail).filter((detail) => /^SCAN|TEMP B-TREE|AUTOMATIC/.test(detail))).toEqual([]);
});

test("a throttled effect is attempted no faster than its rate, in order, and others are not held up", async () => {
  const body = testBody();
  const sent = [];
  const machine = await body.open({ effects: { mail: (number) => void sent.push(number), other: () => "free" } });
  await machine.throttle("mail", { limit: 2, per: "1s" });
  const sending = await machine.spawn(
    await machine.install(`cursors.effects{ {"mail", 1}, {"mail", 2}, {"mail", 3}, {"mail", 4}, {"mail", 5} }`),
  );
  expect(await (await machine.spawn(await machine.install(`return cursors.effect("other")`))).result()).toBe("free");
  await body.advance(999);
  expect(sent).toEqual([1, 2]);
  await body.advance(1);
  expect(sent).toEqual([1, 2, 3, 4]);
  await machine.throttle("mail", null);
  await sending.result();
  expect(sent).toEqual([1, 2, 3, 4, 5]);
});

test("a spawn with mail starts the continuation or signals it, and refuses one that has ended", async () => {
  const machine = await testBody().open();
  await machine.install(`local box = cursors.mailbox(cursors.id()) return { ..., (box:receive()), (box:receive()) }`, {
    name: "cart",
  });
  const put = (value) => machine.spawn("cart", `from ${value}`, { id: "cart-1", mail: { address: "cart-1", value } });
  const [handle] = await Promise.all([put("apple"), put("pear")]);
  expect(await handle.result()).toEqual(["from apple", "apple", "pear"]);
  expect((await failureOf(put("plum"))).code).toBe("ALREADY_ENDED");
  expect(await machine.mailbox("cart-1").receive({ timeout: 0 })).toBeUndefined();
});

test.each([
  [(machine) => machine.spawn("job", 1, { key: "a" }), /needs a queue/],
  [(machine) => machine.spawn("job", 1, { priority: 0.5 }), /priority must be a whole number/],
  [(machine) => machine.spawn("job", 1, { mail: { value: 1 } }), /address of a mailbox/],
  [(machine) => machine.queue("q", { concurency: 1 }), /no option "concurency"/],
  [(machine) => machine.queue("q", { rate: { limit: 0, per: "1s" } }), /`limit` of a rate/],
  [(machine) => machine.throttle("work", { limit: 1, per: "soon" }), /`per` of a rate/],
])("a wrong call is named, and changes nothing: %#", async (call, message) => {
  const { machine } = await queued();
  expect((await failureOf(call(machine))).message).toMatch(message);
  expect([await machine.list(), await machine.queues()]).toEqual([[], []]);
});

test("an entry that is upgraded, or paused, keeps its place", async () => {
  const { machine, add, started, drain } = await queued({ concurrency: 0 });
  const [first] = [await add(1), await add(2)];
  await machine.upgrade({ source: `return cursors.effect("work", ... * 10)`, name: "job" });
  await first.pause();
  await turns();
  expect([started(), (await first.inspect()).waitingFor.kind]).toEqual([[], "queue"]);
  await first.resume();
  await machine.queue("q", { concurrency: 1 });
  expect(await drain(2)).toEqual([10, 20]);
});
