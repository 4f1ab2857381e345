// A thread inside SQLite can be neither interrupted nor terminated, and hears of nothing. So a second thread watches
// it, and kills the whole process. That holds even when the parent is busy, stopped or dead.

import { once } from "node:events";
import type { QueryLimits } from "../../query/runner.ts";
import { createThread } from "./load.ts";

/** What the watchdog writes to stderr before it kills. */
export const OUT_OF_TIME = "[query out of time]";
export const OUT_OF_MEMORY = "[query out of memory]";

/** On Windows the parent's id never changes, but there a parent takes its children with it. */
const WATCH = `
  const { parentPort, workerData: bounds } = require("node:worker_threads");
  const parent = process.ppid;
  function kill(reason) {
    try {
      require("node:fs").writeSync(2, reason);
    } finally {
      process.kill(process.pid, "SIGKILL");
    }
  }
  setInterval(() => {
    if (process.ppid !== parent) kill("");
    const [nowMs, usedBytes] = [process.uptime() * 1000, process.memoryUsage.rss()];
    if (nowMs > bounds[0]) kill("${OUT_OF_TIME}");
    if (usedBytes > bounds[1]) kill("${OUT_OF_MEMORY}");
  }, 20);
  parentPort.postMessage("watching");`;

export type Watched = <Result>(limits: QueryLimits, work: () => Result) => Result;

export async function startWatchdog(): Promise<Watched> {
  const bounds = new Float64Array(new SharedArrayBuffer(16)).fill(Number.POSITIVE_INFINITY);
  const thread = createThread(WATCH, { eval: true, workerData: bounds, execArgv: [] });
  await once(thread, "message");
  thread.unref();
  return (limits, work) => {
    bounds.set([process.uptime() * 1000 + limits.queryMs, process.memoryUsage.rss() + limits.queryMemoryBytes]);
    try {
      return work();
    } finally {
      bounds.fill(Number.POSITIVE_INFINITY);
    }
  };
}
