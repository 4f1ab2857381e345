import { expect, test } from "vitest";
import { nodeThreads } from "../../src/hosts/node/threads.ts";
import { countersOf, failureOf, linesOf, START, start, statusOf, testBody, turns } from "../machine/harness.ts";

const ENDLESS = { limits: { fuel: 1e15 } };
const SYSTEM_CLOCK = { clock: undefined };
const SPINNER = `local _ <close> = setmetatable({}, {__close = function() print("closed", turns) end})
  turns = 0
  cursors.checkpoint()
  while true do turns = turns + 1 end`;
const UNPAUSABLE = "return setmetatable({}, { __index = function() while true do end end }).x";

/** Real threads, whose batches `tamper` may change on their way. Bytes that are no batch kill a thread. */
function watchedThreads(tamper = (tasks) => tasks) {
  const threads = {
    ...nodeThreads,
    parallelism: 2,
    running: new Set(),
    started: 0,
    start(settings, options) {
      const onEnd = (error) => threads.running.delete(thread) && options.onEnd(error);
      const thread = nodeThreads.start(settings, { ...options, onEnd });
      threads.started++;
      threads.running.add(thread);
      return {
        send: (batch) => thread.send({ ...batch, tasks: tamper(batch.tasks) }),
        stop: () => thread.stop().then(() => threads.running.delete(thread)),
      };
    },
  };
  return threads;
}

const mentions = (bytes, text) => Buffer.from(bytes).includes(text);

async function until(condition) {
  while (!(await condition())) await turns(1);
}

const TOUR = `
  local name = ...
  cursors.assert({ "here", name })
  local doubled = cursors.map({ 1, 2, 3 }, function(n) return cursors.effect("double", n) end)
  cursors.out({ "note", name, "\\u{FEFF}é" })
  local note = cursors.take({ "note", name, cursors.capture("text") })
  cursors.mailbox(name):send({ big = math.maxinteger, half = 0.5 })
  local mail = cursors.mailbox(name):receive()
  local ok, failure = pcall(cursors.join, cursors.split(function() cursors.checkpoint() error({ code = 7 }) end))
  print("\\u{FEFF}é", cursors.now(), ok, failure.code, #cursors.query({ "here", name }))
  return { doubled, note.text, mail }`;

test.each([
  ["one worker", { workers: 1 }],
  ["threads", { workers: 2 }],
  ["threads that keep no state", { workers: 2, limits: { warmBytes: 0 } }],
])("a program does the same with %s", async (_what, options) => {
  const machine = await testBody().open({ ...options, effects: { double: (n) => 2 * n } });
  const program = await machine.install(TOUR);
  const handles = await Promise.all(Array.from({ length: 20 }, (_, n) => machine.spawn(program, `run-${n}`)));
  for (const handle of handles) {
    expect(await handle.result()).toEqual([[2, 4, 6], "\ufeffé", { big: 2n ** 63n - 1n, half: 0.5 }]);
    expect(await linesOf(handle)).toEqual([`\ufeffé\t${START}\tfalse\t7\t1`]);
  }
  const counters = await countersOf(machine);
  expect([counters.thread_lua_ms > 0, counters.stale_steps]).toEqual([options.workers > 1, 0]);
});

test("a thread keeps a state between steps, and is not sent it again", async () => {
  let statesSent = 0;
  const threads = watchedThreads((tasks) => {
    if (mentions(tasks, "landmark".repeat(100))) statesSent++;
    return tasks;
  });
  const machine = await testBody().openWith({ host: { threads } }, { workers: 2 });
  const source = `local text = ("landmark"):rep(1e5) for _ = 1, 20 do cursors.checkpoint() end return #text`;
  expect(await (await start(machine, source)).result()).toBe(800_000);
  expect(statesSent).toBe(0);
});

test("the tasks of a thread that dies run again, and only once to any effect", async () => {
  let batches = 0;
  const threads = watchedThreads((tasks) => (++batches === 3 ? new Uint8Array(40) : tasks));
  const ids = [];
  const effects = { add: (n, { id }) => ids.push(id) && n + 1 };
  const machine = await testBody().openWith({ host: { threads } }, { workers: 2, effects });
  const program = await machine.install(
    `local n = 0 for _ = 1, 5 do n = cursors.effect("add", n) print(n) end return n`,
  );
  const handles = await Promise.all(Array.from({ length: 10 }, () => machine.spawn(program)));
  for (const handle of handles) {
    expect([await handle.result(), await linesOf(handle)]).toEqual([5, ["1", "2", "3", "4", "5"]]);
  }
  expect([ids.length, new Set(ids).size]).toEqual([50, 50]);
  const counters = await countersOf(machine);
  expect(counters).toMatchObject({ thread_deaths: 1, steps: 60 });
  expect(counters.duplicate_steps).toBeGreaterThan(0);
});

test("a step that kills every thread it is given fails alone", async () => {
  const threads = watchedThreads((tasks) => (mentions(tasks, "poison") ? new Uint8Array(40) : tasks));
  const machine = await testBody().openWith({ host: { threads } }, { workers: 2 });
  const program = await machine.install("return ...");
  const [poisoned, ...others] = await Promise.all(["poison", 1, 2, 3].map((value) => machine.spawn(program, value)));
  expect((await failureOf(poisoned.result())).failure.code).toBe("THREAD_FAILED");
  expect(await Promise.all(others.map((handle) => handle.result()))).toEqual([1, 2, 3]);
  expect((await countersOf(machine)).thread_deaths).toBe(3);
});

test("others run while every thread spins, and a cancel ends a spinner's thread", async () => {
  const threads = watchedThreads();
  const machine = await testBody().openWith({ host: { threads } }, { ...ENDLESS, workers: 2, batchSize: 1 });
  const spinners = [await start(machine, SPINNER), await start(machine, SPINNER)];
  for (const spinner of spinners) await until(async () => (await spinner.inspect()).cursor === 1);
  expect(await (await start(machine, "cursors.checkpoint() return 1")).result()).toBe(1);
  expect(await Promise.all(spinners.map(statusOf))).toEqual(["leased", "leased"]);

  await spinners[0].cancel();
  expect((await failureOf(spinners[0].result())).code).toBe("CANCELLED");
  expect(await linesOf(spinners[0])).toEqual(["closed\t0"]);
  await until(() => threads.running.size < threads.started);
  await machine.close();
  await until(() => threads.running.size === 0);
});

test("a long step ends beside more spinners than there can be threads, and cancelled ones cost no thread", async () => {
  const threads = watchedThreads();
  const machine = await testBody().openWith({ host: { threads } }, { ...ENDLESS, workers: 2 });
  const spinning = await machine.install("while true do end");
  const spawnSpinners = (count) => Promise.all(Array.from({ length: count }, () => machine.spawn(spinning)));
  const runLongStep = async () => (await start(machine, "for _ = 1, 5e7 do end return 1")).result();
  const few = await spawnSpinners(5);
  expect(await runLongStep()).toBe(1);

  const spinners = [...few, ...(await spawnSpinners(50))];
  await Promise.all(spinners.map((spinner) => spinner.cancel({ force: true })));
  expect(await runLongStep()).toBe(1);
  expect(threads.started).toBeLessThan(15);
});

test("a call with too many arguments fails on a thread as it does on the calling one", async () => {
  const source = "return (pcall(function() return select('#', table.unpack({}, 1, 200000)) end))";
  for (const workers of [1, 2])
    expect(await (await start(await testBody().open({ workers }), source)).result()).toBe(false);
});

test("a tick waits for its one batch on the threads", async () => {
  const machine = await testBody().open({ mode: "manual", workers: 2, batchSize: 6, effects: { work() {} } });
  const program = await machine.install(`for _ = 1, 1e6 do end cursors.effect("work")`);
  await Promise.all(Array.from({ length: 8 }, () => machine.spawn(program)));
  expect(await machine.tick()).toMatchObject({ steps: 6, effectsStarted: 6 });
  expect(await machine.runFor("1s")).toMatchObject({ steps: 10, effectsStarted: 2 });
  expect((await machine.metrics()).statuses.done).toBe(8);
});

test("by default a step that cannot pause goes to a thread, and others run beside it", async () => {
  const threads = watchedThreads();
  const machine = await testBody().openWith({ host: { threads } }, ENDLESS);
  expect(await (await start(machine, "for _ = 1, 100 do cursors.checkpoint() end return 1")).result()).toBe(1);
  expect(threads.started).toBe(0);
  const spinner = await start(machine, UNPAUSABLE);
  expect(await (await start(machine, "return 2")).result()).toBe(2);
  expect([await statusOf(spinner), threads.started]).toEqual(["leased", 1]);
});

test("by default long steps are shared among threads", async () => {
  const machine = await testBody().openWith({ host: { threads: watchedThreads() } }, SYSTEM_CLOCK);
  const program = await machine.install("while true do for _ = 1, 2e7 do end cursors.checkpoint() end");
  const handles = await Promise.all(Array.from({ length: 4 }, () => machine.spawn(program)));
  await until(async () => (await countersOf(machine)).thread_lua_ms > 0);
  expect(await Promise.all(handles.map((handle) => handle.cancel()))).toEqual([true, true, true, true]);
});

const UNSTARTABLE = {
  ...nodeThreads,
  parallelism: 2,
  start: (_settings, options) => nodeThreads.start(undefined, options),
};

test("workers that cannot start are an error, unless they were the machine's own idea", async () => {
  const body = testBody();
  const refusal = await failureOf(body.openWith({ host: { threads: UNSTARTABLE } }, { workers: 2 }));
  expect(refusal).toMatchObject({ code: "THREAD_FAILED", message: expect.stringContaining("could not start") });

  const machine = await body.openWith({ host: { threads: UNSTARTABLE } });
  const source = "return setmetatable({}, { __index = function() for _ = 1, 3e8 do end return 1 end }).x";
  expect(await (await start(machine, source)).result()).toBe(1);
});

test.each([0, 1.5, "2", 257])("workers: %j is refused", async (workers) => {
  const body = testBody();
  await body.open();
  expect((await failureOf(body.open({ workers }))).message).toMatch(/^workers must be "auto", or a whole number/);
});
