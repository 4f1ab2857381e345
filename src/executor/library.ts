import { createLibrary, importModule, LuaProgram, type LuaValue, natives, type ProgramIr } from "../lua/index.ts";
import type { Repeat, WaitKind } from "./packet.ts";
import { children } from "./primitives/children.ts";
import { effects } from "./primitives/effects.ts";
import { facets } from "./primitives/facets.ts";
import { lifecycle } from "./primitives/lifecycle.ts";
import { mailboxes } from "./primitives/mailboxes.ts";
import { matching } from "./primitives/matching.ts";
import { observing } from "./primitives/observing.ts";
import { ANY } from "./primitives/patterns.ts";
import { type Resumer, step } from "./primitives/primitive.ts";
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
  retry: {
    resume(repeat): LuaValue[] {
      step().printedBefore = tally(repeat.printed);
      return resumerOf(repeat).resume(repeat.answer as never);
    },
    survivesCancel: (repeat) => resumerOf(repeat).survivesCancel?.(repeat.answer as never) === true,
  },
};

function tally(lines: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const line of lines) counts.set(line, (counts.get(line) ?? 0) + 1);
  return counts;
}

function resumerOf({ kind }: Repeat): Resumer<never> {
  return RESUMERS[kind] as Resumer<never>;
}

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
