// Usage: hub.ts [WORKLOAD]...
// Each workload gets a new hub, and new bodies in processes of their own, all on loopback.

import { catchUp } from "./hub/catch-up.ts";
import { costs } from "./hub/costs.ts";
import { idle } from "./hub/idle.ts";
import { HUB_KINDS, type HubKind } from "./hub/stage.ts";
import { exec, records, takes } from "./hub/throughput.ts";
import { crowd, hibernation, wake } from "./hub/waking.ts";
import { chooseWorkloads, describeMachine, requireDisk } from "./run-workloads.ts";

const ON_EACH_HUB = { records, wake, crowd, "catch-up": catchUp, idle, takes, exec };
const ON_WORKERD = { hibernation, costs };
const WORKLOADS: Record<string, (kind: HubKind) => AsyncIterable<string>> = { ...ON_EACH_HUB, ...ON_WORKERD };

const chosen = chooseWorkloads(Object.keys(WORKLOADS));
requireDisk();
console.log(`Many bodies with fsync on: ${describeMachine()}`);
for (const name of chosen) {
  for (const kind of name in ON_WORKERD ? (["workerd"] as const) : HUB_KINDS) {
    console.log(`  ${name}, with the hub on ${kind}`);
    for await (const line of WORKLOADS[name](kind)) console.log(`    ${line}`);
  }
}
