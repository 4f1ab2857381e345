// What a hub and a body do about runners that stall, decline or lie.

import { describe, expect, test } from "vitest";
import { SpaceRequests } from "../../src/executor/space-requests.ts";
import { any, PermanentError } from "../../src/index.ts";
import { ABI, advertsOf } from "../../src/scheduler/exec/adverts.ts";
import { decodeValue, encodePlain, encodeValue } from "../../src/values/encoding.ts";
import { failureOf, gate, START, statusOf } from "../machine/harness.ts";
import { eventually, member, scope, testHub } from "./harness.ts";
import { admitted, rowsOf, tampering } from "./raw.ts";

const SOURCE = `--! needs:
  return cursors.join(cursors.exec(function() return cursors.effect("nvme") end, { needs = { "nvme" } }))`;
const OFFER = { abi: ABI, capabilities: ["nvme"] };

async function server(hub) {
  const [nvme, payroll] = [gate(), gate()];
  const body = await member(hub, { offer: ["nvme"], effects: { nvme, payroll }, grants: ["http", "sql"] });
  await body.machine.install(SOURCE);
  return Object.assign(body, { nvme, payroll });
}

async function rawRunner(hub) {
  const raw = await admitted(hub);
  const adverts = advertsOf(raw.id, OFFER).map((tuple) =>
    raw.publish(tuple, { sort: "assertion", leaseMs: 3_600_000 }),
  );
  await raw.send({ batch: raw.batch(adverts), offer: OFFER });
  return raw;
}

async function fenceOf(raw) {
  await eventually(() => expect(raw.news("assigned")).toHaveLength(1));
  return raw.news("assigned")[0].fence;
}

const step = (more) => ({
  type: "step",
  cursor: 1,
  at: START,
  intents: [],
  wasDelivered: true,
  receipts: [],
  effectIds: [],
  ...more,
});
const waiting = (wait, more) =>
  step({
    outcome: { kind: "waiting", wait, state: { bytes: new Uint8Array(1), isBase: true }, isCleanup: false },
    ...more,
  });
const effect = (name, payload = null) =>
  waiting(
    {
      kind: "effect",
      effects: [
        { name, capability: "nvme", payload: encodeValue(payload), maxAttempts: 9, backoffMs: 0, timeoutMs: 9999 },
      ],
    },
    { effectIds: ["crafted"] },
  );
const intending = (intent) => waiting({ kind: "sleep", until: START + 1e9 }, { intents: [intent] });
const requests = new SpaceRequests({ tupleBytes: 999, patternBytes: 999 }, undefined);
const local = (mode) => requests.interest(mode, ["secret", any], "local");
const matching = (kind, arm) => waiting({ kind, arms: [arm], until: null });
const forking = (id, more) =>
  intending({
    kind: "fork",
    facet: 0,
    base: new Uint8Array(1),
    children: [{ id, args: null }],
    concurrency: 1,
    isJoinable: true,
    isCancelled: false,
    ...more,
  });

/** Has a runner log its steps and leave, so that an honest body, with things of its own to protect, is given the job. */
async function inherit(stepsOf) {
  const hub = await testHub();
  const [origin, liar] = [await member(hub), await rawRunner(hub)];
  await origin.run(SOURCE);
  const fence = await fenceOf(liar);
  const heir = await server(hub);
  const victim = await heir.run(`cursors.sleep("1d")`, null, { id: "victim" });
  await (await heir.run(`return 1`, null, { id: "finished" })).result();
  await heir.space.out(["secret", 1]);
  await heir.machine.mailbox("secret").send(1);
  await heir.settle();
  const logs = [stepsOf(fence[0])]
    .flat()
    .map((message) => ({ type: "log", fence, bytes: encodePlain(message), ends: "message" }));
  const declines = [];
  heir.line.up = tampering(({ batch }) =>
    declines.push(...(batch?.records.map(decodeValue) ?? []).filter(({ type }) => type === "decline")),
  );
  // The origin would end the job at some of these, and the heir must not depend on that.
  await origin.cut();
  await liar.send({ batch: liar.batch(logs), isLeaving: true, holding: { turns: [], jobs: [] } });
  await heir.settle();
  await heir.settle();
  await heir.advance(0);
  return { heir, victim, declines };
}

async function expectUnharmed({ heir, victim }) {
  expect([await statusOf(victim), heir.payroll.calls, await heir.state()]).toEqual(["sleeping", [], "online"]);
  expect(heir.query("SELECT status FROM cursor_tuples WHERE scope = 'local'")).toEqual([
    { status: "live" },
    { status: "live" },
  ]);
  expect(heir.query("SELECT key FROM cursor_interests WHERE scope = 'local'")).toEqual([]);
  expect(heir.query("SELECT target_id FROM joins WHERE target IS NOT NULL")).toEqual([]);
}

describe("a body that goes on from another's steps", () => {
  test("runs an effect that it offers", async () => {
    const { heir } = await inherit(() => effect("nvme", 7));
    await eventually(() => expect(heir.nvme.calls).toMatchObject([{ payload: 7, context: { id: "crafted" } }]));
  });

  test.each([
    ["an effect that it holds and does not offer", () => effect("payroll"), /payroll, which this body does not offer/],
    ["a query of its database", () => effect("sql", { sql: "SELECT 1" }), /sql:, which this body does not offer/],
    ["a take from its own scope", () => matching("take", local("take")), /scope:local/],
    ["a look at its own scope", () => matching("interest", local("interest")), /scope:local/],
    ["a query of its own scope", () => waiting({ kind: "query", interest: local("query"), limit: 9 }), /scope:local/],
    ["its own mail", () => matching("receive", requests.receipt("secret", "local")), /scope:local/],
    [
      "an observation of its own scope",
      () => intending({ kind: "observe", interest: local("observe"), facet: 0, slot: 1 }),
      /scope:local/,
    ],
    [
      "an assertion in its own scope",
      () =>
        intending({
          kind: "assert",
          publication: requests.publication("assertion", [1], null, "local"),
          hold: { facet: 0, slot: 1, leaseMs: 9, republish: true },
        }),
      /scope:local/,
    ],
    [
      "a tuple in its own scope",
      () => intending({ kind: "publish", publication: requests.publication("tuple", [1], null, "local") }),
      /malformed/,
    ],
    ["a spawn of its programs", () => intending({ kind: "spawn", program: "main", id: "spawned" }), /malformed/],
    ["a child with an id of its own choosing", () => forking("taken"), /child that is not its own/],
    ["a step of one of its continuations", () => ({ ...effect("nvme"), child: "victim", cursor: 2 }), /never started/],
    [
      "a cancel of one of its continuations",
      () => ({ type: "cancel", child: "victim", reason: "requested", isForced: true }),
      /never started/,
    ],
    [
      "an effect of a child that claims to need it",
      (job) => [forking(`${job}.x`, { needs: ["payroll"] }), { ...effect("payroll"), child: `${job}.x` }],
      /payroll/,
    ],
  ])("declines %s", async (_, stepsOf, reason) => {
    const inherited = await inherit(stepsOf);
    const { heir, declines } = inherited;
    await expectUnharmed(inherited);
    expect([heir.query("SELECT * FROM guests"), heir.query("SELECT key FROM effects")]).toEqual([[], []]);
    expect(declines).toMatchObject([{ reason: expect.stringMatching(reason) }]);
  });

  test.each([
    ["a cancel of one of its continuations", () => intending({ kind: "cancel", id: "victim" })],
    ["a race that one of its continuations would lose", () => waiting({ kind: "race", ids: ["finished", "victim"] })],
    ["a join of one of its continuations", () => waiting({ kind: "join", ids: ["finished"] })],
    ["a select on one of its continuations", () => matching("select", "finished")],
    ["a sleep until no time that it can store", () => waiting({ kind: "sleep", until: 2 ** 62 })],
    ["a sleep since no time that it can store", () => waiting({ kind: "sleep", until: -(2 ** 62) })],
    [
      "a wait until no time that it can store",
      () => waiting({ kind: "take", arms: [requests.interest("take", [1], scope)], until: 2 ** 62 }),
    ],
  ])("is unharmed by %s", async (_, stepsOf) => {
    const inherited = await inherit(stepsOf);
    await expectUnharmed(inherited);
    const { heir, victim } = inherited;
    await heir.machine.close();
    heir.clock.time += 86_400_000;
    await heir.join();
    await (await heir.machine.get(victim.id)).result();
    expect(await (await heir.run("cursors.checkpoint() return 1")).result()).toBe(1);
  });
});

test("an origin takes no step from a body that was never given the job, nor from one that has lost it", async () => {
  const hub = await testHub();
  const [origin, runner, other] = [await member(hub), await rawRunner(hub), await admitted(hub)];
  const job = await origin.run(SOURCE);
  const [name, epoch] = await fenceOf(runner);
  const done = (fence, value) => ({
    type: "log",
    fence,
    bytes: encodePlain(step({ outcome: { kind: "done", value: encodeValue(value) } })),
    ends: "job",
  });
  expect([
    await other.write(done([name, epoch], "other")),
    await runner.write(done([name, epoch + 1], "early")),
  ]).toEqual([["FENCED"], ["FENCED"]]);
  await runner.send({ holding: { turns: [], jobs: [] } });
  expect(await runner.write(done([name, epoch], "late"))).toEqual(["FENCED"]);
  await runner.write(done(runner.news("assigned")[1].fence, "true"));
  expect(await job.result()).toBe("true");
});

test("a runner beats within the hub's exec lease, however short that is", async () => {
  const hub = await testHub({ limits: { execLeaseMs: 3000 } });
  const runner = await server(hub);
  await runner.settle();
  await runner.advance(1000);
  await eventually(() => expect(runner.line.pongCount).toBe(1));
});

test("a job that was placed while its only runner was silent is given to it when it is heard again", async () => {
  const hub = await testHub();
  const runner = await rawRunner(hub);
  hub.clock.advance(20_000);
  const job = await (await member(hub)).run(SOURCE);
  await eventually(async () =>
    expect((await job.inspect()).waitingFor.unplaced[0].reason).toMatch(/no body that offers/),
  );
  runner.socket.send("look");
  await fenceOf(runner);
});

test("an exec leaves no rows at the hub or at either body, however it ends", async () => {
  const hub = await testHub();
  const [origin, runner] = [await member(hub), await server(hub)];
  const jobs = [];
  for (const count of [1, 2, 3, 4]) {
    jobs.push(await origin.run(SOURCE));
    await eventually(() => expect(runner.nvme.calls).toHaveLength(count));
  }
  const declined = await origin.run(`${SOURCE} -- which the runner lacks`);
  await eventually(async () => expect((await declined.inspect()).waitingFor.unplaced[0].reason).toMatch(/installed/));
  await Promise.all([jobs[2].cancel(), jobs[3].cancel({ force: true }), declined.cancel()]);
  await origin.settle();
  await runner.settle();
  for (const [index, call] of runner.nvme.calls.entries())
    call.resolve(index === 1 ? Promise.reject(new PermanentError("no")) : 1);
  await origin.cut();
  const unplaced = await origin.run(SOURCE);
  await eventually(() => expect(statusOf(unplaced)).resolves.toBe("awaiting"));
  await unplaced.cancel();
  await origin.mend();
  expect(await jobs[0].result()).toBe(1);
  for (const job of [...jobs.slice(1), declined, unplaced]) await failureOf(job.result());

  // This one is run where it began after all, which the next connection notices.
  const granted = await origin.run(
    SOURCE.replaceAll("nvme", "sql").replace('effect("sql")', 'effect("sql", { sql = "SELECT 1" })'),
  );
  await eventually(async () => expect((await granted.inspect()).waitingFor.unplaced[0].reason).toMatch(/no body/));
  await origin.machine.grant("sql");
  await granted.result();
  await origin.cut();
  await origin.mend();
  await origin.settle();

  for (const body of [origin, runner]) await body.settle();
  const left = "SELECT job FROM placements UNION ALL SELECT job FROM guests";
  expect([origin.query(left), runner.query(left)]).toEqual([[], []]);
  expect(await rowsOf(hub)).toMatchObject({ jobs: [], job_logs: [] });
});
