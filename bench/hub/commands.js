// What the bodies of one process, or of one tab, can be told to do. Most commands are for the first of them alone.

import assert from "node:assert/strict";
import { any, openMachine } from "cursor-machine";
import { inParallel, poll, timeMs } from "../measure.js";
import { OBSERVER, PLACER, PUBLISHER, RESIDENT, TAKER, WAITER } from "./programs.js";

const ITEMS = ["item", any, any];

const bodies = [];
let hub;
let outcome;
let waking;
let held = [];

const now = () => performance.now();
const first = () => bodies[0].machine;
const onEach = async (work) => void (await Promise.all(bodies.map(work)));
const run = async (machine, source, args) => machine.spawn(await machine.install(source), args);

function woke(word) {
  assert.equal(word, waking.word);
  if (--waking.left === 0) waking.resolve(now());
}

async function observeItems({ scope, count, bytes }, changes) {
  const seen = new Set();
  for await (const { change, match } of changes) {
    const [, number, filler] = match.tuple;
    assert.ok(change === "added" && number < count && !seen.has(number) && filler.length === bytes);
    if (seen.add(number).size === count) return now();
  }
  throw new Error(`the observation of ${scope} ended early`);
}

export const commands = {
  now,

  async open({ path, count, ...rest }) {
    hub = rest;
    const effects = hub.offer ? { increment: (number) => number + 1 } : { woke };
    while (bodies.length < count)
      bodies.push({ machine: await openMachine({ path: `${path}-${bodies.length}`, effects }), connections: {} });
    if (hub.offer) await first().install(PLACER);
  },

  join: (scope) =>
    onEach(async ({ machine, connections }) => {
      connections[scope] = await machine.connect(hub.url, { scope, token: hub.token, offer: hub.offer });
      await poll(async () => (await connections[scope].status()).state === "online", 1);
    }),

  leave: (scope) => onEach(({ connections }) => connections[scope].close()),

  /** Ends once the hub has all that the bodies have published and asked, and they have all that it has sent. */
  settle: (scope) =>
    onEach(async ({ machine, connections }) => {
      await connections[scope].flush();
      await machine.space.query(["nothing"], { scope });
    }),

  /** Of the last command that left work running. */
  outcome: () => outcome,

  /** Gives the moment at which it began. */
  async publish({ scope, count, from = 0, bytes = 0, isLua, lanes }) {
    const program = isLua && (await first().install(PUBLISHER));
    const filler = "x".repeat(bytes);
    const startMs = now();
    if (isLua) await (await first().spawn(program, { scope, count, from, bytes })).result();
    else await inParallel(count, (index) => first().space.out(["item", from + index, filler], { scope }), lanes);
    return startMs;
  },

  /** The outcome is the moment at which the last has been seen. */
  async observe({ scope, count, bytes = 0, isLua }) {
    if (isLua) {
      commands.expectWake(count);
      const observer = await run(first(), OBSERVER, { scope, count, bytes });
      // The clock stops before the program's end, which empties its view.
      outcome = Promise.all([outcome, observer.result()]).then(([endMs]) => endMs);
    } else {
      outcome = observeItems({ scope, count, bytes }, first().space.observe(ITEMS, { scope }));
    }
    await commands.settle(scope);
  },

  /** Keeps a view of the items, in which none may arrive or leave twice. */
  async follow(scope) {
    const changes = first().space.observe(ITEMS, { scope });
    const view = new Set();
    bodies[0].view = view;
    void (async () => {
      for await (const { change, match } of changes) {
        assert.equal(view.has(match.tuple[1]), change === "removed");
        view[change === "added" ? "add" : "delete"](match.tuple[1]);
      }
    })();
    await commands.settle(scope);
  },

  async untilFollowing(count) {
    await poll(() => bodies[0].view.size === count, 1);
  },

  startWaiters: (scope) => onEach(({ machine }) => run(machine, WAITER, scope)),

  /** The outcome is the moment at which the last body's program has called its handler with `word`. */
  expectWake(word) {
    outcome = new Promise((resolve) => {
      waking = { word, left: bodies.length, resolve };
    });
  },

  /** Gives the moment at which it began. */
  async signal(scope, round, word) {
    const startMs = now();
    await first().space.assert(["go", round, word], { scope });
    return startMs;
  },

  /** The outcome is the numbers that they took. A negative one stops a taker. */
  async startTakers(scope, count) {
    const takers = await Promise.all(Array.from({ length: count }, () => run(first(), TAKER, scope)));
    outcome = Promise.all(takers.map((taker) => taker.result())).then((shares) => shares.flat());
    await commands.settle(scope);
  },

  /** Gives the time of each, from its spawn to its result. */
  async place({ scope, count, steps, lanes }) {
    const program = await first().install(PLACER);
    const times = [];
    const place = async () => assert.equal(await (await first().spawn(program, { scope, steps })).result(), steps);
    await inParallel(count, async () => times.push(await timeMs(place)), lanes);
    return times;
  },

  reside: (job) => onEach(async ({ machine }) => run(machine, RESIDENT, { ...job, name: await machine.bodyId() })),

  countResidents: async (scope) => (await first().space.query(["here", any], { scope })).length,

  async assertItems({ scope, from, count, kind = "item" }) {
    const numbers = Array.from({ length: count }, (_, index) => from + index);
    held = await Promise.all(numbers.map((number) => first().space.assert([kind, number, ""], { scope })));
  },

  async replaceItems({ from, kind = "item" }) {
    await Promise.all(held.map((assertion, index) => assertion.replace([kind, from + index, ""])));
  },

  async retractItems() {
    await Promise.all(held.map((assertion) => assertion.retract()));
  },

  takeItems: ({ scope, count }) =>
    inParallel(count, async () => assert.equal((await first().space.take(ITEMS, { scope })).tuple[0], "item")),

  sendMail: ({ scope, count }) => inParallel(count, (index) => first().mailbox("box", { scope }).send(index)),

  async receiveMail({ scope, count }) {
    const values = new Set();
    await inParallel(count, async () => values.add((await first().mailbox("box", { scope }).receive()).value));
    assert.equal(values.size, count);
  },

  flush: (scope) => onEach(({ connections }) => connections[scope].flush()),
};
