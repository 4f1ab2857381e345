/** Generates one JS function from a Lua function and its profile. */
import type { Prototype } from "../runtime/prototype.ts";
import { fail } from "../runtime/site.ts";
import type { LuaFunction, Slot } from "../runtime/value.ts";
import { Context, MAX_NAMED_CONSTANTS, type Subject } from "./context.ts";
import { assign } from "./convert.ts";
import type { Exit } from "./exits.ts";
import { isCounted } from "./loops.ts";
import { NAMES } from "./names.ts";
import { StatementEmitter } from "./statements.ts";
import { ANY, intLiteral, isNumeric, typed } from "./types.ts";

/** The words that a JS frame takes besides its variables. */
const FRAME_OVERHEAD_WORDS = 24;
/** Called with no closure, the code goes straight to its exit. After these calls, and more for long code, V8 has noted that. */
const REHEARSALS = 24;

/** Takes the exit's number, what it passes, the words of stack in use, and the slots that the code was entered with. */
export type Leave = (
  closure: LuaFunction | undefined,
  exit: number,
  parts: Slot[],
  depth: number,
  slots?: readonly Slot[],
) => unknown;

export interface Generated {
  /** `Code` for the entry 0. For a point, it takes the slots and the input of a frame there. */
  readonly code: unknown;
  readonly exits: readonly Exit[];
  /** The Lua functions that it expects to call. */
  readonly callees: ReadonlySet<Prototype>;
}

let generatedCount = 0;

export function generate(subject: Subject, entry: number, leave: Leave): Generated {
  const context = new Context(subject, entry);
  const { ir, exits, locals } = context;
  chooseUntyped(context);
  const statements = new StatementEmitter(context);
  const body = context.collect(() => statements.emitAll(ir.body));
  const inputs = Array.from({ length: ir.parameterCount + (ir.isVararg ? 1 : 0) }, (_, index) => `p${index}`);
  const prologue = context.collect(() => (entry === 0 ? takeArguments(context, inputs) : takeSlots(context)));

  const parts = Array.from({ length: exits.width }, (_, position) => context.local(`e${position}`));
  const initial: Record<string, string> = { isSeeking: "=true" };
  // A number that is live at the entry must never be anything else, or V8 would box it.
  for (const [index, isUsed] of context.inherited)
    if (isUsed && isNumeric(context.variable(index))) initial[context.variable(index).code] = "=0";
  const declarations = [...locals].map((name) => name + (initial[name] ?? ""));
  const depth =
    context.hasCalls || ir.points.length > 1 || context.mayThrow
      ? `meter.depth+${locals.size + FRAME_OVERHEAD_WORDS}`
      : undefined;
  if (depth !== undefined) declarations.push(`depth=${depth}`);
  const run = `${prologue}\n${body}\nreturn NO_VALUES;`;
  const guarded = context.mayThrow ? `let at=0;try{${run}}catch(thrown){return fail(thrown,this,at)}` : run;
  const call = `return leave(this,x,[${parts.join(",")}],${depth === undefined ? "meter.depth" : "depth"}${entry === 0 ? "" : ",slots"})`;
  const parameters =
    entry === 0 ? inputs.map((name, index) => (index === ir.parameterCount ? `...${name}` : name)) : ["slots", "input"];
  const declared = declarations.length === 0 ? "" : `let ${declarations.join(",")};`;
  const start = `${exits.all.length === 0 ? "" : "if(!this)break T0;"}${locals.has("upvalues") ? "upvalues=this.upvalues;" : ""}`;
  const source = `return function(${parameters.join(",")}){${declared}\n${exits.around(`${start}${guarded}`, call)}}`;

  const { sites } = context;
  const constants = [...context.constants.keys()];
  const scope = {
    ...NAMES,
    ...Object.fromEntries(constants.slice(0, MAX_NAMED_CONSTANTS).map((value, index) => [`k${index}`, value])),
    constants,
    leave,
    fail: (thrown: unknown, closure: LuaFunction, site: number) => fail(thrown, closure, ir, sites[site]),
  };
  // V8 shares the code of equal sources, and then no longer treats what they close over as constant.
  const factory = new Function(...Object.keys(scope), `"use strict";${source}//${++generatedCount}`);
  const code = factory(...Object.values(scope));
  for (let left = exits.all.length === 0 ? 0 : REHEARSALS + (source.length >> 5); left > 0; left--) code();
  return { code, exits: exits.all, callees: context.callees };
}

/** A variable can have a type only if a guard may stand wherever it is assigned. */
function chooseUntyped(context: Context): void {
  const { untyped, flow } = context;
  for (const [pc, instruction] of flow.instructions.entries()) {
    if (instruction.op === "assign" && !context.maySpeculateAt(pc)) untyped.add(instruction.variable);
    if (instruction.op !== "forPrepare") continue;
    const { counter, limit, step } = instruction.loop;
    const before = flow.instructions[pc - 1];
    if (!isCounted(context, instruction.loop)) untyped.add(counter).add(limit).add(step);
    else if (
      before.op === "assign" &&
      before.variable === step &&
      before.value.op === "integer" &&
      before.value.value !== "0"
    ) {
      context.literals.set(step, intLiteral(Number(before.value.value)));
    }
  }
}

function takeArguments(context: Context, inputs: readonly string[]): void {
  const passed = inputs.map((name, slot) => ({ slot, value: typed(ANY, name) }));
  context.exitBy("retry", 0, 0, [], passed);
  for (const { slot, value } of passed) assign(context, context.variable(slot), value, context.profile.variables[slot]);
}

function takeSlots(context: Context): void {
  const { entry, ir } = context;
  context.exitBy("results", context.flow.resumePcs[entry], entry, ["input"], []);
  for (const [index, isUsed] of context.inherited) {
    if (!isUsed) continue;
    const saved = context.compute(ANY, `slots[${ir.variables[index].slot}]`);
    assign(context, context.variable(index), saved, context.profile.variables[index]);
  }
  for (const test of context.entryGuards) context.guard(test);
}
