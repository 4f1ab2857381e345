// Times the built package with its default settings, so every commit is synced to the disk under TMPDIR.
// Each workload gets a process and a database of its own.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statfsSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

const TMPFS_TYPE = 0x01021994;

export function describeMachine(): string {
  return `Node ${process.version}, ${cpus().length} x ${cpus()[0].model}`;
}

export function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

export function requireDisk(): void {
  if (statfsSync(tmpdir()).type === TMPFS_TYPE) {
    refuse(`${tmpdir()} is held in memory, where a sync costs nothing: set TMPDIR to a folder on a disk`);
  }
}

/** The workloads that the command line names, or all of them. */
export function chooseWorkloads<Name extends string>(workloads: readonly Name[]): readonly Name[] {
  const named = process.argv.slice(2) as Name[];
  if (!named.every((name) => workloads.includes(name))) {
    refuse(`usage: ${basename(process.argv[1])} [${workloads.join("|")}]...`);
  }
  return named.length > 0 ? named : workloads;
}

/** Runs the workloads that the command line names, or all of them. */
export function runWorkloads(title: string, script: URL, workloads: readonly string[]): void {
  const chosen = chooseWorkloads(workloads);
  requireDisk();
  console.log(`${title} with fsync on: ${describeMachine()}`);
  for (const name of chosen) {
    const folder = mkdtempSync(join(tmpdir(), "cursors-bench-"));
    try {
      execFileSync(process.execPath, [fileURLToPath(script), name, join(folder, "body.db")], { stdio: "inherit" });
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
}
