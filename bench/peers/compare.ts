// Runs the durable workloads on Cursor Machine and its peers, side by side. `--help` lists the options.

import { writeFileSync } from "node:fs";
import { Command, InvalidArgumentError, Option } from "commander";
import {
  CURSOR_MACHINE,
  describeFigure,
  type FigureName,
  measure,
  type System,
  WORKLOADS,
  type Workload,
} from "../durable-figures.ts";
import { median } from "../measure.js";
import { describeMachine, refuse, requireDisk } from "../run-workloads.ts";
import { drawChart } from "./chart.ts";
import { missingFor, PEERS } from "./peers.ts";
import { type Comparison, formatReport } from "./report.ts";

interface Options {
  peers: (keyof typeof PEERS)[];
  workloads: Workload[];
  rounds: number;
  chart?: string;
}

function parseRounds(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number, 1 or more.");
  return Number(text);
}

function someOf(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices).default(choices, "all");
}

/** Restate and OpenWorkflow fail on Node 20, and before 24.10 we would not use Node's own SQLite as OpenWorkflow does. */
function requireNode24(): void {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major !== 24 || minor < 10) refuse(`The comparison needs Node 24, from 24.10, and this is ${process.version}.`);
}

/** The systems take turns within a round, so that a slow spell of the machine falls on them all. */
function compare(systems: readonly System[], workloads: readonly Workload[], rounds: number): Comparison {
  const samples: { figure: FigureName; system: System; value: number }[] = [];
  for (let round = 1; round <= rounds; round++) {
    for (const workload of workloads) {
      for (const system of systems) {
        for (const [figure, value] of measure(system, workload)) {
          samples.push({ figure, system, value });
          console.error(`${round}/${rounds} ${system.name.padEnd(15)}${describeFigure(figure, value)}`);
        }
      }
    }
  }
  const medianOf = (figure: FigureName, system: System) =>
    median(samples.filter((sample) => sample.figure === figure && sample.system === system).map(({ value }) => value));
  return new Map(
    samples.map(({ figure }) => [figure, new Map(systems.map((system) => [system.name, medianOf(figure, system)]))]),
  );
}

const options = new Command("npm run bench:peers --")
  .addOption(someOf("--peers <name...>", "the peers to run", Object.keys(PEERS)))
  .addOption(someOf("--workloads <name...>", "the workloads to run", WORKLOADS))
  .option("--rounds <count>", "how many rounds to take the median of", parseRounds, 1)
  .option("--chart <file>", "where to write an SVG chart")
  .parse()
  .opts<Options>();

requireNode24();
requireDisk();
const peers = [...new Set(options.peers)].map((name) => PEERS[name]);
const missing = peers.flatMap(missingFor);
if (missing.length > 0) refuse([...missing, "See bench/README.md, or leave a peer out with --peers."].join("\n"));

const systems = [CURSOR_MACHINE, ...peers];
const comparison = compare(systems, options.workloads, options.rounds);
const subtitle = `${describeMachine()}, ${options.rounds === 1 ? "one round" : `the median of ${options.rounds} rounds`}`;
const names = systems.map(({ name }) => name);
console.log(`\nWith fsync on: ${subtitle}\n\n${formatReport(comparison, names)}`);
if (options.chart !== undefined) writeFileSync(options.chart, drawChart(comparison, subtitle));
