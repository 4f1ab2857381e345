// The benchmark's end of `metered-worker.js`.

import type { Stage } from "./stage.ts";

export interface Units {
  connections: number;
  /** Those that reach the object, and so not the pings that are answered for it. */
  messages: number;
  alarms: number;
  /** Setting an alarm counts as one. */
  rowsWritten: number;
  rowsRead: number;
  storedBytes: number;
  constructions: number;
}

export async function readMeter(stage: Stage, scope: string): Promise<Units> {
  return (await fetch(`${stage.url.replace("ws", "http")}/?meter=${scope}`)).json() as Promise<Units>;
}

/** Adds up each of the parts, taken that many times. */
export function sumUnits(parts: [units: Units, times: number][]): Units {
  const sum = { ...parts[0][0] };
  for (const name of Object.keys(sum) as (keyof Units)[])
    sum[name] = parts.reduce((total, [units, times]) => total + units[name] * times, 0);
  return sum;
}

/** What `work` adds to a scope's meter, divided by `count`. */
export async function meter(stage: Stage, scope: string, count: number, work: () => Promise<unknown>): Promise<Units> {
  const before = await readMeter(stage, scope);
  await work();
  return sumUnits([
    [await readMeter(stage, scope), 1 / count],
    [before, -1 / count],
  ]);
}
