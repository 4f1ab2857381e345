// Usage: durable.ts [cold|latency|history|steps]...
// Times the built package with its default settings, so every commit is synced to the disk under TMPDIR.
// Each workload gets a process and a database of its own.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statfsSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const WORKLOADS = ["cold", "latency", "history", "steps"];
const TMPFS_TYPE = 0x01021994;
const SCRIPT = fileURLToPath(new URL("durable-workloads.js", import.meta.url));

const chosen = process.argv.length > 2 ? process.argv.slice(2) : WORKLOADS;
if (!chosen.every((name) => WORKLOADS.includes(name))) {
  console.error(`usage: durable.ts [${WORKLOADS.join("|")}]...`);
  process.exit(2);
}
if (statfsSync(tmpdir()).type === TMPFS_TYPE) {
  console.error(`${tmpdir()} is held in memory, where a sync costs nothing: set TMPDIR to a folder on a disk`);
  process.exit(2);
}

console.log(`Durable steps with fsync on: Node ${process.version}, ${cpus().length} x ${cpus()[0].model}`);
for (const name of chosen) {
  const folder = mkdtempSync(join(tmpdir(), "cursors-bench-"));
  try {
    execFileSync(process.execPath, [SCRIPT, name, join(folder, "body.db")], { stdio: "inherit" });
  } finally {
    rmSync(folder, { recursive: true });
  }
}
