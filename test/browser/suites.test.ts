// Runs Node's own test files in a Worker, on SQLite WASM, with the browser's driver and host in place of Node's.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { ROOT } from "../support/folder.ts";
import { openTab, STORAGES } from "./harness.ts";

const filesIn = (folder) =>
  readdirSync(join(ROOT, "test", folder)).flatMap((name) => (name.endsWith(".test.ts") ? `${folder}/${name}` : []));

const ON_EVERY_STORAGE = [...filesIn("store"), ...filesIn("machine")];
/** These test the driver and the shared connection further, and those are the same on every storage. */
const IN_MEMORY_ONLY = [
  "dataspace/host",
  "outbox/receipts",
  "query/effect",
  "query/projection",
  "query/query",
  "scheduler/leases",
  "scheduler/turns",
  "tables/bad-mail",
  "tables/sharing",
  "tables/transaction",
].map((name) => `${name}.test.ts`);

/** These are about Node's files and processes. What a browser does instead is in storage.test.ts and sql.test.ts. */
const NODE_ONLY = {
  "store/format.test.ts": [
    "text is refused and left unchanged",
    "a single byte is refused and left unchanged",
    "one with a log left by a crash is refused and left unchanged",
    "inspecting makes no file, and running makes its folder too",
  ],
  "scheduler/turns.test.ts": ["a write that meets a lock waits for it"],
  "query/effect.test.ts": ["cancelling a program stops its query"],
  "query/query.test.ts": [
    "an endless query on a file holds up nothing, and is stopped",
    "an endless query on memory holds up nothing, and is stopped",
    "an attached database can be read by the application, and by nobody else",
    "programs' endless queries leave a process for the application",
  ],
};

const standIns = {
  name: "stand-ins",
  setup(bundler) {
    const to = (name) => () => ({ path: join(import.meta.dirname, "suites", name) });
    bundler.onResolve({ filter: /^vitest$/ }, to("vitest.ts"));
    bundler.onResolve({ filter: /^node:|\/hosts\/node\/|\/support\/folder/ }, to("platform.ts"));
    bundler.onResolve({ filter: /^@sqlite\.org\// }, () => ({ path: "/cursor-machine/sqlite.js", external: true }));
  },
};

async function bundle(file) {
  const contents = `
    import { run } from "./browser/suites/run.ts";
    import "./${file}";
    run(${JSON.stringify(NODE_ONLY[file] ?? [])});`;
  const stdin = { contents, resolveDir: join(ROOT, "test") };
  const { outputFiles } = await build({ stdin, bundle: true, format: "esm", write: false, plugins: [standIns] });
  return outputFiles[0].text;
}

test.each(STORAGES)("Node's tests pass on the storage %s", { timeout: 600_000 }, async (storage) => {
  const chosen = [...ON_EVERY_STORAGE, ...(storage === "memory" ? IN_MEMORY_ONLY : [])];
  const files = Object.fromEntries(await Promise.all(chosen.map(async (file) => [`/${file}.js`, await bundle(file)])));
  const page = await openTab({ files });
  for (const file of chosen) {
    const report = await page.evaluate(
      (url) =>
        new Promise((resolve, reject) => {
          const worker = new Worker(url, { type: "module" });
          worker.onmessage = ({ data }) => resolve(data);
          worker.onerror = ({ message }) => reject(new Error(message));
        }).finally(() => workers.pop().terminate()),
      `/${file}.js?storage=${storage}`,
    );
    expect.soft(report.failed, file).toEqual([]);
    expect.soft(report.leftOut, file).toEqual(NODE_ONLY[file] ?? []);
    expect.soft(report.passed, file).toBeGreaterThan(0);
  }
});
