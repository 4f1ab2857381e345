// Usage: serve.ts [WORKLOAD]...

import { runWorkloads } from "./run-workloads.ts";

runWorkloads("Serving, tracing and testing", new URL("serve-workloads.js", import.meta.url), [
  "served",
  "tracing",
  "testing",
]);
