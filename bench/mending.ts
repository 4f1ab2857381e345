// Usage: mending.ts [WORKLOAD]...

import { runWorkloads } from "./run-workloads.ts";

const WORKLOADS = ["upgrade", "retry", "fork", "watch"];

runWorkloads("Mending live programs", new URL("mending-workloads.js", import.meta.url), WORKLOADS);
