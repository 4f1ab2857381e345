import { createRequire } from "node:module";
import type { Worker, WorkerOptions } from "node:worker_threads";

/**
 * Loads a module when it is first needed. An `import` would load it at every start, and of Node's own modules also
 * the parts that they defer: together a tenth of the time and 2 MiB.
 */
export const load = createRequire(import.meta.url);

export function createThread(program: string, options: WorkerOptions): Worker {
  return new (load("node:worker_threads").Worker)(program, options);
}
