// Usage: durable.ts [WORKLOAD]...

import { runWorkloads } from "./run-workloads.ts";

const WORKLOADS = ["cold", "latency", "history", "signal", "steps"];

runWorkloads("Durable steps", new URL("durable-workloads.js", import.meta.url), WORKLOADS);
