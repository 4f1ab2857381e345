// Usage: durable-runner.js SYSTEM_MODULE WORKLOAD
// Runs one workload on one system, and prints its figures as a last line of JSON. This and the systems are plain
// JavaScript, so that `cold` times a system's start and not a TypeScript loader's.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { runWorkload } from "./durable-workloads.js";

const [systemModule, workload] = process.argv.slice(2);
const folder = mkdtempSync(join(tmpdir(), "cursors-bench-"));
const cleanups = [() => rmSync(folder, { recursive: true })];

// The listeners stay, since a client may throw again while its server is being stopped.
const interrupted = new Promise((_, reject) => {
  process.on("uncaughtException", reject);
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => reject(new Error(`stopped by ${signal}`)));
});

async function measure() {
  const { start } = await import(pathToFileURL(systemModule));
  return runWorkload(await start({ folder, workload, defer: (cleanup) => cleanups.push(cleanup) }), workload);
}

function fail(error) {
  console.error(error);
  process.exitCode = 1;
}

const figures = await Promise.race([measure(), interrupted]).catch(fail);
while (cleanups.length > 0) await Promise.resolve().then(cleanups.pop()).catch(fail);
// The peers' clients would keep the process alive.
process.stdout.write(figures ? `${JSON.stringify(figures)}\n` : "", () => process.exit());
