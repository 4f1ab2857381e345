// A client loses its server after every possible number of messages, and goes on with another.

import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { createFileHost } from "../../src/hosts/node/host.ts";
import { openDriver } from "../../src/hosts/node/sqlite.ts";
import { any, capture } from "../../src/index.ts";
import { releaseUnserved } from "../../src/machine/handover.ts";
import { startMachine } from "../../src/machine/machine.ts";
import { readSettings } from "../../src/machine/settings.ts";
import { Client } from "../../src/rpc/client.ts";
import { machineOf } from "../../src/rpc/connect.ts";
import { Link } from "../../src/rpc/link.ts";
import { serve } from "../../src/rpc/server.ts";
import { Store } from "../../src/store/store.ts";
import { failureOf, start, testBody, turns } from "../machine/harness.ts";
import { portPair } from "./harness.ts";

const JOB = ["job", capture("n")];

/** `isLost` is asked about each message as it arrives, with its number. If it says so, its server dies instead. */
async function openWithLosses(body, effects, isLost) {
  const client = new Client({ effects });
  const counts = { messages: 0, servers: 0 };

  async function open(options) {
    const settings = readSettings({ ...options, path: body.path, clock: body.clock, durability: "relaxed" });
    if (counts.servers++ > 0) {
      const store = new Store(openDriver(body.path), body.path, true);
      store.write("unsynced", Date.now, (transaction) => releaseUnserved(transaction, () => false));
      store.close();
    }
    return startMachine(settings, openDriver(body.path), () => ({ ...createFileHost(body.path), client: "c0ffee" }));
  }

  async function connect() {
    const { near, far, cut } = portPair((arrive) =>
      setImmediate(() => {
        if (links[0].isLost || !isLost(++counts.messages)) return arrive();
        cut();
        for (const link of links) link.end("cut");
      }),
    );
    const links = [new Link(near), new Link(far)];
    client.attach(links[0]);
    await serve(links[1], open);
    if (!client.hasEnded) await connect();
  }

  const connected = connect();
  return { machine: await machineOf(client, connected), counts };
}

async function collect(iterator, count, show) {
  const items = [];
  for await (const item of iterator) if (items.push(show(item)) === count) break;
  return items;
}

/** Each gives all that it saw, which must be the same however it is interrupted. */
const SCENARIOS = {
  async "spawns, effects and a watch"(open, body) {
    const attempts = [];
    const double = async (n, { attempt }) => {
      attempts.push([n, attempt]);
      await new Promise(setImmediate);
      return n * 2;
    };
    const machine = await open({ double });
    const source = `print("a") print("b") local n = cursors.effect("double", ..., { attempts = 1 })
      print("c") return cursors.effect("double", n)`;
    const handle = await start(machine, source, 1);
    const [events, result] = await Promise.all([collect(handle.watch(), 99, (event) => event), handle.result()]);
    const batched = await machine.batch((calls) => calls.spawn(calls.install("return 7")).result());
    expect([result, batched, attempts]).toEqual([
      4,
      7,
      [
        [1, 1],
        [2, 1],
      ],
    ]);
    expect(events.flatMap(({ message }) => message ?? [])).toEqual(["a", "b", "c"]);
    expect(events.filter(({ status }) => status === "done")).toHaveLength(1);
    expect(body.query("SELECT id FROM continuations ORDER BY key")).toEqual([{ id: handle.id }, expect.anything()]);
  },

  async "tuples and mail"(open) {
    const machine = await open();
    const { space } = machine;
    const worked = [];
    const takes = [space.take(JOB), space.take(JOB, ({ captures }) => worked.push(captures.n))];
    expect(await Promise.all([1, 2, 3, 4].map((n) => space.out(["job", n], { id: n })))).toEqual(Array(4).fill(true));
    expect([(await takes[0]).captures.n, await takes[1], worked]).toEqual([1, 1, [2]]);
    const refusal = new Error("no");
    expect(await failureOf(space.take(JOB, () => Promise.reject(refusal)))).toBe(refusal);
    expect((await space.take(JOB)).captures.n).toBe(3);
    const box = machine.mailbox("box");
    const asking = box.exchange("ping");
    const { value, envelope } = await box.receive();
    await box.reply(envelope, `${value} pong`);
    expect([await asking, await box.receive({ timeout: 0 })]).toEqual(["ping pong", undefined]);
    expect((await space.query(any)).map(({ tuple }) => tuple)).toEqual([["job", 4]]);
  },

  async "assertions, facets and an observation"(open) {
    const { space } = await open();
    const heard = collect(space.observe(any), 9, ({ change, match }) => `${change} ${match.tuple}`);
    const facet = space.facet();
    const [held] = await Promise.all([facet.assert(["a"]), facet.facet().assert(["inner"])]);
    await held.replace(["b"]);
    const leased = await space.assert(["leased"], { leaseUntil: 2e12 });
    await facet.close();
    expect([await leased.retract(), await held.retract()]).toEqual([true, false]);
    expect((await failureOf(facet.assert(["late"]))).code).toBe("FACET_ENDED");
    await space.out(["last"]);
    expect(await heard).toEqual(
      "added a,added inner,removed a,added b,added leased,removed inner,removed b,removed leased,added last".split(","),
    );
  },

  async "an abort that races a match"(open) {
    const { space } = await open();
    const controller = new AbortController();
    const taking = space.take(JOB, { signal: controller.signal }).then(Boolean, () => false);
    await space.out(["job", 1]);
    controller.abort();
    expect([await taking, (await space.query(JOB)).length === 0]).toSatisfy(([isTaken, isGone]) => isTaken === isGone);
  },
};

async function play(scenario, isLost) {
  const body = testBody();
  let opened = null;
  await scenario(async (effects) => {
    opened = await openWithLosses(body, effects, isLost);
    return opened.machine;
  }, body);
  await opened.machine.close();
  return opened.counts;
}

test.each(Object.entries(SCENARIOS))("%s: nothing is lost or done twice", async (_name, scenario) => {
  const { messages } = await play(scenario, () => false);
  let handovers = 0;
  for (let lost = 1; lost <= messages; lost++) {
    // The second loss comes while the first is still being made good.
    for (const again of [0, 2]) {
      const { servers } = await play(scenario, (number) => number === lost || number === lost + again);
      handovers += servers - 1;
    }
  }
  expect(handovers).toBeGreaterThan(messages);
});

test("the records of answered calls do not pile up", async () => {
  const body = testBody();
  const { machine } = await openWithLosses(body, {}, () => false);
  for (let n = 0; n < 50; n++) await machine.space.out(["job", n]);
  expect(body.query("SELECT call FROM call_records")).toHaveLength(1);
  await machine.close();
});

test("what the client has dropped is let go, but an open facet still ends with its parent after a handover", async () => {
  setFlagsFromString("--expose-gc");
  const body = testBody();
  let lossesDue = 0;
  const { machine, counts } = await openWithLosses(body, {}, () => lossesDue > 0 && lossesDue-- > 0);
  const outer = machine.space.facet();
  await (async () => {
    machine.space.observe(any);
    await machine.space.facet((facet) => facet.facet().assert(["ended"]));
    await Promise.all([machine.space.assert(["kept"]), outer.facet().assert(["inner"])]);
  })();
  // The calls that made them go when their objects are collected, which takes a round for each level.
  while (body.query("SELECT 1 FROM cursor_interests UNION ALL SELECT 1 FROM call_records").length > 1) {
    runInNewContext("gc")();
    await turns();
    await machine.revoke("nothing");
  }
  lossesDue = 1;
  await outer.close();
  expect([counts.servers, (await machine.space.query(any)).map(({ tuple }) => tuple)]).toEqual([2, [["kept"]]]);
  await machine.close();
});
