// Bodies that hold leased assertions, and wait or watch one another's, while nothing happens.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { poll, sleep } from "../measure.js";
import { type Bodies, callEach } from "./bodies.ts";
import { meter } from "./meter.ts";
import { startRelay } from "./relay.ts";
import { type HubKind, Stage } from "./stage.ts";

export interface Residence {
  scope: string;
  isWatching: boolean;
  lease?: string;
}

const IDLE_MS = 4000;

/** Resolves once the hub has the assertions of `total` residents, and these have nothing more to say. */
export async function reside(bodies: Bodies, residence: Residence, total: number): Promise<void> {
  await bodies.call("reside", residence);
  await poll(async () => (await bodies.call<number>("countResidents", residence.scope)) === total);
  await bodies.call("settle", residence.scope);
}

export async function* idle(kind: HubKind): AsyncIterable<string> {
  const [scope, count, lease] = ["idle", 5, "2s"];
  await using stage = await Stage.open(kind, { isMetered: true });
  const relay = await startRelay(stage);
  const groups = await Promise.all([0, 1].map(() => stage.members(scope, { count, url: relay.url })));
  await Promise.all(groups.map((bodies, index) => reside(bodies, { scope, lease, isWatching: index > 0 }, 2 * count)));
  await callEach(groups, "settle", scope);
  relay.pings = 0;
  let written: string;
  if (kind === "workerd") {
    written = `${(await meter(stage, scope, 1, () => sleep(IDLE_MS))).rowsWritten} rows written`;
  } else {
    const readFiles = (): Buffer =>
      Buffer.concat(["hub.db", "hub.db-wal"].map((name) => readFileSync(join(stage.folder, name))));
    const before = readFiles();
    await sleep(IDLE_MS);
    written = `the hub's database and log ${before.equals(readFiles()) ? "did not change" : "changed"}`;
  }
  assert.equal(await groups[0].call("countResidents", scope), 2 * count);
  yield `${2 * count} bodies with leases of ${lease}, over ${IDLE_MS / 1000} s and ${relay.pings} heartbeats: ${written}`;
}
