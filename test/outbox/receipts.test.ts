import { expect, test } from "vitest";
import { describeThrown } from "../../src/outbox/failure.ts";
import { LEASE_MS } from "../../src/scheduler/peers.ts";
import { settle } from "../../src/scheduler/settle.ts";
import { encodeValue } from "../../src/values/encoding.ts";
import { start, statusOf, testBody } from "../machine/harness.ts";
import { handWorker } from "../scheduler/harness.ts";

/** One worker has committed the program's first step and holds its effects. */
async function setUp(source = `return cursors.effect("work", 1)`) {
  const body = testBody();
  const handle = await start(await body.open({ mode: "inspect" }), source);
  const [first, second] = [handWorker(body, ["work"]), handWorker(body, ["work"])];
  const [task] = first.claim();
  const result = first.run(task);
  expect(first.attempts).toEqual([]);
  first.commit(task, result);
  return { body, handle, first, second, result };
}

function answer(worker, attempt, value) {
  const settlement =
    value instanceof Error ? { attempt, failure: describeThrown(value) } : { attempt, value: encodeValue(value) };
  worker.write((transaction) => settle(transaction, worker.body, [settlement], undefined));
}

const valuesOf = async (handle) => (await handle.inspect()).effects.map((effect) => effect.value);

test("a second receipt is refused, and counts nothing off", async () => {
  const { handle, first } = await setUp(`return cursors.effects{ {"work", 1}, {"work", 2} }`);
  answer(first, first.attempts[0], "first");
  answer(first, first.attempts[0], "again");
  answer(first, first.attempts[0], new Error("late"));
  expect(await valuesOf(handle)).toEqual(["first", undefined]);
  expect(await statusOf(handle)).toBe("awaiting");
  answer(first, first.attempts[1], "second");
  expect(await statusOf(handle)).toBe("runnable");
});

test("a receipt and its wake-up commit together or not at all", async () => {
  const { body, handle, first } = await setUp();
  const interrupted = (transaction) => {
    settle(transaction, first.body, [{ attempt: first.attempts[0], value: encodeValue(1) }], undefined);
    throw new Error("before the commit");
  };
  expect(() => first.write(interrupted)).toThrow("before the commit");
  expect([body.query("SELECT * FROM receipts").length, await statusOf(handle)]).toEqual([0, "awaiting"]);
  answer(first, first.attempts[0], 1);
  expect([body.query("SELECT * FROM receipts").length, await statusOf(handle)]).toEqual([1, "runnable"]);
});

test("when an effect's lease ends it runs again under its id, and only the live claim may answer", async () => {
  const { body, handle, first, second } = await setUp();
  second.claimEffects();
  expect(second.attempts).toEqual([]);
  body.clock.advance(LEASE_MS);
  second.reconcile();
  second.claimEffects();
  expect(second.attempts).toMatchObject([{ attempts: 2, effect: { id: first.attempts[0].effect.id } }]);
  answer(first, first.attempts[0], "stale");
  expect(await statusOf(handle)).toBe("awaiting");
  answer(second, second.attempts[0], "live");
  expect(await valuesOf(handle)).toEqual(["live"]);
});

test("a worker's earlier attempt cannot answer for its later one", async () => {
  const { body, handle, first } = await setUp();
  answer(first, first.attempts[0], new Error("timed out"));
  body.clock.advance(1000);
  first.claimEffects();
  answer(first, first.attempts[0], "stale");
  answer(first, first.attempts[1], "live");
  expect(await valuesOf(handle)).toEqual(["live"]);
});

test("an effect allowed one attempt is not repeated when its worker dies", async () => {
  const { body, handle, second } = await setUp(`cursors.effect("work", 1, { attempts = 1 })`);
  body.clock.advance(LEASE_MS);
  second.reconcile();
  second.claimEffects();
  expect(second.attempts).toEqual([]);
  expect((await handle.inspect()).effects).toMatchObject([{ status: "failed", error: { outcome: "unknown" } }]);
});

test("a byte-equal retry of an intent is deduplicated, and a conflicting one refused", async () => {
  const { body, first, result } = await setUp();
  const [{ waiter, effect }] = first.attempts;
  const [request] = result.outcome.wait.effects;
  const add = (change) =>
    first.write((transaction, taker) => first.body.outbox.add(transaction, taker, waiter, [{ ...request, ...change }]));
  add({ payload: encodeValue(1) });
  expect(() => add({ payload: encodeValue(2) })).toThrow(expect.objectContaining({ code: "EFFECT_CONFLICT" }));
  expect(() => add({ name: "other" })).toThrow(effect.id);
  expect(body.query("SELECT id FROM effects")).toEqual([{ id: effect.id }]);
  expect(first.attempts).toHaveLength(1);
});
