// Runs one Lua file under the default limits, and reports on stderr how long compiling and running it took.

import { readFileSync } from "node:fs";
import { compile, createLibrary, DEFAULT_FUEL, DEFAULT_MEMORY_BYTES, LuaProgram, LuaState } from "../src/lua/index.ts";

const path = process.argv[2];
const beganMs = performance.now();
const program = new LuaProgram(compile(readFileSync(path), { chunkName: path }), createLibrary());
const outcome = LuaState.start(program, "bench").run({
  input: () => [],
  fuel: DEFAULT_FUEL,
  memoryBytes: DEFAULT_MEMORY_BYTES,
  host: { log: console.log },
});
console.error(outcome.kind === "failed" ? outcome.message : performance.now() - beganMs);
process.exitCode = outcome.kind === "returned" ? 0 : 1;
