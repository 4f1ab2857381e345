// One suite, for either kind of hub. A failure of the mixed run is repeated by its seed, as far as timing allows.

import fc from "fast-check";
import { expect, test } from "vitest";
import { project } from "../support/command.ts";
import { eventually, launchBody } from "./bodies.ts";
import { launchHub } from "./hubs.ts";
import { PROGRAMS, scope, startWorkload } from "./workload.ts";

const HOUR_MS = 3_600_000;
const SEEDS = (process.env.FAULT_SEEDS ?? "1").split(",").map(Number);
const ROUNDS = Number(process.env.FAULT_ROUNDS ?? 7);

/** Gives whole numbers below a bound. */
function seeded(seed) {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 10_007 });
  let next = 0;
  return (bound) => numbers[next++ % numbers.length] % bound;
}

const once = (message) => [message];
const twice = (message) => [message, message];

/** Cuts the line as a frame arrives, so that the frame is lost, and its sender cannot know whether it was. */
async function cutAtFrame(run, index, direction, count) {
  const line = run.lines[index];
  const before = line[direction];
  line[direction] = (message) => {
    if (count-- > 0) return before(message);
    line.cut();
    return [];
  };
  await eventually(() => expect(line.isCut).toBe(true));
  await run.made(run.bodies[index], 2);
  Object.assign(line, { [direction]: before, isCut: false });
}

async function killHub(run) {
  await run.hub.kill();
  await run.made(run.bodies[0]);
  await run.hub.start();
}

async function killBody(body) {
  await body.kill();
  await body.start();
}

/** The line swallows everything, until the body has lost sight of a neighbour or that of it. */
async function silence(run, index, directions) {
  const [body, neighbour] = [run.bodies[index], run.bodies.at(index - 1)];
  const sees = (one, other) => one.view("made", scope).some((tuple) => tuple.startsWith(other.name));
  const areInSight = () => sees(body, neighbour) && sees(neighbour, body);
  await eventually(() => expect(areInSight()).toBe(true));
  run.lines[index].stall(directions);
  await eventually(() => expect(areInSight()).toBe(false));
  run.lines[index].flow();
}

const MIXED = [
  (run, pick) => cutAtFrame(run, pick(3), "up", pick(8)),
  (run, pick) => cutAtFrame(run, pick(3), "down", pick(8)),
  (run, pick) => silence(run, pick(3), [["up"], ["down"], ["up", "down"]][pick(3)]),
  (run, pick) => killBody(run.bodies[pick(3)]),
  killHub,
  (run, pick) => Object.assign(run.lines[pick(3)], { up: [once, twice][pick(2)], down: [once, twice][pick(2)] }),
  (run, pick) => Object.assign(run.lines[pick(3)], { delayMs: [() => 0, () => pick(30)][pick(2)] }),
];

export function testFaults(kind) {
  async function survives(options, inflict) {
    const run = await startWorkload(kind, options);
    await run.flowing();
    await inflict(run);
    await run.flowing();
    await run.audit();
  }

  test("lines are cut, each losing a frame", () =>
    survives({}, async (run) => {
      for (const direction of ["up", "down"]) {
        await Promise.all(run.lines.map((_, index) => cutAtFrame(run, index, direction, index)));
        await run.flowing();
      }
    }));

  test("frames are delayed", () =>
    survives({}, async (run) => {
      const pick = seeded(1);
      for (const line of run.lines) line.delayMs = () => pick(60);
      await run.flowing();
      for (const line of run.lines) line.delayMs = () => 0;
    }));

  test("every frame comes twice, those of a new connection too", () =>
    survives({}, async (run) => {
      for (const line of run.lines) Object.assign(line, { up: twice, down: twice, socketCount: 0 });
      await Promise.all(run.lines.map((_, index) => cutAtFrame(run, index, "down", 4)));
      await run.flowing();
      expect(run.lines.map(({ socketCount }) => socketCount)).toEqual([1, 1, 1]);
    }));

  test("the hub is killed", () => survives({}, killHub));

  test("every body is killed, and their clocks are an hour apart", () =>
    survives({ skews: [-HOUR_MS, 0, HOUR_MS] }, (run) => Promise.all(run.bodies.map(killBody))));

  test("a runner is killed, and another goes on under the same effect id", () =>
    survives({ hangsOn: "bob" }, async (run) => {
      const [ada, bob, cyd] = run.bodies;
      // Bob is given the next exec once Cyd is out of the way.
      await cyd.kill();
      const hung = await eventually(() => {
        const found = run.attempts().find(({ body, payload }) => body === "bob" && payload.turn === 2);
        expect(found).toBeDefined();
        return found;
      });
      await Promise.all([cyd.start(), bob.kill()]);
      await eventually(() => expect(run.attempts()).toContainEqual({ ...hung, body: "cyd" }));
      await ada.call("out", ["stop", "placer"]);
      await ada.call("result", "placer");
      await bob.start();
    }));

  test("two islands diverge and heal, and a journal too short to replay does not matter", () =>
    survives({ limits: { journalLength: 16 } }, async (run) => {
      const [ada, bob, cyd] = run.bodies;
      const makers = (body) => body.view("made", scope).map((tuple) => tuple.split(" ")[0]);
      run.lines[2].stall();
      await eventually(() => expect([ada, bob, cyd].map(makers)).toEqual([["ada", "bob"], ["ada", "bob"], ["cyd"]]));
      run.lines[2].flow();
    }));

  test("a body in a LAN scope and an internet scope goes on in one while the other is cut off", async () => {
    const { folder } = project();
    const [lan, internet] = await Promise.all([launchHub("node"), launchHub(kind)]);
    const programs = {
      present: `local name, scope = table.unpack((...))
        cursors.assert({ "up", name }, { scope = scope, lease = "1s" })
        for _ in cursors.observe({ "up", cursors.any }, { scope = scope }) do end`,
      bridge: `while true do
        local reading = cursors.take({ "reading", cursors.any }, { scope = "lan" }).tuple[2]
        cursors.mailbox("archive", { scope = "${scope}" }):send(reading, { id = "reading " .. reading })
        print(reading)
      end`,
      reader: PROGRAMS.reader,
    };
    const [near, both, far] = await Promise.all(
      Object.entries({ near: { lan }, both: { lan, [scope]: internet }, far: { [scope]: internet } }).map(
        async ([name, hubs]) => {
          const body = await launchBody(folder, name, hubs, { programs });
          for (const joined of Object.keys(hubs)) await body.call("spawn", "present", [name, joined]);
          return body;
        },
      ),
    );
    await Promise.all([both.call("spawn", "bridge", null, "bridge"), far.call("spawn", "reader", "archive", "reader")]);
    const views = () => [near.view("up", "lan"), both.view("up", "lan"), both.view("up", scope), far.view("up", scope)];
    const whole = [
      ["both", "near"],
      ["both", "near"],
      ["both", "far"],
      ["both", "far"],
    ];
    await eventually(() => expect(views()).toEqual(whole));

    both.lines[scope].stall();
    await eventually(() => expect(views()).toEqual([...whole.slice(0, 2), ["both"], ["far"]]));
    for (const reading of [1, 2, 3]) await near.call("out", ["reading", reading], "lan");
    await eventually(() => expect(both.log("bridge")).toEqual(["1", "2", "3"]));
    expect(far.log("reader")).toEqual([]);

    both.lines[scope].flow();
    await eventually(() => expect([views(), far.log("reader")]).toEqual([whole, ["1", "2", "3"]]));
    const ids = far.rows("SELECT id FROM cursor_tuples WHERE sort = 'mail' ORDER BY key").map(({ id }) => id);
    expect(ids).toEqual(["reading 1", "reading 2", "reading 3"]);
  });

  test.for(SEEDS)("faults of every kind, mixed (FAULT_SEEDS=%i)", { timeout: 60_000 + ROUNDS * 5000 }, async (seed) => {
    const pick = seeded(seed);
    const options = { skews: [HOUR_MS, 0, -HOUR_MS], limits: { journalLength: [100_000, 64][seed % 2] } };
    await survives(options, async (run) => {
      for (let round = 0; round < ROUNDS; round++) {
        await MIXED[round < MIXED.length ? (seed + round) % MIXED.length : pick(MIXED.length)](run, pick);
        await run.made(run.bodies[pick(3)], 1 + pick(3));
      }
    });
  });
}
