// What Cloudflare would bill for each thing that bodies do, counted in workerd.

import assert from "node:assert/strict";
import { sleep } from "../measure.js";
import { type Bodies, callEach } from "./bodies.ts";
import { reside } from "./idle.ts";
import { formatTable, formatUnit } from "./markdown.ts";
import { meter, sumUnits, type Units } from "./meter.ts";
import { startRelay } from "./relay.ts";
import { describeSizing, type UnitCosts } from "./sizing.ts";
import { Stage } from "./stage.ts";

interface Cast {
  actor: Bodies;
  other: Bodies;
  runner: Bodies;
}

interface Operation {
  /** Whether the other body observes the items. */
  isObserved?: boolean;
  prepare?(cast: Cast, scope: string, count: number): Promise<unknown>;
  /** Does `count` at once. `from` is a number that no earlier one has used. */
  perform(cast: Cast, job: { scope: string; count: number; from: number }): Promise<unknown>;
}

interface IdleDay {
  bodies: Bodies;
  units: Units;
  pings: number;
}

type Presence = Record<"scope" | "connection" | "wake", Units> & Record<"waiting" | "watching", IdleDay>;

const DAY_MS = 86_400_000;
/** A whole number of heartbeats, and long enough for an object to hibernate. */
const IDLE_MS = 15_000;
const ALONE = 60;
const BATCH = 256;
/** So short that nearly every ending is also trimmed within the measurement, as it is in a scope that has grown old. */
const FULL_JOURNAL = 32;

/** The hub has stored it before anyone asks, which costs more rows than finding a body that waits. */
function handOver(give: string, take: string): Operation["perform"] {
  return async ({ actor, other }, job) => {
    await actor.call(give, job);
    await actor.call("flush", job.scope);
    await other.call(take, job);
  };
}

const OPERATIONS = {
  "An assertion and its retraction": {
    isObserved: true,
    async perform({ actor, other }, job) {
      await actor.call("assertItems", job);
      await other.call("untilFollowing", job.count);
      await actor.call("retractItems");
      await other.call("untilFollowing", 0);
    },
  },
  "A replacement": {
    isObserved: true,
    prepare: ({ actor }, scope, count) => actor.call("assertItems", { scope, count, from: -count }),
    perform: ({ actor }, job) => actor.call("replaceItems", job),
  },
  "An `out` and its `take`": {
    perform: handOver("publish", "takeItems"),
  },
  "Mail, sent and received": {
    perform: handOver("sendMail", "receiveMail"),
  },
  "An `exec` of 10 effect steps": {
    perform: ({ actor }, job) => actor.call("place", { ...job, steps: 10 }),
  },
} satisfies Record<string, Operation>;

async function meterOperation(
  stage: Stage,
  cast: Cast,
  scope: string,
  operation: Operation,
  count: number,
): Promise<Units> {
  const all = Object.values(cast);
  const rounds = count === 1 ? ALONE : 1;
  const flush = async (): Promise<void> => {
    for (const bodies of all) await bodies.call("flush", scope);
  };
  async function performRounds(first: number): Promise<void> {
    for (let round = first; round < first + rounds; round++) {
      await operation.perform(cast, { scope, count, from: round * count });
      await flush();
    }
  }
  await callEach(all, "join", scope);
  if (operation.isObserved) await cast.other.call("follow", scope);
  await operation.prepare?.(cast, scope, count);
  await flush();
  await performRounds(0);
  const units = await meter(stage, scope, rounds * count, () => performRounds(rounds));
  await callEach(all, "leave", scope);
  return units;
}

async function meterOperations(limits: Record<string, number>, counts: number[]): Promise<Record<string, Units[]>> {
  await using stage = await Stage.open("workerd", { isMetered: true, limits });
  const [actor, other, runner] = await Promise.all([
    stage.bodies(),
    stage.bodies(),
    stage.bodies({ offer: ["increment"] }),
  ]);
  const costs: Record<string, Units[]> = {};
  for (const [index, [name, operation]] of Object.entries(OPERATIONS).entries()) {
    costs[name] = [];
    for (const count of counts)
      costs[name].push(await meterOperation(stage, { actor, other, runner }, `${index}-${count}`, operation, count));
  }
  return costs;
}

/** Each pair of residents has a scope and a relay of its own, so that all can be idle at once. */
async function meterPresence(): Promise<Presence> {
  await using stage = await Stage.open("workerd", { isMetered: true });
  const count = 2;

  async function meterIdleDay(scope: string, isWatching: boolean): Promise<IdleDay> {
    const relay = await startRelay(stage);
    const bodies = await stage.members(scope, { count, url: relay.url });
    await reside(bodies, { scope, isWatching, lease: "30s" }, count);
    await sleep(500);
    relay.pings = 0;
    const bodyDays = (count * IDLE_MS) / DAY_MS;
    const units = await meter(stage, scope, bodyDays, () => sleep(IDLE_MS));
    return { bodies, units, pings: relay.pings / bodyDays };
  }

  const visitor = await stage.bodies();
  const visit = async (): Promise<void> => {
    for (const command of ["join", "settle", "leave"]) await visitor.call(command, "visited");
    await sleep(100);
  };
  const scope = await meter(stage, "visited", 1, visit);
  const connection = await meter(stage, "visited", 1, visit);
  const [waiting, watching] = await Promise.all([meterIdleDay("waiting", false), meterIdleDay("watching", true)]);
  const look = (): Promise<Units> =>
    meter(stage, "waiting", count, () => waiting.bodies.call("settle", "waiting").then(() => sleep(100)));
  const [asleep, awake] = [await look(), await look()];
  assert.ok(asleep.constructions > 0 && awake.constructions === 0, "the object had hibernated");
  const wake = sumUnits([
    [asleep, 1],
    [awake, -1],
  ]);
  return { scope, connection, wake, waiting, watching };
}

export async function* costs(): AsyncIterable<string> {
  const presence = await meterPresence();
  const young = await meterOperations({}, [1, BATCH]);
  const old = await meterOperations({ journalLength: FULL_JOURNAL }, [1]);
  const { scope, connection, wake, waiting, watching } = presence;

  const both = (name: string, unit: keyof Units): string =>
    young[name].map((each) => formatUnit(each[unit])).join(" / ");
  yield* formatTable([
    [
      `Alone / ${BATCH} at once`,
      "Messages",
      "Rows written",
      "Alone, journal full",
      "Rows read",
      "Bytes stored",
      "Alarms",
    ],
    ...Object.keys(young).map((name) => [
      name,
      both(name, "messages"),
      both(name, "rowsWritten"),
      formatUnit(old[name][0].rowsWritten),
      both(name, "rowsRead"),
      both(name, "storedBytes"),
      both(name, "alarms"),
    ]),
  ]);

  const shown = ["connections", "messages", "rowsWritten", "rowsRead", "storedBytes", "alarms"] as const;
  const rowOf = (name: string, units: Units, pings = 0): string[] => [
    name,
    ...[...shown.map((unit) => units[unit]), pings].map(formatUnit),
  ];
  yield* formatTable([
    ["", "Connections", "Messages", "Rows written", "Rows read", "Bytes stored", "Alarms", "Pings"],
    rowOf("A scope's first connection", scope),
    rowOf("A later connection, with one query", connection),
    rowOf("A wake from hibernation, for each body", wake),
    rowOf("An idle body-day, waiting", waiting.units, waiting.pings),
    rowOf("An idle body-day, watching others' leases", watching.units, watching.pings),
  ]);

  // A scope stores the most while its journal is filling, and writes the most once that is full.
  const dearest = (name: keyof typeof OPERATIONS): Units => ({
    ...old[name][0],
    storedBytes: young[name][0].storedBytes,
  });
  const unitCosts: UnitCosts = {
    scope,
    connection,
    wake,
    waitingDay: waiting.units,
    watchingDay: watching.units,
    pingsPerDay: waiting.pings,
    assertion: dearest("An assertion and its retraction"),
    replacement: dearest("A replacement"),
    take: dearest("An `out` and its `take`"),
    mail: dearest("Mail, sent and received"),
    exec: dearest("An `exec` of 10 effect steps"),
  };
  yield* describeSizing(unitCosts);
}
