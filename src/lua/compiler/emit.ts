/** Generates the JavaScript of one function. */
import { type Constant, EmitContext, type EmitOptions, type Inlining, type Site } from "./emit-context.ts";
import { splitByCalls } from "./emit-numbers.ts";
import { joinPieces } from "./emit-points.ts";
import { StatementEmitter } from "./emit-statements.ts";
import type { FunctionIr } from "./ir.ts";
import { type FunctionTypes, isUnboxed } from "./types.ts";

/** V8 does not optimise a function whose bytecode passes 60 KiB, which is about this much of our source. */
const MAX_OPTIMISED_CHARACTERS = 100_000;
/** The words that a JS frame takes besides its variables. */
const FRAME_OVERHEAD_WORDS = 24;

export interface GeneratedCode {
  /** The body of a function of `constants`, `sites` and the runtime's support, which returns the Lua function. */
  readonly source: string;
  readonly constants: readonly Constant[];
  readonly sites: readonly Site[];
}

export function emit(
  functions: readonly FunctionIr[],
  index: number,
  types: FunctionTypes,
  options: EmitOptions,
): GeneratedCode {
  const ir = functions[index];
  // Outside its loops, a chunk runs once.
  const choices: Inlining[] = ir.parent === undefined ? ["loops", "nowhere"] : ["everywhere", "loops", "nowhere"];
  for (let choice = 0; ; choice++) {
    const context = new EmitContext(ir, types, options, choices[choice]);
    const source = emitFunction(context, functions);
    const isLast = choice === choices.length - 1;
    if (isLast || source.length <= MAX_OPTIMISED_CHARACTERS) {
      return { source, constants: context.constants, sites: context.sites };
    }
  }
}

function emitFunction(context: EmitContext, functions: readonly FunctionIr[]): string {
  const { ir, options } = context;
  const inputs = Array.from(
    { length: ir.parameterCount + (ir.isVararg ? 1 : 0) },
    (_, index) => context.target(index).code,
  );
  const body = joinPieces(context, new StatementEmitter(context, functions).pieces(ir.body)).code;
  const epilogue = context.sharesEpilogue ? emitEpilogue(context) : "";

  const parameters = options.isResumed
    ? ["point", "slots", "input"]
    : inputs.map((name, index) => (index === ir.parameterCount ? `...${name}` : name));
  const declared = [...context.locals].filter((name) => options.isResumed || !inputs.includes(name));
  const slotCount = mostSlots(ir);
  const declarations = [
    "at=0",
    // A function that makes no calls cannot deepen the stack.
    `depth=${context.hasCalls ? `meter.depth+${context.locals.size + FRAME_OVERHEAD_WORDS}` : "0"}`,
    ...[...context.hoistedUpvalues].map((index) => `u${index}=this.upvalues[${index}]`),
    ...declared.map((name) => (options.isResumed ? restoredDeclaration(name, slotCount) : name)),
  ];
  const bound = [...context.boundConstants].map((index) => `const k${index}=constants[${index}];`).join("");
  const run = `${body}\nreturn NO_VALUES;`;
  return (
    `${bound}return function(${parameters.join(",")}){let ${declarations.join(",")};` +
    `${options.isResumed ? restoreUnboxed(context) : ""}\ntry{${context.sharesEpilogue ? `save:{${run}}${epilogue}` : run}` +
    "}catch(thrown){return fail(thrown,this,sites[at])}}"
  );
}

function mostSlots({ points }: FunctionIr): number {
  return points.reduce((most, point) => Math.max(most, point.slotCount), 0);
}

function restoredDeclaration(name: string, slotCount: number): string {
  if (/^v\d/.test(name) && Number(name.slice(1)) < slotCount) return `${name}=slots[${name.slice(1)}]`;
  return /^(f\d+|s\d+[kd])$/.test(name) ? `${name}=0` : name;
}

/** Only what is live is unboxed, so that V8 never sees anything but a double in these variables. */
function restoreUnboxed(context: EmitContext): string {
  const restores = context.ir.variables.map(({ slot, firstPoint, lastPoint }, index) => {
    const { code, type } = context.variable(index);
    if (!isUnboxed(type) || lastPoint < firstPoint) return "";
    const saved = `slots[${slot}]`;
    const restore = type === "float" ? `${code}=+doubleOf(${saved})` : `${code}o=${saved},${splitByCalls(code, saved)}`;
    return `if(point>=${firstPoint}&&point<=${lastPoint})${restore};`;
  });
  return restores.join("");
}

function emitEpilogue(context: EmitContext): string {
  const slots = Array.from({ length: mostSlots(context.ir) }, (_, slot) => context.local(`v${slot}`));
  return `return saveFrame(this,saved,[${slots.join(",")}].slice(0,live));`;
}
