// Bundles the browser's entry point and its Worker into dist/browser/. That folder needs nothing outside itself, so it
// can be served as it is, and a bundler finds every file through a `new URL(NAME, import.meta.url)`.
// Rolldown does it because its output is 4% smaller than esbuild's, and every visitor downloads this.

import { copyFileSync } from "node:fs";
import { build, type InputOptions } from "rolldown";

const SQLITE = "@sqlite.org/sqlite-wasm";
const SQLITE_FOLDER = `node_modules/${SQLITE}/dist`;
const FOLDER = "dist/browser";

async function bundle(name: string, options: InputOptions): Promise<string[]> {
  const { output } = await build({
    ...options,
    platform: "browser",
    output: { file: `${FOLDER}/${name}`, minify: true, paths: { [SQLITE]: "./sqlite.js" } },
  });
  return output[0].moduleIds.map((id) => id.replaceAll("\\", "/"));
}

/** Gives the files that went into it. */
export async function buildBrowser(): Promise<string[]> {
  const inputs = await Promise.all([
    bundle("index.js", { input: "src/hosts/browser/index.ts", treeshake: { moduleSideEffects: false } }),
    // SQLite's own files stay apart from ours.
    bundle("worker.js", { input: "src/hosts/browser/worker.ts", external: SQLITE }),
    bundle("sqlite.js", { input: "src/hosts/browser/sqlite-main.ts", treeshake: { moduleSideEffects: false } }),
  ]);
  for (const name of ["sqlite3.wasm", "sqlite3-opfs-async-proxy.js"]) {
    copyFileSync(`${SQLITE_FOLDER}/${name}`, `${FOLDER}/${name}`);
  }
  return inputs.flat();
}
