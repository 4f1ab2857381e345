// Usage: check-imports.ts FOLDER
// Fails if an import points to a later layer, closes a cycle, or brings Node into code that must run anywhere.

import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join, posix, sep } from "node:path";
import { transformSync } from "esbuild";
import ts from "typescript";

/** Each may import itself and those before it. */
const LAYERS = [
  "values",
  "lua",
  "executor",
  "store",
  "dataspace",
  "query",
  "outbox",
  "scheduler",
  "mending",
  "sync",
  "tables",
  "machine",
  "rpc",
  "hosts",
  "index.ts",
  "thread.ts",
  "hub.ts",
  "cli",
];

const rankOf = (file: string): number => LAYERS.indexOf(file.split("/")[0]);

const root = process.argv[2];
const problems: string[] = [];
const graph = new Map<string, string[]>();

function importsOf(source: string): string[] {
  return ts.preProcessFile(source, true, true).importedFiles.map(({ fileName }) => fileName);
}

const isRelative = (name: string): boolean => name.startsWith(".");
const targetOf = (file: string, name: string): string => posix.join(posix.dirname(file), name);

function checkLayers(file: string, source: string): void {
  if (rankOf(file) < 0) problems.push(`${file} is in no layer`);
  for (const name of importsOf(source)) {
    if (isRelative(name) && rankOf(targetOf(file, name)) > rankOf(file)) {
      problems.push(`${file} imports ${targetOf(file, name)}, which is in a later layer`);
    } else if ((name.startsWith("node:") || isBuiltin(name)) && rankOf(file) < LAYERS.indexOf("hosts")) {
      problems.push(`${file} imports ${name}, but only hosts and the command may use Node`);
    }
  }
}

/** Types may refer to each other within a layer, as Lua's values do, so `import type` closes no cycle. */
function runTimeTargets(file: string, source: string): string[] {
  const { code } = transformSync(source, {
    loader: "ts",
    tsconfigRaw: { compilerOptions: { verbatimModuleSyntax: true } },
  });
  return importsOf(code)
    .filter(isRelative)
    .map((name) => targetOf(file, name));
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
  if (!file.endsWith(".ts")) continue;
  const source = readFileSync(join(root, file), "utf8");
  checkLayers(file, source);
  graph.set(file, runTimeTargets(file, source));
}
for (const file of graph.keys()) checkCycles(file, []);

for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
