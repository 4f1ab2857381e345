import { existsSync, readdirSync, readFileSync } from "node:fs";

/** One number from a process's file under /proc, or 0 if the process has gone. */
function readField(pid, file, field) {
  try {
    return Number(
      readFileSync(`/proc/${pid}/${file}`, "utf8").match(new RegExp(`^${field}:\\s+(\\d+)`, "m"))?.[1] ?? 0,
    );
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return 0;
    throw error;
  }
}

function descendants() {
  const pids = existsSync("/proc") ? readdirSync("/proc").map(Number).filter(Number.isInteger) : [];
  const parents = new Map(pids.map((pid) => [pid, readField(pid, "status", "PPid")]));
  const below = (parent) => pids.filter((pid) => parents.get(pid) === parent).flatMap((pid) => [pid, ...below(pid)]);
  return below(process.pid);
}

/** This process and its servers. A server counts by its proportional set, as PostgreSQL's processes share most pages. */
export function residentMiB() {
  const ownMiB = process.memoryUsage.rss() / 2 ** 20;
  return descendants().reduce((sum, pid) => sum + readField(pid, "smaps_rollup", "Pss") / 1024, ownMiB);
}
