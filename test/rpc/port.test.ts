import { MessageChannel } from "node:worker_threads";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { openMachine } from "../../src/index.ts";
import { Client } from "../../src/rpc/client.ts";
import { attachForGood, machineOf } from "../../src/rpc/connect.ts";
import { Link } from "../../src/rpc/link.ts";
import { pack, unpack } from "../../src/rpc/pack.ts";
import { any, CompileError, ContinuationError, connectMachine, serveMachine } from "../../src/thread.ts";
import { failureOf, gate, ManualClock, start, statusOf, testBody, turns } from "../machine/harness.ts";
import { portPair } from "./harness.ts";

async function connect(options, { near, far } = portPair(setImmediate)) {
  const body = testBody();
  const served = serveMachine(far, body.open);
  const machine = await connectMachine(near, options);
  onTestFinished(() => machine.close({ grace: 0 }));
  return { body, machine, near, far, served };
}

test("compile, install, spawn, tick and result go in one message, and run in order", async () => {
  const { machine, near } = await connect({ mode: "manual" });
  const before = near.sent;
  let sentWhenAnswered = 0;
  const [checked, { steps }, result] = await machine.batch((calls) => {
    const checking = calls.check("return ... + 1").finally(() => (sentWhenAnswered = near.sent));
    const handle = calls.spawn(calls.install("return ... + 1"), 41);
    return Promise.all([checking, calls.tick(), handle.result()]);
  });
  expect([checked.name, steps, result, sentWhenAnswered - before]).toEqual(["main", 1, 42, 1]);
});

test("a batch needs nothing more from its client once it has been sent", async () => {
  const pair = portPair(setImmediate);
  const { machine, body } = await connect({ mode: "manual" }, pair);
  const { postMessage } = pair.near;
  pair.near.postMessage = (message) => {
    postMessage(message);
    pair.near.postMessage = () => {};
  };
  await machine.batch((calls) => {
    calls.space.out({ program: calls.install("return 1"), all: calls.list() });
    calls.spawn("main");
    calls.tick();
  });
  pair.near.postMessage = postMessage;
  expect(body.query("SELECT status FROM continuations")).toEqual([{ status: "done" }]);
  expect(await machine.space.query(any)).toMatchObject([{ tuple: { program: { name: "main" }, all: [] } }]);
});

test("a batch stops at its first failure", async () => {
  const { machine } = await connect();
  const deep = Array.from({ length: 2000 }).reduce((inner) => [inner], []);
  for (const [fail, code] of [
    [(calls) => calls.install("return +"), "COMPILE_ERROR"],
    [(calls) => calls.space.out(deep), "INVALID_VALUE"],
    [(calls) => calls.get("absent").result(), "INVALID_ARGUMENT"],
    [(calls) => calls.install('cursors.import("m")', { modules: () => "" }), "MODULE_WANTED"],
  ]) {
    const failing = machine.batch((calls) =>
      Promise.all([calls.space.out([code]), fail(calls), calls.space.out(["no"])]),
    );
    expect((await failureOf(failing)).code).toBe(code);
  }
  expect([(await machine.space.query(any)).length, await machine.space.query(["no"])]).toEqual([4, []]);
});

test("the calls of one burst share a message and a commit", async () => {
  const { machine, near } = await connect();
  const commits = async () => (await machine.metrics()).counters.synced_transactions;
  await turns();
  const commitsBefore = await commits();
  await turns();
  const sentBefore = near.sent;
  const calls = Array.from({ length: 100 }, (_, n) => machine.space.out([n]));
  await new Promise(setImmediate);
  expect(near.sent - sentBefore).toBe(1);
  await Promise.all(calls);
  expect((await commits()) - commitsBefore).toBe(1);
});

test("any data is packed exactly", () => {
  const key = fc.oneof(fc.string(), fc.constantFrom("__proto__", "constructor", "toString", "valueOf"));
  const values = [fc.double(), fc.bigInt(), fc.string({ unit: "binary" }), fc.uint8Array(), fc.date(), fc.boolean()];
  const anything = fc.anything({ key, values: [...values, fc.constantFrom(null, undefined, -0, "\ud800")] });
  const show = fc.stringify;
  fc.assert(fc.property(anything, (value) => show(unpack(structuredClone(pack(value)))) === show(value)));
});

test("what cannot be stored is refused in the same words as on this thread", async () => {
  const { machine, body } = await connect();
  const local = await body.open();
  const cycle = { list: [] };
  cycle.list.push(cycle);
  const deep = Array.from({ length: 1001 }).reduce((inner) => [inner], []);
  for (const value of [() => {}, Symbol(), new Map(), new Error(), new Date(Number.NaN), 2n ** 64n, cycle, any, deep]) {
    const [there, here] = await Promise.all([machine, local].map((each) => failureOf(each.spawn("main", { value }))));
    expect([there.code, there.message]).toEqual(["INVALID_VALUE", here.message]);
  }
});

test("errors keep their classes, and a callback's result stays the object that it was", async () => {
  const { machine } = await connect();
  expect(await failureOf(machine.install("return +"))).toBeInstanceOf(CompileError);
  const handle = await start(machine, "error({ why = 1 })");
  const error = await failureOf(handle.result());
  expect(error).toBeInstanceOf(ContinuationError);
  expect(error).toMatchObject({ code: "PROGRAM_FAILED", continuationId: handle.id, failure: { value: { why: 1 } } });
  await machine.space.out(["job"]);
  const kept = new Map();
  expect(await machine.space.take(["job"], () => kept)).toBe(kept);
});

test("a function is asked for each module that is imported, once", async () => {
  const { machine } = await connect();
  const sources = { a: 'return cursors.import("b") + 1', b: "return 1" };
  const asked = [];
  const modules = (name) => asked.push(name) && sources[name];
  const program = await machine.install('return cursors.import("a")', { modules });
  expect([await (await machine.spawn(program)).result(), asked]).toEqual([2, ["a", "b"]]);
  expect((await failureOf(machine.check('cursors.import("c")', { modules }))).message).toContain("'c' not found");
});

test("a handler knows what is granted, within its program's allow", async () => {
  const ask = (names, { isGranted }) => names.filter(isGranted);
  const { machine } = await connect({ effects: { ask }, grants: ["a.*", "b"] });
  const source = 'return cursors.effect("ask", { "a.x", "b", "c" })';
  const programs = await Promise.all([undefined, ["ask", "b", "c"]].map((allow) => machine.install(source, { allow })));
  const handles = await Promise.all(programs.map((program) => machine.spawn(program)));
  expect(await Promise.all(handles.map((handle) => handle.result()))).toEqual([["a.x", "b"], ["b"]]);
});

test("retryNow ends a backoff", async () => {
  const work = gate();
  const { machine } = await connect({ effects: { work } });
  const handle = await start(machine, 'return cursors.effect("work", nil, { backoff = "1h" })');
  await turns();
  work.calls[0].reject(new Error("offline"));
  await turns();
  expect([await machine.retryNow(), await machine.retryNow()]).toEqual([1, 0]);
  work.calls[1].resolve("sent");
  expect(await handle.result()).toBe("sent");
});

test("a closed port leaves no call hanging, ends what was the client's, and loses no continuation", async () => {
  const { port1: near, port2: far } = new MessageChannel();
  const work = gate();
  const { machine, body, served } = await connect({ effects: { work } }, { near, far });
  const handle = await start(machine, 'return cursors.effect("work")');
  const ephemeral = await start(machine, 'cursors.sleep("1d")', null, { ephemeral: true });
  await machine.space.assert(["here"]);
  const waiting = [handle.result(), machine.space.take(["job"]), machine.space.observe(["job"]).next()].map(failureOf);
  far.close();
  const errors = await Promise.all([...waiting, served.then(() => failureOf(machine.list()))]);
  expect(errors.map(({ code }) => code)).toEqual(Array(4).fill("CONNECTION_LOST"));
  expect(work.calls[0].context.signal.reason.code).toBe("CONNECTION_LOST");
  const next = await body.open({ effects: { work: () => "again" } });
  expect(await (await next.get(handle.id)).result()).toBe("again");
  expect([await statusOf(await next.get(ephemeral.id)), await next.space.query(any)]).toEqual(["cancelled", []]);
});

test("a port that goes silent is given up, and one that is only idle is not", async () => {
  const { near, far, cut } = portPair();
  const clock = new ManualClock();
  const served = serveMachine(far, testBody().open);
  const client = new Client({});
  attachForGood(client, new Link(near).watch(3000, clock));
  const machine = await machineOf(client);
  const taking = failureOf(machine.space.take(["job"]));
  async function passSeconds(count) {
    for (let second = 0; second < count; second++) await turns(1).then(() => clock.advance(1000));
  }
  await passSeconds(10);
  expect(await machine.list()).toEqual([]);
  cut();
  await passSeconds(4);
  expect(await taking).toMatchObject({ code: "CONNECTION_LOST", message: expect.stringContaining("3000 ms") });
  far.dispatchEvent(new Event("close"));
  await served;
});

test("only what the surface lists can be called, and nonsense ends the connection", async () => {
  const { near, far } = portPair();
  const served = serveMachine(far, testBody().open);
  const client = new Client({});
  attachForGood(client, new Link(near));
  const machine = await machineOf(client);
  const root = {};
  for (const name of ["constructor", "toString", "exportDatabase"]) {
    const request = pack([root, [name, []]], (object) => (object === root ? ["machine"] : undefined));
    const answer = await new Promise((onAnswer) => client.start({ request, earlier: [], locals: [], onAnswer }));
    expect(unpack(answer).thrown.message).toBe(`${name} cannot be called on this machine`);
  }
  near.postMessage([["toString"]]);
  await served;
  expect(await failureOf(machine.list())).toMatchObject({
    code: "PROTOCOL_FAILED",
    message: expect.stringContaining("toString"),
  });
});

test.each([
  [{ clock: Date.now }, "clock cannot"],
  [{ patience: 0 }, "patience must"],
  [{ effect: {} }, 'no option "effect"'],
])("%o is refused", async (options, message) => {
  const { port1, port2 } = new MessageChannel();
  const served = serveMachine(port2, (given) => openMachine({ ...given, path: ":memory:" }));
  expect((await failureOf(connectMachine(port1, options))).message).toContain(message);
  port1.close();
  await served;
});
