// What the process of one workload needs. Its arguments are the workload's name and a path for its databases.

import { openMachine } from "cursor-machine";

export const [workload, path] = process.argv.slice(2);
const machines = [];

/** A new body, unless `options` names one. */
export async function open(options) {
  machines.push(await openMachine({ path: `${path}-${machines.length}`, ...options }));
  return machines.at(-1);
}

export function report(text) {
  console.log(`  ${workload.padEnd(10)} ${text}`);
}

export async function serve(workloads) {
  await workloads[workload]();
  for (const machine of machines) await machine.close();
}
