// Installs the dependencies unless they are there already, so that every npm script works on a fresh clone.
// Plain JavaScript, because nothing that runs TypeScript is installed yet.

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

function isInstalled([name, version]) {
  const manifest = `node_modules/${name}/package.json`;
  return existsSync(manifest) && readJson(manifest).version === version;
}

const { dependencies, devDependencies } = readJson("package.json");
if (!Object.entries({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  // The last two flags undo settings inherited from an outer `npm install --global` or `npm pack --dry-run`.
  const command = "npm ci --include=dev --ignore-scripts --no-audit --no-fund --no-global --no-dry-run";
  console.error("Installing dependencies...");
  process.exitCode = spawnSync(command, { shell: true, stdio: ["ignore", 2, 2] }).status ?? 1;
}
