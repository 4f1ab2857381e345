// Usage: lua.ts [--no-peers] [PROGRAM]...
// Times the programs in lua/ here, on native Lua, and on wasmoon and fengari. Every run is a fresh process.

import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { describeMachine, refuse } from "./run-workloads.ts";

const NATIVE = "lua5.4";
/** The best of these counts. A peer runs once, as fengari takes over ten seconds a program. */
const RUNS = 3;
const PEERS = ["wasmoon", "fengari"];
const [RUNNER, PEER_RUNNER, PROGRAMS] = ["lua-runner.js", "lua-peer-runner.js", "lua"].map((name) =>
  fileURLToPath(new URL(name, import.meta.url)),
);

const named = process.argv.slice(2).filter((word) => word !== "--no-peers");
const peers = process.argv.includes("--no-peers") ? [] : PEERS;
const known = readdirSync(PROGRAMS).map((file) => basename(file, ".lua"));
if (!named.every((name) => known.includes(name))) refuse(`usage: lua.ts [--no-peers] [${known.join("|")}]...`);
if (spawnSync(NATIVE, ["-v"]).error) {
  refuse(`${NATIVE} is not on the PATH: install native Lua 5.4 (on Debian, apt install lua5.4) to compare`);
}

console.log(`Lua's speed, as a multiple of native ${NATIVE}'s: ${describeMachine()}`);
printRow("program", "native ms", ["to result", "process", ...peers]);
const rows = (named.length > 0 ? named : known).map(measure);
const means = rows[0].map((_, column) => geometricMean(rows.flatMap((speeds) => speeds[column] ?? [])));
printRow("geometric mean", "", means.map(formatSpeed));

/** Throws if a program fails here, or prints what native Lua does not. A peer that does so gets no figure. */
function measure(program: string): (number | undefined)[] {
  const path = join(PROGRAMS, `${program}.lua`);
  const runs = Array.from({ length: RUNS }, () => {
    const native = run(NATIVE, [path]);
    const ours = run(process.execPath, [RUNNER, path]);
    if (native.output === undefined || ours.output !== native.output) {
      throw new Error(`${program} printed\n${ours.output ?? ours.stderr}instead of\n${native.output ?? native.stderr}`);
    }
    return { output: native.output, times: [native.ms, Number(ours.stderr), ours.ms] };
  });
  const [nativeMs, ...ourMs] = [0, 1, 2].map((column) => Math.min(...runs.map(({ times }) => times[column])));
  const peerMs = peers.map((peer) => {
    const { output, stderr } = run(process.execPath, [PEER_RUNNER, path, peer]);
    return output === runs[0].output ? Number(stderr) : undefined;
  });
  const speeds = [...ourMs, ...peerMs].map((ms) => ms && nativeMs / ms);
  printRow(program, nativeMs.toFixed(0), speeds.map(formatSpeed));
  return speeds;
}

function run(command: string, args: string[]): { ms: number; output: string | undefined; stderr: string } {
  const beganMs = performance.now();
  const { status, stdout, stderr } = spawnSync(command, args, { encoding: "utf8" });
  return { ms: performance.now() - beganMs, output: status === 0 ? stdout : undefined, stderr };
}

function geometricMean(values: number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

function formatSpeed(ratio: number | undefined): string {
  return ratio ? `${ratio.toFixed(ratio < 0.1 ? 3 : 2)}x` : "wrong";
}

function printRow(name: string, first: string, cells: string[]): void {
  console.log(name.padEnd(16) + [first, ...cells].map((cell) => cell.padStart(12)).join(""));
}
