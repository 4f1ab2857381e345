import { readFile } from "node:fs/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { capture, inTurn, openTestMachine, PermanentError } from "../../src/hosts/testing/index.ts";
import { countersOf, failureOf, linesOf, start, statusOf } from "../machine/harness.ts";

const DAY_MS = 86_400_000;
const TRIAL = `
  local sent = {}
  for day = 1, 30 do
    cursors.sleep("1d")
    sent[day] = cursors.effect("mail", { day = day })
  end
  return #sent`;

describe.each([false, true])("with restartEveryStep %s", (restartEveryStep) => {
  async function open(options) {
    const machine = await openTestMachine({ restartEveryStep, now: 0, ...options });
    onTestFinished(() => machine.close());
    return machine;
  }

  test("queues, rates and schedules follow the test's clock", async () => {
    const machine = await open({ effects: { work: null } });
    await machine.install(`cursors.effect("work", ...)`, { name: "job" });
    await machine.queue("jobs", { concurrency: 1, rate: { limit: 1, per: "1h" } });
    const jobs = await Promise.all(["a", "b"].map((name) => machine.spawn("job", name, { queue: "jobs" })));
    jobs.push(await machine.spawn("job", "c", { queue: "jobs", delay: "5h" }));
    for (const job of jobs) await job.result();
    await machine.schedule("daily", { cron: "@daily", program: "job", args: "d", overlap: "queue" });
    await machine.advance("2d");
    const hours = machine.calls.map(({ payload, at }) => `${payload} ${Math.round(at / 3_600_000)}`);
    expect(hours).toEqual(["a 0", "b 1", "c 5", "d 24", "d 48"]);
  });

  test("a result skips to each timer, and no further", async () => {
    const machine = await open({ effects: { mail: "sent" } });
    await start(machine, 'cursors.sleep("90d")');
    const handle = await start(machine, TRIAL, null, { id: "trial" });
    expect(await handle.result()).toBe(30);
    await machine.settle();
    expect(machine.now()).toBe(30 * DAY_MS);
    expect(machine.calls).toMatchObject(
      Array.from({ length: 30 }, (_, index) => ({ payload: { day: index + 1 }, at: (index + 1) * DAY_MS, attempt: 1 })),
    );
  });

  test("each step follows a restart only if that was asked for", async () => {
    const machine = await open();
    const handle = await start(machine, "local n = 0 for i = 1, 9 do n = n + i cursors.checkpoint() end return n");
    expect(await handle.result()).toBe(45);
    await machine.settle();
    const { restores, steps } = await countersOf(machine);
    expect([steps, machine.restarts(), restores]).toEqual(restartEveryStep ? [10, 10, 9] : [10, 0, 0]);
  });

  test("advance stops at each due moment on its way, and a signal comes in time or too late", async () => {
    const machine = await open();
    const source = `cursors.sleep("1h") print(cursors.now()) return cursors.take({ "yes", ... }, { timeout = "3d" }) ~= nil`;
    const [early, late] = [await start(machine, source, 1), await start(machine, source, 2)];
    await machine.advance("3d");
    expect([machine.now(), await statusOf(late), await linesOf(late)]).toEqual([3 * DAY_MS, "awaiting", ["3600000"]]);
    await machine.space.out(["yes", 1]);
    await machine.advance("1h");
    await machine.space.out(["yes", 2]);
    expect(await Promise.all([early.result(), late.result()])).toEqual([true, false]);
  });

  test("results that are awaited together miss no moment", async () => {
    const machine = await open();
    const source = "for _ = 1, 5 do cursors.sleep(...) end return cursors.now()";
    const handles = [
      await start(machine, source, 70),
      await start(machine, source, 1000),
      await start(machine, source, 3),
    ];
    expect(await Promise.all(handles.map((handle) => handle.result()))).toEqual([350, 5000, 15]);
  });

  test("mocks fail in turn, and backoff takes no real time", async () => {
    const charge = inTurn(
      new Error("busy"),
      new Error("busy"),
      { paid: true },
      new PermanentError("no", { code: "NO" }),
    );
    const machine = await open({ effects: { charge } });
    const source = `return cursors.effect("charge", nil, { backoff = "1h" }), select(2, pcall(cursors.effect, "charge")).code`;
    expect(await (await start(machine, source)).result()).toEqual([{ paid: true }, "NO"]);
    expect(machine.calls.map(({ attempt }) => attempt)).toEqual([1, 2, 3, 1]);
    expect(new Set(machine.calls.map(({ id }) => id)).size).toBe(2);
    expect(machine.now()).toBeGreaterThanOrEqual(3_600_000);
  });

  test("a mock may take the test's time, and time out", async () => {
    const machine = await open({ effects: { work: (duration, { sleep }) => sleep(duration) } });
    const source = `
      cursors.effects({ { "work", "2m" }, { "work", "5m" } })
      local _, err = pcall(cursors.effect, "work", "1d", { timeout = "1m", attempts = 1 })
      return err.code, cursors.now()`;
    expect(await (await start(machine, source)).result()).toEqual(["TIMEOUT", 360_000]);
  });

  test("the clock waits for a handler that does real work", async () => {
    const machine = await open({
      effects: { read: async () => (await readFile(new URL(import.meta.url))).length > 0 },
    });
    const source = 'return cursors.effect("read"), cursors.now()';
    expect(await (await start(machine, source)).result()).toEqual([true, 0]);
  });

  test("a result that can never come says what is waited for, and the test can go on", async () => {
    const machine = await open();
    const waiting = await start(machine, 'cursors.sleep("1d")\nreturn cursors.take({ "approval" }) ~= nil', null, {
      id: "w",
    });
    expect(await failureOf(waiting.result())).toMatchObject({
      code: "STUCK",
      message: expect.stringMatching(/^"w" cannot end.*awaiting at main:2.*"take".*approval/),
    });
    const unmocked = await start(machine, 'cursors.effect("http", { url = "http://127.0.0.1:1" })');
    expect((await failureOf(unmocked.result())).message).toMatch(/blocked.*"http/);
    await machine.space.out(["approval"]);
    expect(await waiting.result()).toBe(true);
  });

  test("the test's own waits, watches and assertions last, and so do a program's", async () => {
    const machine = await open();
    await machine.space.assert(["open"]);
    const source = `
      cursors.assert({ "here" })
      local doubled = cursors.map({ 1, 2 }, function(n) cursors.sleep("10d") return n * 2 end)
      print(#cursors.query({ "open" }), #cursors.query({ "here" }))
      cursors.out({ "sum", doubled[1] + doubled[2] })`;
    const handle = await start(machine, source);
    const watching = collect(handle.watch());
    const [taking, missing] = [
      machine.space.take(["sum", capture("n")]),
      machine.space.take(["no"], { timeout: "2d" }),
    ];
    await machine.advance("10d");
    expect([(await taking).captures, await missing]).toEqual([{ n: 6 }, undefined]);
    expect((await watching).flatMap(({ message }) => message ?? [])).toEqual(["1\t1"]);
  });

  test("a deadline cancels a sleeping mock, and cleanup runs", async () => {
    const machine = await open({ effects: { ship: (_, { sleep }) => sleep("9m"), refund: null } });
    const source = `local _ <close> = setmetatable({}, { __close = function() cursors.effect("refund") end }) cursors.effect("ship")`;
    const handle = await start(machine, source, null, { deadline: "1m" });
    expect((await failureOf(handle.result())).code).toBe("CANCELLED");
    expect(machine.calls.map(({ name, at }) => `${name} ${at}`)).toEqual(["ship 0", "refund 60000"]);
  });

  test("closing ends a program that would go on for ever", async () => {
    const machine = await open({ effects: { nap: (_, { sleep }) => sleep("1m") } });
    await start(machine, 'cursors.effect("nap")');
    const handle = await start(machine, 'cursors.out({ "begun" }) while true do cursors.checkpoint() end');
    const result = failureOf(handle.result());
    await machine.space.take(["begun"]);
    await machine.close();
    expect((await result).code).toBe("MACHINE_CLOSED");
  });
});

async function collect(iterator) {
  const items = [];
  for await (const item of iterator) items.push(item);
  return items;
}

test("SQL sees what the restarted machines have stored", async () => {
  const machine = await openTestMachine({ restartEveryStep: true, grants: ["sql"] });
  onTestFinished(() => machine.close());
  const sql = "SELECT status FROM cursor_machine_state";
  expect(await (await start(machine, 'return cursors.effect("sql", ...)', sql)).result()).toEqual([
    { status: "awaiting" },
  ]);
  expect(await machine.query(sql)).toEqual([{ status: "done" }]);
});

test("bodies are apart, and a wrong option is named", async () => {
  const [one, other] = await Promise.all([1, 2].map(() => openTestMachine({ restartEveryStep: true })));
  await one.space.out(["mine"]);
  expect(await other.space.query(["mine"])).toEqual([]);
  expect((await failureOf(one.advance("a week"))).code).toBe("INVALID_DURATION");
  await Promise.all([one.close(), other.close()]);
  expect((await failureOf(openTestMachine({ path: "a.db" }))).message).toContain('"path"');
});
