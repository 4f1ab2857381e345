import { copyFileSync } from "node:fs";
import { expect, test } from "vitest";
import { EffectError, PermanentError } from "../../src/index.ts";
import { retryDelayMs } from "../../src/outbox/failure.ts";
import { failureOf, gate, linesOf, START, start, statusOf, testBody, turns } from "../machine/harness.ts";

const catching = (call) => `local ok, err = pcall(function() return ${call} end) return err`;
const thrower = (error) => () => {
  throw error;
};

test("a handler starts only once another connection can see its effect", async () => {
  const body = testBody();
  const work = (_payload, { id }) => body.query("SELECT status, attempts FROM effects WHERE id = ?", id);
  const handle = await start(await body.open({ effects: { work } }), `return cursors.effect("work")`);
  expect(await handle.result()).toEqual([{ status: "leased", attempts: 1 }]);
});

test("failed attempts are logged and retried under one id, after a doubling wait", async () => {
  const body = testBody();
  const work = gate();
  const handle = await start(await body.open({ effects: { work } }), `return cursors.effect("work", { n = 1 })`);
  for (const [index, waitMs] of [1000, 2000, 4000].entries()) {
    work.calls[index].reject(new Error("down"));
    await body.advance(waitMs * 0.75 - 1);
    expect(work.calls).toHaveLength(index + 1);
    await body.advance(waitMs * 0.25 + 1);
  }
  work.calls[3].resolve("up");
  expect(await handle.result()).toBe("up");
  expect(work.calls.map(({ context }) => context.attempt)).toEqual([1, 2, 3, 4]);
  expect(new Set(work.calls.map(({ context }) => context.id)).size).toBe(1);
  expect(await linesOf(handle)).toEqual([1, 2, 3].map((n) => expect.stringContaining(`(attempt ${n} of 20): down`)));
});

test("the wait stops doubling at an hour, however many attempts there were", () => {
  expect([12, 13, 5000].map((attempts) => retryDelayMs({}, 1000, attempts, 0))).toEqual([
    2_048_000, 3_600_000, 3_600_000,
  ]);
});

test("an error's fields reach the program, which can print it, and then the caller", async () => {
  const error = Object.assign(new PermanentError("declined", { code: "CARD", data: { left: 3 } }), {
    status: 402,
    request: { secret: "s" },
  });
  const machine = await testBody().open({ effects: { pay: thrower(error) } });
  const source = `local _, e = pcall(cursors.effect, "pay") cursors.checkpoint() print(e, "<" .. e .. ">") error(e)`;
  const handle = await start(machine, source);
  const { message, failure } = await failureOf(handle.result());
  expect(message).toBe("effect pay failed: declined");
  expect(failure.value).toEqual({
    effect: "pay",
    name: "PermanentError",
    message: "declined",
    code: "CARD",
    data: { left: 3 },
    status: 402,
    attempts: 1,
  });
  expect((await linesOf(handle)).at(-1)).toBe(`${message}\t<${message}>`);
});

test.each([
  ["text", "text"],
  [undefined, "undefined"],
  [Object.create(null), "an unprintable error"],
])("a handler may throw anything: %s", async (thrown, message) => {
  const machine = await testBody().open({ effects: { work: thrower(thrown) } });
  const handle = await start(machine, catching(`cursors.effect("work", nil, { attempts = 3, backoff = 0 })`));
  expect(await handle.result()).toEqual({ effect: "work", name: "Error", message, attempts: 3 });
});

test("a timeout signals the handler, ignores its late answer, and leaves the outcome unknown to the end", async () => {
  const body = testBody();
  const work = gate();
  const call = `cursors.effect("work", nil, { timeout = "5s", attempts = 2, backoff = 0 })`;
  const handle = await start(await body.open({ effects: { work } }), catching(call));
  await body.advance(4999);
  expect(work.calls[0].context.signal.aborted).toBe(false);
  await body.advance(1);
  expect(work.calls[0].context.signal.reason.code).toBe("TIMEOUT");
  work.calls[0].resolve("late");
  work.calls[1].reject(new Error("refused"));
  expect(await handle.result()).toMatchObject({ message: "refused", attempts: 2, outcome: "unknown" });
});

test("a result that cannot be stored is not retried", async () => {
  const machine = await testBody().open({ effects: { work: () => ({ callback() {} }) } });
  const error = await (await start(machine, catching(`cursors.effect("work")`))).result();
  expect(error).toMatchObject({
    code: "INVALID_RESULT",
    attempts: 1,
    message: expect.stringContaining("result.callback"),
  });
});

test("a huge retry delay harms no other continuation", async () => {
  const body = testBody();
  const work = (retryAfterMs) => (retryAfterMs ? thrower(new EffectError("later", { retryAfterMs }))() : "fine");
  const machine = await body.open({ effects: { work } });
  const program = await machine.install(`return cursors.effect("work", ...)`);
  const [huge, minute, plain] = await Promise.all([Infinity, 60_000, 0].map((ms) => machine.spawn(program, ms)));
  expect(await plain.result()).toBe("fine");
  expect((await minute.inspect()).effects[0].nextAttemptAt).toBe(START + 60_000);
  expect((await huge.inspect()).effects[0].nextAttemptAt).toBeLessThan(8.64e15);
});

test("effects run together, and wake the program once, with values in order", async () => {
  const work = gate();
  const machine = await testBody().open({ effects: { work } });
  const handle = await start(machine, `return cursors.effects{ {"work", 1}, {"work", 2}, {"work", 3} }`);
  await turns();
  work.calls[2].resolve("c");
  work.calls[0].resolve("a");
  await turns();
  expect(await handle.inspect()).toMatchObject({
    status: "awaiting",
    waitingFor: { kind: "effects", names: ["work"] },
  });
  work.calls[1].resolve(undefined);
  expect(await handle.result()).toEqual(["a", null, "c"]);
  expect(work.calls).toHaveLength(3);
});

test("a list of one effect, or of none, gives a list", async () => {
  const machine = await testBody().open({ effects: { work: (n) => n } });
  expect(await (await start(machine, `return { cursors.effects{ {"work", 7} }, cursors.effects{} }`)).result()).toEqual(
    [[7], []],
  );
});

test("if any effect fails, the first error is raised with every outcome", async () => {
  const machine = await testBody().open({
    effects: { good: () => 1, bad: (text) => thrower(new PermanentError(text))() },
  });
  const handle = await start(machine, catching(`cursors.effects{ {"good"}, {"bad", "x"}, {"bad", "y"} }`));
  expect(await handle.result()).toMatchObject({
    message: "x",
    results: [
      { ok: true, value: 1 },
      { ok: false, error: { message: "x" } },
      { ok: false, error: { message: "y" } },
    ],
  });
});

test("no more handlers run at once than the limit", async () => {
  const work = gate();
  const machine = await testBody().open({ effects: { work }, limits: { effectsInFlight: 2 } });
  const handle = await start(machine, `return cursors.effects{ {"work", 1}, {"work", 2}, {"work", 3} }`);
  await turns();
  expect(work.calls).toHaveLength(2);
  work.calls[0].resolve(1);
  await turns();
  for (const call of work.calls.slice(1)) call.resolve(call.payload);
  expect(await handle.result()).toEqual([1, 2, 3]);
});

test("unrelated changes never start a live attempt again", async () => {
  const body = testBody();
  const work = gate();
  const machine = await body.open({ effects: { work } });
  const handle = await start(machine, `return cursors.effect("work")`, null, { id: "a" });
  const other = await body.open({ effects: { work } });
  await other.grant("work");
  await other.spawn("main", null, { id: "a" });
  await body.advance(60_000);
  expect([work.calls.length, await statusOf(handle)]).toEqual([1, "awaiting"]);
});

test("a restored backup gives its effects ids of their own", async () => {
  const [original, restored] = [testBody(), testBody()];
  const client = await original.open({ mode: "inspect" });
  await start(client, `return cursors.effect("work")`, null, { id: "a" });
  await client.close();
  copyFileSync(original.path, restored.path);
  const ids = [];
  for (const body of [original, restored]) {
    const machine = await body.open({ effects: { work: (_payload, { id }) => id } });
    ids.push(await (await machine.get("a")).result());
  }
  expect(ids[0]).not.toBe(ids[1]);
});
