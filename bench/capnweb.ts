// Usage: capnweb.ts [WORKLOAD]...

import { runWorkloads } from "./run-workloads.ts";

runWorkloads("Cap'n Web against sequential REST", new URL("capnweb-workloads.js", import.meta.url), ["chain"]);
