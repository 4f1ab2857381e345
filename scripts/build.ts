// Bundles the library and the command into dist/. Loading a few files instead of hundreds is most of a fast start.
// Packages under `dependencies` stay imports; any other package that the source uses is copied in, with its licence.

import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { buildBrowser } from "./build-browser.ts";
import { restoreConstants } from "./restore-constants.ts";

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: {
    index: "src/index.ts",
    thread: "src/thread.ts",
    cursors: "src/cli/main.ts",
    "query-main": "src/hosts/node/query-main.ts",
    "executor-main": "src/hosts/node/executor-main.ts",
    "machine-main": "src/hosts/node/machine-main.ts",
  },
  outdir: "dist",
  bundle: true,
  // The command and a user's effects module must see the same `PermanentError`.
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  // Node reads and keeps the whole text. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 160,
  external: Object.keys(dependencies),
  // Commander is CommonJS and requires Node's own modules.
  banner: {
    js: 'import { createRequire as makeRequire } from "node:module";\nconst require = makeRequire(import.meta.url);',
  },
  metafile: true,
  logLevel: "warning",
});

for (const path of Object.keys(metafile.outputs)) writeFileSync(path, restoreConstants(readFileSync(path, "utf8")));

function licenceOf(folder: string): string {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  if (file === undefined) throw new Error(`${folder} is bundled but has no licence file`);
  return `${folder.replace(/.*node_modules\//, "")}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
}

const inputs = [...Object.keys(metafile.inputs), ...(await buildBrowser())];
const bundled = inputs.flatMap((path) => path.match(/node_modules\/(?:.*node_modules\/)?(?:@[^/]+\/)?[^/]+/) ?? []);
writeFileSync("dist/THIRD-PARTY-LICENSES", [...new Set(bundled)].sort().map(licenceOf).join("\n\n"));
