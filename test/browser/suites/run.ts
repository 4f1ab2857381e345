import { prepareDatabases } from "./platform.ts";
import { cleanups, tests } from "./vitest.ts";

/** Runs the tests that have been defined, but for those left out, and tells the page how each ended. */
export async function run(leftOut) {
  const report = { passed: 0, failed: [], leftOut: [] };
  let current = "";
  const fail = (error) => report.failed.push(`${current}: ${error?.message}\n${error?.stack}`);
  addEventListener("unhandledrejection", ({ reason }) => fail(reason));
  for (const test of tests) {
    current = test.name;
    if (leftOut.includes(current)) {
      report.leftOut.push(current);
      continue;
    }
    await prepareDatabases();
    const failedBefore = report.failed.length;
    for (let step = test.run; step !== undefined; step = cleanups.pop()) await (async () => step())().catch(fail);
    if (report.failed.length === failedBefore) report.passed++;
  }
  postMessage(report);
}
