// Usage: compile.ts [LINES]...

import { runWorkloads } from "./run-workloads.ts";

runWorkloads("Compiling", new URL("compile-workloads.js", import.meta.url), ["1000", "10000", "100000"]);
