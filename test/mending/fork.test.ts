import { expect, test } from "vitest";
import { failureOf, start, turns } from "../machine/harness.ts";
import { edit, workshop } from "./harness.ts";

const SUM = `local total, rate = 0, 1
  local function scaled(n) return n * rate end
  for n = 1, 3 do
    total = total + scaled(cursors.effect("charge", n))
  end
  return total`;

test("a fork from each cursor asks for its effects again, under fresh ids, and leaves the original alone", async () => {
  const { machine, calls } = await workshop();
  const handle = await start(machine, SUM, "args");
  await handle.result();
  const history = await handle.history();
  for (const { cursor, id } of history.slice(0, -1)) {
    const before = calls.length;
    const fork = await handle.fork({ at: cursor });
    expect(await fork.result()).toBe(6);
    expect(calls.slice(before).map(({ payload }) => payload)).toEqual([1, 2, 3].slice(Math.max(0, cursor - 1)));
    expect((await fork.history())[0]).toMatchObject({ parents: [id], value: "args" });
  }
  expect(new Set(calls.map(({ id }) => id)).size).toBe(calls.length);
  expect(await handle.history()).toEqual(history);
});

test("edited locals reach the closures that hold copies of them", async () => {
  const handle = await (await workshop()).run(SUM);
  expect(await (await handle.fork({ at: 3, locals: { rate: 10, total: 100 } })).result()).toBe(130);
  expect((await failureOf(handle.fork({ at: 3, locals: { rat: 1 } }))).message).toMatch(/`rat`.*in scope at cursor 3/);
});

test("a copy that may belong to another call is not edited", async () => {
  const handle = await (await workshop()).run(`local all = {}
    for n = 1, 2 do all[n] = function() return n end cursors.checkpoint() end`);
  expect((await failureOf(handle.fork({ at: 2, locals: { n: 9 } }))).reason).toMatch(/`n` cannot be edited/);
});

test("the same id gives the same fork, and no other continuation", async () => {
  const { run, calls } = await workshop();
  const handle = await run(SUM);
  for (let count = 0; count < 2; count++) await (await handle.fork({ at: 3, id: "again" })).result();
  expect(calls).toHaveLength(4);
  expect((await failureOf(handle.fork({ at: 2, id: "again" }))).code).toBe("ID_CONFLICT");
});

test("each cursor is forked with the program that it had", async () => {
  const { run, advance } = await workshop();
  const source = `local pad = ("x"):rep(999) local function f() return 1 end
    cursors.checkpoint() cursors.sleep(5) cursors.checkpoint() return f()`;
  const version = (n) => ({
    source: `${"local function g() end ".repeat(n)}${edit(source, "return 1", `return ${n}`)}`,
  });
  const handle = await run(source, null, { delay: 1 });
  await handle.upgrade({ source: edit(source, "return 1", "return 2") });
  await advance(1);
  await handle.upgrade(version(3));
  await handle.upgrade({ source: edit(source, "return 1", "return 4") });
  await advance(5);
  const results = [];
  for (let at = 0; at <= 7; at++) {
    const fork = await handle.fork({ at });
    await advance(5);
    results.push(await fork.result());
  }
  expect(results).toEqual([1, 2, 2, 2, 3, 4, 4, 4]);
  expect(await (await handle.fork({ at: 3, program: version(1) })).result()).toBe(1);
});

test("a fork waits afresh: for another tuple, with its whole timeout, and for a reply of its own", async () => {
  const { run, machine, advance } = await workshop();
  await machine.space.out(["n", 1]);
  const taker = await run('local m = cursors.take({ "n", cursors.capture("n") }, { timeout = 50 }) return m and m.n');
  await advance(100);
  const [served, unserved] = [await taker.fork({ at: 1 }), await taker.fork({ at: 1 })];
  await advance(49);
  await machine.space.out(["n", 2]);
  await advance(1);
  expect([await served.result(), await unserved.result()]).toEqual([2, null]);

  const asker = await run('return cursors.exchange("desk", "hello")');
  const fork = await asker.fork();
  const desk = machine.mailbox("desk");
  for (const answer of ["first", "second"]) await desk.reply((await desk.receive()).envelope, answer);
  expect([await asker.result(), await fork.result()]).toEqual(["first", "second"]);
});

test("a refunded order is forked from before its charge", async () => {
  const { fail, broken, names } = await workshop();
  broken.add("ship");
  const handle = await fail(`cursors.effect("charge")
    local _ <close> = setmetatable({}, { __close = function(_, e) if e then cursors.effect("refund") end end })
    cursors.effect("ship")`);
  broken.clear();
  await (await handle.fork({ at: 1 })).result();
  expect(names()).toEqual(["charge", "ship", "refund", "charge", "ship"]);
});

test("a fork at a failure keeps the answer that the failed step had", async () => {
  const { fail, names } = await workshop();
  const handle = await fail('local rate local n = cursors.effect("charge", 2) return n * rate');
  expect(await (await handle.fork({ locals: { rate: 4 } })).result()).toBe(8);
  expect(names()).toEqual(["charge"]);
});

test("a fork shares no running child, but is given the results of those that were joined", async () => {
  const { run, machine } = await workshop();
  const handle = await run('return cursors.join(cursors.split(function() cursors.take({ "go" }) return 3 end))');
  expect(await failureOf(handle.fork())).toMatchObject({
    code: "FORK_REFUSED",
    reason: expect.stringMatching(/running/),
  });
  await machine.space.out(["go"]);
  await turns();
  expect(await (await handle.fork({ at: 1 })).result()).toBe(3);
});

test("a fork at the cursor of a retry stands in the wait that was retried", async () => {
  const { fail, machine } = await workshop();
  await machine.space.out(["n", 4]);
  const handle = await fail('local rate return cursors.interest({ "n", cursors.capture("n") }).n * rate');
  await handle.retry();
  await failureOf(handle.result());
  const { cursor } = (await handle.history()).find(({ kind }) => kind === "retry");
  expect(await (await handle.fork({ at: cursor, locals: { rate: 2 } })).result()).toBe(8);
});

test("an effect is not asked for again under an `allow` that leaves it out", async () => {
  const { run, machine } = await workshop();
  const handle = await run(SUM);
  const error = await failureOf(handle.fork({ at: 1, program: { source: SUM, allow: ["note"] } }));
  expect(error.reason).toBe("its `allow` no longer covers charge");
  expect(await machine.list()).toHaveLength(1);
});
