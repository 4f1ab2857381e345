// Usage: dataspace.ts [WORKLOAD]...

import { runWorkloads } from "./run-workloads.ts";

const WORKLOADS = ["tuples", "interests", "wake", "renew", "map"];

runWorkloads("The dataspace", new URL("dataspace-workloads.js", import.meta.url), WORKLOADS);
