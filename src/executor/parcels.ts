import { compile, holdsOnlyData, type LuaProgram } from "../lua/index.ts";
import { loadProgram } from "./library.ts";
import { METATABLE } from "./primitives/effect-error.ts";

/** Data reads the same for any program. */
let emptyProgram: LuaProgram | undefined;

/** Whether a parcel holds nothing but scalars and tables. The error of an effect counts as one. No Lua code runs. */
export function isOnlyData(parcel: Uint8Array): boolean {
  emptyProgram ??= loadProgram(JSON.stringify(compile(new Uint8Array(), { chunkName: "data" })));
  return holdsOnlyData(emptyProgram, parcel, METATABLE);
}
