import assert from "node:assert/strict";

export const IN_FLIGHT = 256;
const POLL_LIMIT_MS = 45_000;

export async function timeMs(work) {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

/** Calls `work` with each index below `count`, `lanes` at a time. */
export async function inParallel(count, work, lanes = IN_FLIGHT) {
  let next = 0;
  async function lane() {
    while (next < count) await work(next++);
  }
  await Promise.all(Array.from({ length: lanes }, lane));
}

/** Lets every continuation reach its wait, and checks that `awaiting` of them have. */
export async function untilIdle(machine, awaiting) {
  while ((await machine.runFor("1s")).steps > 0);
  assert.equal((await machine.metrics()).statuses.awaiting, awaiting);
}

export function median(values) {
  const sorted = values.toSorted((left, right) => left - right);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

export function formatCount(number) {
  return Math.round(number).toLocaleString("en");
}

export function sleep(durationMs) {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}

/** Repeats `attempt` until it gives something truthy. A throw means not yet, as from a server that is starting. */
export async function poll(attempt, everyMs = 10) {
  const deadlineMs = performance.now() + POLL_LIMIT_MS;
  let cause;
  while (performance.now() < deadlineMs) {
    try {
      const value = await attempt();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    await sleep(everyMs);
  }
  throw new Error(`still waiting after ${POLL_LIMIT_MS} ms for ${attempt}`, { cause });
}
