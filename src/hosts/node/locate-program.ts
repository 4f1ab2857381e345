import { extname } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { load } from "./load.ts";

/** A program stands beside this file, both in the source and in the build. The parent's flags are not for it. */
export function locateProgram(name: string): { file: string; execArgv: string[] } {
  const extension = extname(fileURLToPath(import.meta.url));
  const file = fileURLToPath(new URL(`./${name}${extension}`, import.meta.url));
  return { file, execArgv: extension === ".ts" ? ["--import", typeScriptLoader()] : [] };
}

/** Importing tsx itself is not enough: on Node 20 it then stays out of threads. */
function typeScriptLoader(): string {
  const api = new URL("esm/api/index.mjs", pathToFileURL(load.resolve("tsx")));
  return `data:text/javascript,${encodeURIComponent(`import { register } from ${JSON.stringify(api)}; register();`)}`;
}
