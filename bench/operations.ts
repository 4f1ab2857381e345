// Usage: operations.ts [WORKLOAD]...

import { runWorkloads } from "./run-workloads.ts";

const WORKLOADS = ["queue", "throttle", "schedule", "booking", "storage"];

runWorkloads("Queues, schedules and storage", new URL("operations-workloads.js", import.meta.url), WORKLOADS);
