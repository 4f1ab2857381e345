import { readFileSync } from "node:fs";
import { LuaFactory } from "wasmoon";
import type { LuaProgram } from "../../../src/lua/index.ts";
import { type HarnessOptions, runLua } from "../harness.ts";

const factory = new LuaFactory();

/** Bytes cross as decimal escapes and JSON-style escapes, since wasmoon takes every string for UTF-8. */
const RUNNER = String.raw`
  local lines, concat, gsub, pack, tostring = {}, table.concat, string.gsub, table.pack, tostring
  function print(...)
    local values = pack(...)
    for i = 1, values.n do values[i] = tostring(values[i]) end
    lines[#lines + 1] = concat(values, "\t")
  end
  local chunk, problem = load(source, "=test")
  if chunk then problem = select(2, xpcall(function() chunk() end, tostring)) end
  if problem then print("failed: " .. problem) end
  local function escape(byte) return ("\\u%04x"):format(byte:byte()) end
  for i = 1, #lines do lines[i] = '"' .. gsub(lines[i], '[%c"\\\128-\255]', escape) .. '"' end
  return "[" .. concat(lines, ",") .. "]"`;

/** What real Lua prints, with a last line for an error that ends the program. Strings hold one byte a character. */
export async function realOutput(source: string): Promise<string[]> {
  const engine = await factory.createEngine({ injectObjects: false, enableProxy: false });
  const literal = source.replace(/[^ -~]|["\\]/g, (byte) => `\\${String(byte.charCodeAt(0)).padStart(3, "0")}`);
  try {
    return JSON.parse(engine.doStringSync(`local source = "${literal}"${RUNNER}`));
  } finally {
    engine.global.close();
  }
}

export function ourOutput(source: string | LuaProgram, mode: HarnessOptions["mode"]): string[] {
  const { output, outcome } = runLua(source, { mode });
  return outcome.kind === "failed" ? [...output, `failed: ${outcome.message}`] : output;
}

export function readLua(path: string): string {
  return readFileSync(new URL(path, import.meta.url), "latin1");
}

/** The prelude is put on the first line, so that line numbers stay those of the file. */
export function withPrelude(source: string): string {
  return `${readLua("prelude.lua").replace(/^--.*|\n/g, " ")} ${source}`;
}
