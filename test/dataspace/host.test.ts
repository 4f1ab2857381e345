import { expect, test } from "vitest";
import { any, capture } from "../../src/index.ts";
import { BUSY_GRACE_MS, LEASE_MS } from "../../src/scheduler/peers.ts";
import { failureOf, gate, intercept, START, testBody, turns } from "../machine/harness.ts";
import { begin, listen, openBody, openMortal, tuplesOf } from "./harness.ts";

const JOB = ["job", capture("n")];

test("an assertion keeps what the host says of it, and the true body", async () => {
  const { body, machine } = await openBody();
  const tuple = ["body", "cedar", "offers", "nvme"];
  await machine.space.assert({ publisher: "cedar", tuple, attributes: { depth: 32 }, leaseUntil: START + 30 });
  expect(await machine.space.query(["body", capture("body"), "offers", capture("resource")])).toEqual([
    {
      captures: { body: "cedar", resource: "nvme" },
      tuple,
      attributes: { depth: 32 },
      publisher: "cedar",
      grant: "tuple:*",
      leaseUntil: START + 30,
    },
  ]);
  expect(await machine.query("SELECT body FROM live_tuples")).toEqual(body.query("SELECT id AS body FROM bodies"));
  const heard = listen(machine.space, any);
  await body.advance(30);
  expect(heard).toEqual([`+${tuple}`, `-${tuple}`]);
});

test("a host's assertion is renewed while its machine is open", async () => {
  const { body, machine } = await openBody();
  await machine.space.assert(["a"], { lease: "3s" });
  await body.advance(60_000);
  expect(await machine.space.query(any)).toMatchObject([{ leaseUntil: START + 63_000 }]);
});

test("a counted assertion lasts until its last lease ends", async () => {
  const { body, machine } = await openBody();
  const leaseOf = async () => (await machine.space.query(any)).map(({ leaseUntil }) => leaseUntil - START);
  const assertUntil = (ms) => machine.space.assert(["a"], { leaseUntil: START + ms });
  const [, , longest] = [await assertUntil(10), await assertUntil(20), await assertUntil(30), await assertUntil(0)];
  expect(await leaseOf()).toEqual([30]);
  expect([await machine.space.retract(longest), await machine.space.retract(longest)]).toEqual([true, false]);
  await body.advance(10);
  expect(await leaseOf()).toEqual([20]);
  await body.advance(10);
  expect(await leaseOf()).toEqual([]);
  expect((await failureOf(machine.space.replace(longest, ["b"]))).code).toBe("ASSERTION_ENDED");
});

test("a callback consumes only if it succeeds, and nobody else has the tuple meanwhile", async () => {
  const { machine } = await openBody();
  const work = gate();
  const failing = failureOf(machine.space.take(JOB, work));
  await machine.space.out(["job", 1]);
  await turns();
  expect(await machine.space.take(JOB, { timeout: 0 })).toBeUndefined();
  await machine.space.out(["job", 2]);
  work.calls[0].reject(new Error("no"));
  expect((await failing).message).toBe("no");
  expect(await machine.space.take(JOB, ({ captures }) => captures.n * 10, { timeout: 0 })).toBe(10);
  expect(await tuplesOf(machine)).toEqual([["job", 2]]);
});

test("a wait ends on its timeout or its signal, and then wins nothing", async () => {
  const { body, machine } = await openBody({ mode: "manual" });
  const controller = new AbortController();
  const { signal } = controller;
  const timed = machine.space.take(JOB, { timeout: "1s" });
  const aborted = failureOf(machine.space.take(JOB, { signal }));
  const idle = listen(machine.space, JOB, { timeout: "1s" });
  const stopped = listen(machine.space, JOB, { signal });
  machine.space.observe(JOB, { signal });
  await body.advance(1000);
  controller.abort("enough");
  expect([await timed, await aborted]).toEqual([undefined, "enough"]);
  await Promise.all([idle.done, stopped.done]);
  await machine.space.out(["job", 1]);
  expect(await failureOf(machine.space.take(JOB, { signal }))).toBe("enough");
  expect([await tuplesOf(machine), body.query("SELECT * FROM cursor_interests")]).toEqual([[["job", 1]], []]);
});

test("an abort that races a match loses no tuple", async () => {
  const { machine } = await openBody();
  const controller = new AbortController();
  const taking = failureOf(machine.space.take(JOB, { signal: controller.signal }));
  await turns();
  const putting = machine.space.out(["job", 1]);
  controller.abort();
  await Promise.all([taking, putting]);
  expect(await tuplesOf(machine)).toEqual([["job", 1]]);
});

test("an observation begins at the call", async () => {
  const { machine } = await openBody();
  const observation = machine.space.observe(JOB);
  await (await machine.space.assert(["job", 1])).retract();
  const [added, removed] = [(await observation.next()).value, (await observation.next()).value];
  expect(added).toMatchObject({ change: "added", match: { captures: { n: 1 } } });
  expect(removed).toMatchObject({ change: "removed", id: added.id });
  const pending = observation.next();
  await observation.return();
  expect((await pending).done).toBe(true);
});

test("a facet ends its assertions, waits and inner facets", async () => {
  const { body, machine } = await openBody();
  let made = null;
  const failing = machine.space.facet(async (facet) => {
    await facet.assert(["outer"]);
    await facet.facet().assert(["inner"], { leaseUntil: START + 1000 });
    await facet.out(["kept"]);
    made = { facet, taking: facet.take(JOB), heard: listen(facet, JOB) };
    await turns();
    throw new Error("no");
  });
  expect((await failureOf(failing)).message).toBe("no");
  expect((await failureOf(made.taking)).code).toBe("FACET_ENDED");
  expect((await failureOf(made.facet.assert(["late"]))).code).toBe("FACET_ENDED");
  await made.heard.done;
  expect([await tuplesOf(machine), body.query("SELECT * FROM cursor_interests")]).toEqual([[["kept"]], []]);
});

test("closing ends a process's waits and assertions, but not one with its own lease", async () => {
  const { body, machine } = await openBody();
  await machine.space.assert(["mine"]);
  await machine.space.assert(["leased"], { leaseUntil: START + 1000 });
  const [taking, heard] = [machine.space.take(JOB), listen(machine.space, JOB)];
  await turns();
  await machine.close();
  expect([(await failureOf(taking)).code, (await failureOf(heard.done)).code]).toEqual([
    "MACHINE_CLOSED",
    "MACHINE_CLOSED",
  ]);
  expect(await tuplesOf(await body.open())).toEqual([["leased"]]);
});

test.each(["run", "inspect"])("what a dead process held is let go, as seen in the mode %s", async (mode) => {
  const body = testBody();
  const mortal = await openMortal(body);
  const other = await body.open({ mode });
  await mortal.space.assert(["mine"]);
  await mortal.space.out(["job", 1]);
  void mortal.space.take(JOB, gate());
  void mortal.space.take(JOB);
  await turns();
  mortal.crash();
  await other.space.out(["job", 2]);
  await body.advance(1000);
  expect(await tuplesOf(other)).toEqual([
    ["job", 1],
    ["job", 2],
  ]);
  await body.open();
});

test("a process that was taken for dead republishes and waits again, and is told what it lost", async () => {
  const body = testBody();
  const stalled = [];
  let isStalled = false;
  const defer = (callback) => setImmediate(() => (isStalled ? stalled.push(callback) : callback()));
  const slow = await body.openWith({ host: { defer } });
  const other = await body.open();
  await (await slow.space.assert(["back", 1], { attributes: { a: 1 } })).replace(["back", 2]);
  await slow.space.facet({ republish: false }).assert(["dropped"]);
  await slow.space.out(["held"]);
  const work = gate();
  const [holding, taking, heard] = [
    failureOf(slow.space.take(["held"], work)),
    slow.space.take(JOB),
    listen(slow.space, JOB),
  ];
  await turns();
  isStalled = true;
  await body.advance(LEASE_MS + BUSY_GRACE_MS);
  await other.space.out(["job", 1]);
  expect(await tuplesOf(other)).toEqual([["held"], ["job", 1]]);
  isStalled = false;
  for (const callback of stalled) callback();
  work.calls[0].resolve();
  expect((await taking).captures).toEqual({ n: 1 });
  expect([(await holding).code, (await failureOf(heard.done)).code]).toEqual(["LEASE_LOST", "LEASE_LOST"]);
  expect(await other.space.query(any)).toMatchObject([
    { tuple: ["held"] },
    { tuple: ["back", 2], attributes: { a: 1 } },
  ]);
});

test("a machine that inspects can publish and read, and wakes the one that runs", async () => {
  const { body, machine } = await openBody();
  const visitor = await body.open({ mode: "inspect" });
  // The visitor has looked for waiters once already, so it must notice that there are new ones.
  await visitor.space.out(["first"]);
  const program = await begin(machine, `return cursors.take{ "job", C"n" }.n, (cursors.mailbox("box"):receive())`);
  const host = machine.space.interest(JOB);
  await turns();
  await visitor.space.out(["job", 1]);
  await visitor.mailbox("box").send("hello");
  await body.advance(1000);
  expect([await program.result(), (await host).captures]).toEqual([[1, "hello"], { n: 1 }]);
  expect((await visitor.space.take(["first"])).tuple).toEqual(["first"]);
  expect((await failureOf(visitor.space.take(JOB))).message).toContain('"inspect"');
});

test("a waiter is still found after the step that would have ended it is rolled back", async () => {
  const body = testBody();
  let isFaulty = false;
  const driver = intercept((sql) => {
    if (isFaulty && sql.includes("INSERT INTO logs")) throw new Error("injected");
  });
  const machine = await body.openWith({ driver });
  const waiting = await begin(machine, `return cursors.take{ "job", C"n" }.n`);
  isFaulty = true;
  await failureOf((await begin(machine, `cursors.out{ "job", 1 } print(1)`)).result());
  await machine.space.out(["job", 2]);
  expect(await waiting.result()).toBe(2);
});

test.each([
  [(space) => space.query(["a", undefined]), "INVALID_PATTERN", "pattern[1] is missing"],
  [(space) => space.take(["a", { id: undefined }]), "INVALID_PATTERN", "pattern[1].id is missing"],
  [(space) => space.interest(["a", {}]), "INVALID_PATTERN", "empty map"],
  [(space) => space.query([]), "INVALID_PATTERN", "not empty"],
  [(space) => space.out(["a", any]), "INVALID_VALUE", "tuple[1] is of type PatternVariable"],
  [(space) => space.out(["a", "x".repeat(2 ** 20)]), "LIMIT_EXCEEDED", "tupleBytes"],
  [(space) => space.out(["a"], { lease: 1 }), "INVALID_ARGUMENT", 'no option "lease"'],
  [(space) => space.assert({ publisher: "p" }), "INVALID_VALUE", "a tuple must be"],
  [(space) => space.take(["a"], { timeout: "soon" }), "INVALID_DURATION", "timeout"],
  [(space) => space.take(["a"], { signal: 1 }), "INVALID_ARGUMENT", "AbortSignal"],
  [(space) => space.assert(["a"], { lease: 1, leaseUntil: 1 }), "INVALID_ARGUMENT", "not both"],
  [(space) => space.retract(1), "INVALID_ARGUMENT", "handle"],
])("%s is refused", async (call, code, message) => {
  const { machine } = await openBody();
  expect(await failureOf(call(machine.space))).toMatchObject({ code, message: expect.stringContaining(message) });
});

test("closing waits for a take's callback, so that its work is not done again", async () => {
  const { body, machine } = await openBody();
  await machine.space.out(["job", 1]);
  let finish = () => {};
  const taking = machine.space.take(["job", 1], () => new Promise((resolve) => (finish = () => resolve("worked"))));
  await turns();
  const closing = machine.close({ grace: "1m" });
  await turns();
  finish();
  await closing;
  expect([await taking, await tuplesOf(await body.open())]).toEqual(["worked", []]);
});

test("observers that are not being read are not looked at again and again, and miss nothing", async () => {
  const { body, machine } = await openBody();
  const observations = Array.from({ length: 100 }, (_, n) => machine.space.observe(["item", n]));
  for (const round of ["first", "second"]) {
    for (const n of observations.keys()) await machine.space.out(["item", n], { attributes: { round } });
    await turns();
    expect(body.query("SELECT 1 FROM cursor_interests WHERE is_ready = 1").length).toBeLessThanOrEqual(32);
    for (const each of observations) expect((await each.next()).value.match.attributes).toEqual({ round });
  }
});

test("a taker that has a process goes ahead of one whose process has gone", async () => {
  const body = testBody();
  const source = 'return cursors.take{ "job", C"n" }.n';
  const gone = await body.open({ only: "gone" });
  await begin(gone, source, { id: "gone" });
  await gone.close();
  const machine = await body.open({ only: "running" });
  const running = await begin(machine, source, { id: "running" });
  await machine.space.out(["job", 1]);
  await machine.space.out(["job", 2]);
  expect([await running.result(), await (await (await body.open()).get("gone")).result()]).toEqual([1, 2]);
});

test("an id may be a whole number, and a scope may be repeated but not contradicted", async () => {
  const { machine } = await openBody();
  await machine.space.out(["job", "host"], { id: 42 });
  const source = `cursors.out({ "job", "lua" }, { id = 42 })
    local held = cursors.assert({ "a" }, { scope = "s" })
    cursors.replace(held, { "b" }, { scope = "s" })
    return #cursors.query{ "job", ANY }, (pcall(cursors.retract, held, { scope = "t" })), cursors.query(ANY, { scope = "s" })[1].tuple`;
  expect(await (await begin(machine, source)).result()).toEqual([1, false, ["b"]]);
});
