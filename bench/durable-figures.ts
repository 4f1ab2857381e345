// What the durable workloads measure, and how to have one measured in a process of its own.

import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { formatCount } from "./measure.js";
import { refuse } from "./run-workloads.ts";

export const FIGURES = {
  stepsPerSecond: { workload: "steps", title: "10-step runs, 256 in flight", unit: "steps a second", better: "higher" },
  wakesPerSecond: {
    workload: "signal",
    title: "Waiting runs, signal to result",
    unit: "wakes a second",
    better: "higher",
  },
  p50Ms: { workload: "latency", title: "A lone 3-step run, median", unit: "ms", better: "lower" },
  p99Ms: { workload: "latency", title: "A lone 3-step run, 99th percentile", unit: "ms", better: "lower" },
  historyMs: { workload: "history", title: "One run of 1,000 steps", unit: "ms", better: "lower" },
  coldMs: { workload: "cold", title: "Cold start to a first result", unit: "ms", better: "lower" },
  idleMiB: { workload: "cold", title: "Idle memory, servers included", unit: "MiB", better: "lower" },
} as const;

export type FigureName = keyof typeof FIGURES;
export type Workload = (typeof FIGURES)[FigureName]["workload"];
export type Figures = Map<FigureName, number>;

export const WORKLOADS: readonly Workload[] = [...new Set(Object.values(FIGURES).map(({ workload }) => workload))];

export interface System {
  readonly name: string;
  readonly module: URL;
  /** A command that runs the rest of its arguments. */
  readonly wrapper?: readonly string[];
}

export const CURSOR_MACHINE: System = { name: "Cursor Machine", module: new URL("durable-system.js", import.meta.url) };

const RUNNER = fileURLToPath(new URL("durable-runner.js", import.meta.url));
const WORKLOAD_LIMIT_MS = 180_000;

export function measure({ name, module, wrapper = [] }: System, workload: Workload): Figures {
  const [command, ...args] = [...wrapper, process.execPath, RUNNER, fileURLToPath(module), workload];
  const { status, stdout, error } = spawnSync(command, args, {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
    timeout: WORKLOAD_LIMIT_MS,
  });
  if (status !== 0) refuse(`${stdout ?? ""}${name} failed at ${workload}${error ? `: ${error.message}` : ""}`);
  const lastLine = stdout.slice(stdout.trimEnd().lastIndexOf("\n") + 1);
  return new Map(Object.entries(JSON.parse(lastLine)) as [FigureName, number][]);
}

export function formatFigure(value: number): string {
  return value < 99.95 ? value.toPrecision(3) : formatCount(value);
}

export function describeFigure(name: FigureName, value: number): string {
  const { workload, title, unit } = FIGURES[name];
  return `${workload.padEnd(8)} ${title}: ${formatFigure(value)} ${unit}`;
}
