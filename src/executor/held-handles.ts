import { LuaState } from "../lua/index.ts";
import { loadProgram } from "./library.ts";
import { idOfHandle } from "./primitives/children.ts";

/** The ids of the continuations that a stored state could still join. No Lua code runs. */
export function readJoinable(ir: string, chunks: readonly Uint8Array[]): Set<string | undefined> {
  const program = loadProgram(ir);
  return new Set(program.ir.mayJoin ? LuaState.restore(program, chunks).tables().map(idOfHandle) : []);
}
