// Usage: browser.ts [WORKLOAD]...
// Each measurement gets a new Chromium with a new profile, so it begins with no database and nothing cached.

import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Page } from "playwright-core";
import { launchChromium } from "../scripts/chromium.ts";
import { ISOLATED, serveSite } from "../scripts/static-site.ts";
import { formatFigure } from "./durable-figures.ts";
import type { Call } from "./hub/bodies.ts";
import { Stage } from "./hub/stage.ts";
import { timeStream } from "./hub/throughput.ts";
import { timeWakes } from "./hub/waking.ts";
import { chooseWorkloads, describeMachine, requireDisk } from "./run-workloads.ts";

type Figures = Record<string, number>;
type OpenTab = (query?: string) => Promise<Page>;

const STORAGES = ["opfs-sahpool", "opfs", "memory"];
const TABS = ["the owner's tab", "another tab"];
const REFERENCES = ["AccessHandlePoolVFS", "OPFSCoopSyncVFS", "OPFSWriteAheadVFS"];
/** A browser that has just started is still busy with itself. */
const SETTLE_MS = 1000;
const BODY_IMPORTS = { "cursor-machine": "/cursor-machine/index.js", "node:assert/strict": "/bench/browser/assert.js" };

const site = await serveSite({
  folders: {
    "/cursor-machine/": "dist/browser",
    "/bench/": "bench",
    "/wa-sqlite/": "node_modules/@journeyapps/wa-sqlite",
  },
  files: {
    "/index.html": '<script type="module" src="/bench/browser/page.js"></script>',
    "/body.html": `<script type="importmap">${JSON.stringify({ imports: BODY_IMPORTS })}</script>
      <script type="module">import { commands } from "/bench/hub/commands.js"; globalThis.commands = commands;</script>`,
  },
  headers: () => ISOLATED,
});

async function inBrowser<Result>(work: (openTab: OpenTab) => Promise<Result>): Promise<Result> {
  const profile = mkdtempSync(join(tmpdir(), "cursors-bench-"));
  const context = await launchChromium(profile);
  try {
    return await work(async (query = "") => {
      const page = await context.newPage();
      await page.waitForTimeout(SETTLE_MS);
      await page.goto(`${site.origin}/${query}`);
      return page;
    });
  } finally {
    await context.close();
    rmSync(profile, { recursive: true });
  }
}

function run(page: Page, workload: string, argument?: string): Promise<Figures> {
  return page.evaluate(`workloads.${workload}(${JSON.stringify(argument) ?? ""})`);
}

function runFrom(tab: string, workload: string, argument?: string): Promise<Figures> {
  return inBrowser(async (openTab) => {
    if (tab !== TABS[0]) await run(await openTab(), "own", workload === "pipeline" ? "manual" : "run");
    return run(await openTab(), workload, argument);
  });
}

const WORKLOADS: Record<string, () => Promise<void>> = {
  async steps(): Promise<void> {
    for (const [storage, tab] of [...STORAGES.map((each) => [each, TABS[0]]), [STORAGES[0], TABS[1]]]) {
      const figures = await runFrom(tab, "steps", storage);
      console.log(
        `  steps    ${storage} from ${tab}: ${formatFigure(figures.stepsPerSecond)} a second with 256 in flight; a lone 3-step run ` +
          `${formatFigure(figures.loneMs)} ms; ${figures.longTasks} tasks over 50 ms on the page, whose 4 ms timer waited ` +
          `${formatFigure(figures.longestGapMs)} ms at most`,
      );
    }
  },

  async vfs(): Promise<void> {
    for (const name of [...STORAGES, ...REFERENCES]) {
      const { small, large } = await runFrom(TABS[0], "commits", name);
      const label = REFERENCES.includes(name) ? `wa-sqlite's ${name}` : name;
      console.log(
        `  vfs      ${label}: ${formatFigure(small)} commits a second of 1 row, ${formatFigure(large)} of 256 rows`,
      );
    }
  },

  async pipeline(): Promise<void> {
    for (const tab of TABS) {
      const { sequentialMs, pipelinedMs } = await runFrom(tab, "pipeline");
      console.log(
        `  pipeline five calls from ${tab}: ${formatFigure(sequentialMs)} ms one by one, ${formatFigure(pipelinedMs)} ms in a batch`,
      );
    }
  },

  hub: () =>
    inBrowser(async (openTab) => {
      const page = await openTab("body.html");
      const call: Call = (name, ...args) => page.evaluate(`commands.${name}(...${JSON.stringify(args)})`);
      await using stage = await Stage.open("workerd");
      const [tab, node] = [await stage.members("wake", { call }), await stage.members("wake")];
      console.log(`  hub      a Node body's assertion wakes a tab: ${await timeWakes(node, [tab], "wake", 200)}`);
      await timeStream(tab, node, { scope: "warm", count: 3000 });
      console.log(`  hub      tuples from a tab: ${await timeStream(tab, node, { scope: "up", count: 10_000 })}`);
      console.log(`  hub      tuples to a tab: ${await timeStream(node, tab, { scope: "down", count: 10_000 })}`);
    }),

  async cold(): Promise<void> {
    const samples: number[] = [];
    while (samples.length < 5)
      samples.push(await inBrowser(async (openTab) => (await openTab("?cold")).evaluate("coldMs")));
    const [least, , median, , most] = samples.sort((left, right) => left - right).map(formatFigure);
    console.log(`  cold     from the start of loading to a 3-step result: ${median} ms (${least} to ${most})`);
  },

  async size(): Promise<void> {
    const kilobytes = (...names: string[]): string =>
      (
        names.reduce((sum, name) => sum + gzipSync(readFileSync(`dist/browser/${name}`), { level: 9 }).length, 0) / 1000
      ).toFixed(1);
    const atOnce = ["index.js", "worker.js", "machine.js"];
    const whenUsed = readdirSync("dist/browser").filter((name) => !atOnce.includes(name) && !name.startsWith("sqlite"));
    console.log(
      `  size     gzipped: ${kilobytes(...atOnce)} KB at the start, of which the page loads ${kilobytes("index.js")}; ` +
        `SQLite's own files ${kilobytes("sqlite.js", "sqlite3.wasm")}`,
    );
    for (const name of whenUsed) console.log(`  size     gzipped: ${kilobytes(name)} KB for ${name}, when first used`);
  },
};

const workloads = chooseWorkloads(Object.keys(WORKLOADS));
requireDisk();
console.log(`The machine in Chromium with every commit synced: ${describeMachine()}`);
for (const workload of workloads) await WORKLOADS[workload]();
await site.stop();
