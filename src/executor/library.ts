import { createLibrary, importModule, LuaProgram, natives, type ProgramIr } from "../lua/index.ts";
import type { WaitKind } from "./packet.ts";
import { children } from "./primitives/children.ts";
import { effects } from "./primitives/effects.ts";
import { facets } from "./primitives/facets.ts";
import { lifecycle } from "./primitives/lifecycle.ts";
import { mailboxes } from "./primitives/mailboxes.ts";
import { matching } from "./primitives/matching.ts";
import { observing } from "./primitives/observing.ts";
import { ANY } from "./primitives/patterns.ts";
import type { Resumer } from "./primitives/primitive.ts";
import { publishing } from "./primitives/publishing.ts";
import { starting } from "./primitives/starting.ts";
import { time } from "./primitives/time.ts";

const GROUPS = [lifecycle, time, effects, facets, children, starting, publishing, matching, observing, mailboxes];

export const RESUMERS: { [Kind in Exclude<WaitKind, "ending">]: Resumer<Kind> } = {
  ...lifecycle.resumers,
  ...time.resumers,
  ...effects.resumers,
  ...facets.resumers,
  ...children.resumers,
  ...starting.resumers,
  ...matching.resumers,
  ...observing.resumers,
};

const library = createLibrary([
  {
    name: "cursors",
    fields: Object.assign(
      { import: importModule, any: ANY },
      ...GROUPS.map((group) => natives("cursors", group.functions)),
    ),
  },
  ...GROUPS.flatMap((group) => group.hiddenModules ?? []),
]);

export function loadProgram(ir: string): LuaProgram {
  return new LuaProgram(JSON.parse(ir) as ProgramIr, library);
}
