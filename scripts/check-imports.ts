// Usage: check-imports.ts FOLDER
// Fails if an import points to a later layer, closes a cycle, or brings Node into code that must run anywhere.

import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join, posix, sep } from "node:path";
import ts from "typescript";

/** Each may import itself and those before it. */
const LAYERS = [
  "values",
  "lua",
  "executor",
  "store",
  "dataspace",
  "outbox",
  "scheduler",
  "sync",
  "machine",
  "hosts",
  "index.ts",
  "cli",
];

const rankOf = (file: string): number => LAYERS.indexOf(file.split("/")[0]);

const root = process.argv[2];
const problems: string[] = [];
const graph = new Map<string, string[]>();

function checkImports(file: string): string[] {
  if (rankOf(file) < 0) problems.push(`${file} is in no layer`);
  const targets: string[] = [];
  for (const { fileName } of ts.preProcessFile(readFileSync(join(root, file), "utf8"), true, true).importedFiles) {
    if (fileName.startsWith(".")) {
      const target = posix.join(posix.dirname(file), fileName);
      if (rankOf(target) > rankOf(file)) problems.push(`${file} imports ${target}, which is in a later layer`);
      targets.push(target);
    } else if ((fileName.startsWith("node:") || isBuiltin(fileName)) && rankOf(file) < LAYERS.indexOf("hosts")) {
      problems.push(`${file} imports ${fileName}, but only hosts and the command may use Node`);
    }
  }
  return targets;
}

const visited = new Set<string>();
function checkCycles(file: string, trail: string[]): void {
  if (trail.includes(file)) problems.push(`cycle: ${[...trail.slice(trail.indexOf(file)), file].join(" -> ")}`);
  if (visited.has(file)) return;
  visited.add(file);
  for (const target of new Set(graph.get(file))) checkCycles(target, [...trail, file]);
}

for (const path of readdirSync(root, { recursive: true, encoding: "utf8" }).sort()) {
  const file = path.replaceAll(sep, "/");
  if (file.endsWith(".ts")) graph.set(file, checkImports(file));
}
for (const file of graph.keys()) checkCycles(file, []);

for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
