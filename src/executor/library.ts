import { createLibrary, importModule, LuaProgram, natives, type ProgramIr } from "../lua/index.ts";
import type { WaitKind } from "./packet.ts";
import { effects } from "./primitives/effects.ts";
import { lifecycle } from "./primitives/lifecycle.ts";
import type { Resumer } from "./primitives/primitive.ts";
import { time } from "./primitives/time.ts";

const GROUPS = [lifecycle, time, effects];

export const RESUMERS: { [Kind in WaitKind]: Resumer<Kind> } = {
  ...lifecycle.resumers,
  ...time.resumers,
  ...effects.resumers,
};

const library = createLibrary([
  {
    name: "cursors",
    fields: Object.assign({ import: importModule }, ...GROUPS.map((group) => natives("cursors", group.functions))),
  },
  ...GROUPS.flatMap((group) => group.hiddenModules ?? []),
]);

export function loadProgram(ir: string): LuaProgram {
  return new LuaProgram(JSON.parse(ir) as ProgramIr, library);
}
