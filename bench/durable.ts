// Usage: durable.ts [WORKLOAD]...

import { CURSOR_MACHINE, describeFigure, measure, WORKLOADS } from "./durable-figures.ts";
import { chooseWorkloads, describeMachine, requireDisk } from "./run-workloads.ts";

const workloads = chooseWorkloads(WORKLOADS);
requireDisk();
console.log(`Durable steps with fsync on: ${describeMachine()}`);
for (const workload of workloads) {
  for (const [name, value] of measure(CURSOR_MACHINE, workload)) console.log(`  ${describeFigure(name, value)}`);
}
