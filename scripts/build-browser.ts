// Bundles the browser's entry point and its Worker into dist/browser/. That folder needs nothing outside itself, so it
// can be served as it is, and a bundler finds every file through a `new URL(NAME, import.meta.url)`.
// Rolldown does it because its output is 4% smaller than esbuild's, and every visitor downloads this.
// What the Worker reaches only through `import()` becomes a chunk, which takes all that they share from machine.js.

import { copyFileSync, writeFileSync } from "node:fs";
import { build, type InputOptions } from "rolldown";

const SQLITE = "@sqlite.org/sqlite-wasm";
const SQLITE_FOLDER = `node_modules/${SQLITE}/dist`;
const FOLDER = "dist/browser";

/**
 * No chunk may import the Worker's own script: Vite's development server adds a query to its URL, so it would be run a
 * second time. Naming both files here lets them load side by side.
 */
const WORKER_SCRIPT = 'import"./sqlite.js";import"./machine.js";\n';

async function bundle(name: string, options: InputOptions): Promise<string[]> {
  const { output } = await build({
    ...options,
    platform: "browser",
    output: {
      dir: FOLDER,
      entryFileNames: name,
      // The hash keeps a Worker that outlives a deploy from loading a chunk that was built for another.
      chunkFileNames: "[name]-[hash].js",
      minify: true,
      paths: { [SQLITE]: "./sqlite.js" },
    },
  });
  // Sites list the files that must be there offline, so no chunk may be needed at the start.
  const needed = output[0].imports.find((file) => output.some(({ fileName }) => fileName === file));
  if (needed !== undefined) throw new Error(`${name} cannot start without the chunk ${needed}`);
  return output.flatMap((file) => (file.type === "chunk" ? file.moduleIds : [])).map((id) => id.replaceAll("\\", "/"));
}

/** Gives the files that went into it. */
export async function buildBrowser(): Promise<string[]> {
  const inputs = await Promise.all([
    bundle("index.js", { input: "src/hosts/browser/index.ts", treeshake: { moduleSideEffects: false } }),
    // SQLite's own files stay apart from ours.
    bundle("machine.js", { input: "src/hosts/browser/worker.ts", external: SQLITE, preserveEntrySignatures: false }),
    bundle("sqlite.js", { input: "src/hosts/browser/sqlite-main.ts", treeshake: { moduleSideEffects: false } }),
  ]);
  writeFileSync(`${FOLDER}/worker.js`, WORKER_SCRIPT);
  for (const name of ["sqlite3.wasm", "sqlite3-opfs-async-proxy.js"]) {
    copyFileSync(`${SQLITE_FOLDER}/${name}`, `${FOLDER}/${name}`);
  }
  return inputs.flat();
}
