// Usage: tables.ts [WORKLOAD]...

import { runWorkloads } from "./run-workloads.ts";

const WORKLOADS = ["commit", "bulk", "mail"];

runWorkloads("The application's tables", new URL("tables-workloads.js", import.meta.url), WORKLOADS);
