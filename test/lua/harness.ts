import {
  compile,
  createLibrary,
  DEFAULT_FUEL,
  DEFAULT_MEMORY_BYTES,
  importModule,
  LuaProgram,
  LuaState,
  native,
  wait,
} from "../../src/lua/index.ts";
import { byteStringToBytes } from "../../src/lua/syntax/byte-text.ts";

/** `cursors.checkpoint(...)` waits, and gives back its arguments, which must be neither tables nor functions. */
export const library = createLibrary([
  {
    name: "cursors",
    fields: { import: importModule, checkpoint: native("cursors.checkpoint", (...args) => wait(args)) },
  },
]);

export interface HarnessOptions {
  chunkName?: string;
  modules?: Record<string, string | Uint8Array>;
  fuel?: number;
  memoryBytes?: number;
  crowding?: number;
  /**
   * - `plain`: never saves.
   * - `waits`: saves at every wait, and goes on from a restored copy.
   * - `points`: the same at every point, after every call too.
   * - `warm`: saves at every point but restores at every seventh, so that deltas come from a warm state.
   */
  mode?: "plain" | "waits" | "points" | "warm";
  hotFuel?: number;
}

/** A source given as a string holds one byte a character. */
export function load(
  source: string | Uint8Array,
  { chunkName = "test", modules = {}, mode = "plain", hotFuel }: HarnessOptions = {},
) {
  const bytesOf = (text: string | Uint8Array) => (typeof text === "string" ? byteStringToBytes(text) : text);
  const find = (name: string) => (Object.hasOwn(modules, name) ? { source: bytesOf(modules[name]) } : undefined);
  const ir = JSON.parse(JSON.stringify(compile(bytesOf(source), { chunkName, modules: find })));
  return new LuaProgram(ir, library, { isSingleStep: mode === "points" || mode === "warm", hotFuel });
}

/** Runs a program to its end. `output` has what it printed, one byte a character. */
export function runLua(source: string | Uint8Array | LuaProgram, options: HarnessOptions = {}) {
  const { fuel = DEFAULT_FUEL, memoryBytes = DEFAULT_MEMORY_BYTES, mode = "plain" } = options;
  const program = source instanceof LuaProgram ? source : load(source, options);
  const output: string[] = [];
  const host = { log: (line: string) => void output.push(line) };
  const savedSizes: number[] = [];
  let state = LuaState.start(program, "seed");
  let chain: Uint8Array[] = [];
  let input = [];
  for (;;) {
    const outcome = state.run({ input: () => input, fuel, memoryBytes, host, crowding: options.crowding });
    if (outcome.kind !== "waiting" && outcome.kind !== "paused") return { output, outcome, savedSizes };
    input = outcome.kind === "waiting" ? outcome.request : [];
    if (mode === "plain") continue;
    const { bytes, isBase } = state.save();
    savedSizes.push(bytes.length);
    if (isBase) chain = [];
    chain.push(bytes);
    if (mode !== "warm" || savedSizes.length % 7 === 0) state = LuaState.restore(program, chain);
  }
}
