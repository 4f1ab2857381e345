// Bundles the library and the command into dist/. Loading a few files instead of hundreds is most of a fast start.
// Packages under `dependencies` stay imports; any other package that the source uses is copied in, with its licence.

import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { buildBrowser } from "./build-browser.ts";
import { restoreConstants } from "./restore-constants.ts";

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

const OPTIONS = {
  outdir: "dist",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  // Node reads and keeps the whole text. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 160,
  // The last two would speed up `ws`, which does without them.
  external: [...Object.keys(dependencies), "bufferutil", "utf-8-validate"],
  // Commander is CommonJS and requires Node's own modules.
  banner: {
    js: 'import { createRequire as makeRequire } from "node:module";\nconst require = makeRequire(import.meta.url);',
  },
  metafile: true,
  logLevel: "warning",
} satisfies BuildOptions;

/** Entry points that are built on the library. */
const COMPANIONS = {
  hub: "src/hub.ts",
  client: "src/hosts/node/client.ts",
  server: "src/hosts/server/index.ts",
  tracing: "src/hosts/tracing/index.ts",
  testing: "src/hosts/testing/index.ts",
};

/**
 * esbuild makes a file for each set of entry points that share code, and a module that is loaded on demand is an entry
 * point. If each of them imports the whole library, the library stays in one piece.
 */
const keepLibraryWhole: Plugin = {
  name: "keep-library-whole",
  setup(bundler): void {
    const entries = new Set(Object.values(COMPANIONS).map((path) => resolve(path)));
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ kind, resolveDir, path }) => {
      if (kind === "dynamic-import") entries.add(resolve(resolveDir, path));
      return undefined;
    });
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const library = `import ${JSON.stringify(resolve("src/index.ts"))};`;
      return entries.has(path) ? { contents: library + readFileSync(path, "utf8"), loader: "ts" } : undefined;
    });
  },
};

rmSync("dist", { recursive: true, force: true });
// These share files, because the command and a user's effects module must see the same `PermanentError`.
const { metafile } = await build({
  ...OPTIONS,
  splitting: true,
  plugins: [keepLibraryWhole],
  entryPoints: {
    index: "src/index.ts",
    thread: "src/thread.ts",
    ...COMPANIONS,
    cursors: "src/cli/main.ts",
    "machine-main": "src/hosts/node/machine-main.ts",
  },
});
// These stand alone. Sharing with them would cut the library into many files, which load slower and take more memory.
const programs = await build({
  ...OPTIONS,
  entryPoints: ["src/hosts/node/query-main.ts", "src/hosts/node/executor-main.ts"],
});

// A Durable Object has nothing of Node.
await build({
  ...OPTIONS,
  platform: "neutral",
  target: "es2023",
  banner: {},
  entryPoints: { cloudflare: "src/hosts/cloudflare/index.ts" },
});

for (const path of Object.keys({ ...metafile.outputs, ...programs.metafile.outputs }))
  writeFileSync(path, restoreConstants(readFileSync(path, "utf8")));

function licenceOf(folder: string): string {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  if (file === undefined) throw new Error(`${folder} is bundled but has no licence file`);
  return `${folder.replace(/.*node_modules\//, "")}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
}

const inputs = [...Object.keys(metafile.inputs), ...(await buildBrowser())];
const bundled = inputs.flatMap((path) => path.match(/node_modules\/(?:.*node_modules\/)?(?:@[^/]+\/)?[^/]+/) ?? []);
writeFileSync("dist/THIRD-PARTY-LICENSES", [...new Set(bundled)].sort().map(licenceOf).join("\n\n"));
