// Usage: pool.ts [WORKLOAD]...

import { runWorkloads } from "./run-workloads.ts";

runWorkloads("Threads", new URL("pool-workloads.js", import.meta.url), ["compute", "break-even", "fairness"]);
