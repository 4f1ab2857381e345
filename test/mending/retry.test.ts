import { expect, test } from "vitest";
import { failureOf, gate, linesOf, start, statusOf, turns } from "../machine/harness.ts";
import { edit, kindsOf, workshop } from "./harness.ts";

const ORDER = `local order = ...
  local charge = cursors.effect("charge", order.cents)
  print("charged")
  local parcel = cursors.effect("ship", order.address)
  print("shipped")
  return { charge, parcel }`;

test("a Lua error is mended, and the order finishes with no effect or line repeated", async () => {
  const { fail, names, machine } = await workshop();
  const handle = await fail(edit(ORDER, "local parcel", "order.x.y = 1 local parcel"), { cents: 9, address: "here" });
  await handle.retry();
  await failureOf(handle.result());
  await handle.upgrade(await machine.install(ORDER));
  expect(await statusOf(handle)).toBe("failed");
  await handle.retry();
  expect(await handle.result()).toEqual([9, "here"]);
  expect([names(), await linesOf(handle)]).toEqual([
    ["charge", "ship"],
    ["charged", "shipped"],
  ]);
  expect(await kindsOf(handle)).toEqual([
    "start",
    "effect",
    "failed",
    "retry",
    "failed",
    "upgrade",
    "retry",
    "effect",
    "done",
  ]);
  expect((await failureOf(handle.retry())).message).toMatch(/cannot be retried: it has not failed/);
});

test.each([false, true])(
  "an effect that gave up is asked for again under its id (upgraded: %s)",
  async (isUpgraded) => {
    const { fail, calls, names, broken } = await workshop();
    broken.add("ship");
    const handle = await fail(ORDER, { cents: 9, address: "here" });
    await handle.retry();
    await failureOf(handle.result());
    broken.clear();
    if (isUpgraded) await handle.upgrade({ source: edit(ORDER, '"shipped"', '"sent"') });
    await handle.retry();
    expect(await handle.result()).toEqual([9, "here"]);
    expect(names()).toEqual(["charge", "ship", "ship", "ship"]);
    expect(new Set(calls.slice(1).map(({ id }) => id)).size).toBe(1);
  },
);

test.each([
  ["its payload", ["order.address)", "order.other)"], [9, "there"]],
  ["its name", ['"ship", order.address', '"note", 1'], [9, 1]],
  [
    "what comes before it",
    ["local parcel", "local to = order.other local parcel", "order.address", "to"],
    [9, "there"],
  ],
])("an effect that gave up is asked for as the new source would: %s", async (_, edits, result) => {
  const { fail, calls } = await workshop();
  const handle = await fail(ORDER, { cents: 9, address: "bad", other: "there" });
  await handle.retry();
  await failureOf(handle.result());
  await handle.upgrade({ source: edit(ORDER, ...edits) });
  await handle.retry();
  expect(await handle.result()).toEqual(result);
  expect(calls.map(({ payload }) => payload)).toEqual([9, "bad", "bad", result[1]]);
  expect(calls[3].id).not.toBe(calls[1].id);
  expect((await linesOf(handle)).filter((line) => line === "charged")).toHaveLength(1);
});

test("an effect that may have happened keeps its payload and its id", async () => {
  const ship = gate();
  const { machine, advance } = await workshop({ effects: { ship } });
  const source = 'return cursors.effect("ship", 1, { attempts = 1, timeout = 5 })';
  const handle = await start(machine, source);
  await advance(5);
  await handle.upgrade({ source: edit(source, "1,", "2,") });
  await handle.retry();
  await turns();
  ship.calls[1].resolve("sent");
  expect(await handle.result()).toBe("sent");
  expect(ship.calls[1]).toMatchObject({ payload: 1, context: { id: ship.calls[0].context.id } });
});

test("of several effects, only those that failed are asked for again", async () => {
  const { fail, names, broken } = await workshop();
  broken.add("ship").add("note");
  const handle = await fail('return cursors.effects{ { "ship", 1 }, { "charge", 2 }, { "note", 3 } }');
  broken.delete("ship");
  await handle.retry();
  await failureOf(handle.result());
  broken.clear();
  await handle.retry();
  expect(await handle.result()).toEqual([1, 2, 3]);
  expect(names().toSorted()).toEqual(["charge", "note", "note", "note", "ship", "ship"]);
});

test.each([
  ['cursors.take({ "n", cursors.capture("n") }).n', 5],
  ['select(2, cursors.select({ { take = { "x" } }, { take = { "n", cursors.capture("m") } } })).m', 5],
  ['cursors.mailbox("m"):receive()', 7],
  ['cursors.interest({ "n", cursors.capture("n") }).n', 5],
  ['#cursors.query({ "n", cursors.any })', 2],
  ['select(2, cursors.take({ "x" }, { timeout = 0 }))', "timeout"],
  ["cursors.join(cursors.split(function() return 3 end))", 3],
  ["cursors.facet(function() cursors.split(function() cursors.sleep(99) end) return 4 end)", 4],
  ["cursors.sleep(0) or 1", 1],
  ["...", 8],
])("the failed step is given its answer again: %s", async (wait, result) => {
  const { fail, machine } = await workshop();
  for (const n of [5, 6]) await machine.space.out(["n", n]);
  await machine.mailbox("m").send(7);
  const source = `local got = ${wait} error("bug")`;
  const handle = await fail(source, 8);
  await handle.retry();
  await failureOf(handle.result());
  await handle.upgrade({ source: edit(source, 'error("bug")', "return got") });
  await handle.retry();
  expect(await handle.result()).toBe(result);
  expect((await machine.space.query(["n", 6])).length).toBe(1);
});

const closing = (cleanup) =>
  `local _ <close> = setmetatable({}, { __close = function(_, e) if e then ${cleanup} end end })`;

test.each([
  [closing('cursors.effect("refund")'), /committed the effect refund at cursor 3; fork it/],
  [closing('cursors.out({ "refunded" })'), /committed tuples/],
  ['cursors.assert({ "here" })', /held assertions/],
  ['local next = cursors.observe({ "x" })', /was observing/],
  ['cursors.split(function() cursors.sleep("1d") end)', /was cancelled with it/],
])("a retry is refused after %s", async (prelude, reason) => {
  const { fail, broken } = await workshop();
  broken.add("ship");
  const handle = await fail(`${prelude} ${ORDER}`, { cents: 9 });
  const history = await handle.history();
  expect(await failureOf(handle.retry())).toMatchObject({
    code: "RETRY_REFUSED",
    reason: expect.stringMatching(reason),
  });
  expect(await handle.history()).toEqual(history);
});

test.each([
  closing("cursors.checkpoint()"),
  'cursors.retract(cursors.assert({ "here" }))',
  'cursors.race(cursors.split(function() end, function() cursors.sleep("1d") end)) cursors.checkpoint()',
])("a retry goes on after %s", async (prelude) => {
  const { fail, broken } = await workshop();
  broken.add("ship");
  const handle = await fail(`${prelude} ${ORDER}`, { cents: 9, address: "here" });
  broken.clear();
  await handle.retry();
  expect(await handle.result()).toEqual([9, "here"]);
});

test("a failure that a child left to its facet is not retried away", async () => {
  const { fail } = await workshop();
  const handle = await fail(
    'local h = cursors.split(function() error("x") end) cursors.checkpoint() cursors.checkpoint() cursors.checkpoint() if not h then cursors.join(h) end',
  );
  expect((await failureOf(handle.retry())).reason).toMatch(/its child .* failed/);
});

test("a map goes on with the item that failed and those that it cancelled, in the mended source", async () => {
  const { fail, calls, machine } = await workshop();
  const source = `return cursors.map({ 1, 2, 3, 4, 5, 6 }, function(n)
    cursors.effect("charge", n)
    if n == 2 then cursors.interest({ "go" }) end
    if n == 3 then error("bug") end
    return n
  end, { concurrency = 2 })`;
  const handle = await fail(source);
  const [child] = (await machine.list({ status: "failed" })).filter(({ parent }) => parent !== null);
  expect((await failureOf((await machine.get(child.id)).retry())).reason).toMatch(/retry that/);
  await handle.upgrade({ source: edit(source, 'error("bug")', "return 30") });
  await handle.retry();
  await machine.space.out(["go"]);
  expect(await handle.result()).toEqual([1, 2, 30, 4, 5, 6]);
  expect(calls.map(({ payload }) => payload).toSorted()).toEqual([1, 2, 3, 4, 5, 6]);
});

test("a retried continuation can be cancelled", async () => {
  const { fail, broken, machine } = await workshop();
  broken.add("ship");
  const handle = await fail(ORDER, {});
  await machine.revoke("ship");
  await handle.retry();
  await handle.cancel();
  expect((await failureOf(handle.result())).code).toBe("CANCELLED");
});
