// Usage: growth.ts [WORKLOAD]...

import { runWorkloads } from "./run-workloads.ts";

const WORKLOADS = ["state", "history", "sleeping", "waiting"];

runWorkloads("Costs as a body grows", new URL("growth-workloads.js", import.meta.url), WORKLOADS);
