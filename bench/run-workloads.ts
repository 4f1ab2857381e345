// Times the built package with its default settings, so every commit is synced to the disk under TMPDIR.
// Each workload gets a process and a database of its own.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statfsSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

const TMPFS_TYPE = 0x01021994;

/** Runs the workloads that the command line names, or all of them. */
export function runWorkloads(title: string, script: URL, workloads: readonly string[]): void {
  const chosen = process.argv.length > 2 ? process.argv.slice(2) : workloads;
  if (!chosen.every((name) => workloads.includes(name))) {
    console.error(`usage: ${basename(process.argv[1])} [${workloads.join("|")}]...`);
    process.exit(2);
  }
  if (statfsSync(tmpdir()).type === TMPFS_TYPE) {
    console.error(`${tmpdir()} is held in memory, where a sync costs nothing: set TMPDIR to a folder on a disk`);
    process.exit(2);
  }

  console.log(`${title} with fsync on: Node ${process.version}, ${cpus().length} x ${cpus()[0].model}`);
  for (const name of chosen) {
    const folder = mkdtempSync(join(tmpdir(), "cursors-bench-"));
    try {
      execFileSync(process.execPath, [fileURLToPath(script), name, join(folder, "body.db")], { stdio: "inherit" });
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
}
