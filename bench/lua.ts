// Usage: lua.ts [PROGRAM]...
// Times the programs in lua/ here and on native Lua. Every run is a fresh process, and the best of a few counts.

import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

const NATIVE = "lua5.4";
const RUNS = 3;
const RUNNER = fileURLToPath(new URL("lua-runner.js", import.meta.url));
const PROGRAMS = fileURLToPath(new URL("lua", import.meta.url));

export interface Timing {
  program: string;
  nativeMs: number;
  /** The whole process, as for native Lua. */
  processMs: number;
  /** From install to result, without starting Node or opening the machine. */
  insideMs: number;
}

/** Prints a row for each program as it goes. Throws if a program fails, or prints what native Lua does not. */
export function benchmarkLua(chosen: string[] = []): Timing[] {
  const known = readdirSync(PROGRAMS).map((file) => basename(file, ".lua"));
  if (!chosen.every((name) => known.includes(name))) throw new Error(`usage: lua.ts [${known.join("|")}]...`);
  if (spawnSync(NATIVE, ["-v"]).error) {
    throw new Error(`${NATIVE} is not on the PATH: install native Lua 5.4 (on Debian, apt install lua5.4) to compare`);
  }
  console.log(`Lua against native ${NATIVE}: Node ${process.version}, ${cpus().length} x ${cpus()[0].model}`);
  printRow("program", "native ms", "process ms", "speed", "inside ms", "speed");
  const timings = (chosen.length > 0 ? chosen : known).map(measure);
  const meanSpeed = (time: "processMs" | "insideMs"): string =>
    speed(
      Math.exp(timings.reduce((sum, timing) => sum + Math.log(timing.nativeMs / timing[time]), 0) / timings.length),
    );
  printRow("geometric mean", "", "", meanSpeed("processMs"), "", meanSpeed("insideMs"));
  return timings;
}

function measure(program: string): Timing {
  const path = join(PROGRAMS, `${program}.lua`);
  const runs = Array.from({ length: RUNS }, () => {
    const native = run(NATIVE, [path]);
    const ours = run(process.execPath, [RUNNER, path]);
    if (ours.stdout !== native.stdout)
      throw new Error(`${program} printed\n${ours.stdout}instead of\n${native.stdout}`);
    return [native.ms, ours.ms, Number(ours.stderr)];
  });
  const [nativeMs, processMs, insideMs] = [0, 1, 2].map((column) => Math.min(...runs.map((times) => times[column])));
  const cells = [processMs, insideMs].flatMap((ms) => [ms.toFixed(0), speed(nativeMs / ms)]);
  printRow(program, nativeMs.toFixed(0), ...cells);
  return { program, nativeMs, processMs, insideMs };
}

function run(command: string, args: string[]): { ms: number; stdout: string; stderr: string } {
  const beganMs = performance.now();
  const { status, stdout, stderr } = spawnSync(command, args, { encoding: "utf8" });
  if (status !== 0) throw new Error(`${args.at(-1)} failed on ${command}: ${stderr}`);
  return { ms: performance.now() - beganMs, stdout, stderr };
}

function speed(ratio: number): string {
  return `${ratio.toFixed(2)}x`;
}

function printRow(name: string, ...cells: string[]): void {
  console.log(name.padEnd(16) + cells.map((cell) => cell.padStart(12)).join(""));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  try {
    benchmarkLua(process.argv.slice(2));
  } catch (error) {
    console.error((error as Error).message);
    process.exitCode = 1;
  }
}
