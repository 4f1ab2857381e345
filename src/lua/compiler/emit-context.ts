/**
 * What the parts of the emitter share while they generate one JS function.
 *
 * No text of the program reaches the generated code. Its names are: `v`, `f` and `s` with a slot's number for
 * variables (ordinary, `float` and `split`); `t` for scratch; `u` for upvalues; `k` for constants; `at` for the site
 * that may fail next; `point` for where to resume, or 0; and the exports of the runtime's `support.ts`.
 */
import type { Expression, FunctionIr } from "./ir.ts";
import { describeOperand } from "./operand-names.ts";
import { type FunctionTypes, isUnboxed, type Type } from "./types.ts";

/** Beyond this many points times slots, one epilogue saves for all points, or the code would grow as their product. */
const MAX_SAVED_SLOTS = 20_000;

export type Constant =
  | { kind: "string"; value: string }
  | { kind: "float"; value: number }
  | { kind: "shape"; keys: string[] }
  | { kind: "field"; name: string }
  | { kind: "function"; index: number };

/** A place that can fail, with what the message may need. */
export interface Site {
  readonly line: number;
  readonly operandNames: readonly string[];
  readonly argumentCount?: number;
}

/** Where fast paths are written out in place. Elsewhere an operation is one call into the runtime. */
export type Inlining = "everywhere" | "loops" | "nowhere";

export interface EmitOptions {
  /** Whether to generate the form that is entered at a point, with saved slots. */
  readonly isResumed: boolean;
  /** Whether to pause after every call too. */
  readonly isSingleStep: boolean;
}

/** Generated code for a value. An atom may be repeated; anything else must be evaluated once, and next. */
export interface Emitted {
  readonly code: string;
  readonly type: Type;
  readonly isAtom?: boolean;
}

export class EmitContext {
  readonly ir: FunctionIr;
  readonly types: FunctionTypes;
  readonly options: EmitOptions;
  readonly inlining: Inlining;
  readonly sharesEpilogue: boolean;
  readonly constants: Constant[] = [];
  /** The constants that are bound to names, and so are constants to V8 too. */
  readonly boundConstants = new Set<number>();
  readonly sites: Site[];
  readonly locals = new Set<string>();
  readonly hoistedUpvalues = new Set<number>();
  /** The variable that last took each slot. */
  readonly slotOwners: number[] = [];
  loopDepth = 0;
  scratchCount = 0;
  hasCalls = false;
  readonly #constantIndices = new Map<string, number>();
  #steps: string[] = [];

  constructor(ir: FunctionIr, types: FunctionTypes, options: EmitOptions, inlining: Inlining) {
    this.ir = ir;
    this.types = types;
    this.options = options;
    this.inlining = inlining;
    this.sharesEpilogue = ir.points.reduce((sum, { slotCount }) => sum + slotCount, 0) > MAX_SAVED_SLOTS;
    this.sites = [{ line: ir.line, operandNames: [] }];
  }

  get isInlining(): boolean {
    return this.inlining === "everywhere" || (this.inlining === "loops" && this.loopDepth > 0);
  }

  /** The JS variable for an IR variable: for a cell, the cell itself. */
  variable(index: number): Emitted {
    const inferred = this.types.variables[index];
    const type = (this.sharesEpilogue || this.inlining === "nowhere") && isUnboxed(inferred) ? "any" : inferred;
    const { slot } = this.ir.variables[index];
    const code = type === "split" ? this.#split(`s${slot}`) : this.local(`${type === "float" ? "f" : "v"}${slot}`);
    return { code, type, isAtom: true };
  }

  /** The same, for a variable that is about to be assigned. */
  target(index: number): Emitted {
    this.slotOwners[this.ir.variables[index].slot] = index;
    return this.variable(index);
  }

  upvalue(index: number): string {
    if (this.ir.upvalues[index].from === "self") return "this";
    if (this.loopDepth > 0 && this.isInlining) this.hoistedUpvalues.add(index);
    return this.hoistedUpvalues.has(index) ? `u${index}` : `this.upvalues[${index}]`;
  }

  local(name: string): string {
    this.locals.add(name);
    return name;
  }

  scratch(): string {
    return this.local(`t${this.scratchCount++}`);
  }

  splitScratch(): string {
    return this.#split(`t${this.scratchCount++}`);
  }

  /** Adds code that runs before the rest of the expression being built. */
  step(code: string): void {
    this.#steps.push(code);
  }

  /** One JS expression: the steps that `build` adds, then the code that it gives. */
  sequence(build: () => string): string {
    const outer = this.#steps;
    const { scratchCount } = this;
    const steps: string[] = [];
    this.#steps = steps;
    const last = build();
    this.#steps = outer;
    this.scratchCount = scratchCount;
    return steps.length === 0 ? last : `(${steps.join(",")},${last})`;
  }

  constant(constant: Constant): string {
    const key = constant.kind === "string" ? constant.value : undefined;
    let index = key === undefined ? undefined : this.#constantIndices.get(key);
    if (index === undefined) {
      index = this.constants.push(constant) - 1;
      if (key !== undefined) this.#constantIndices.set(key, index);
    }
    if (this.isInlining) this.boundConstants.add(index);
    return this.isInlining ? `k${index}` : `constants[${index}]`;
  }

  /** Code that records which site is about to run. */
  at(line: number, operands: readonly Expression[] = [], argumentCount?: number): string {
    return this.atNamed(
      line,
      operands.map((operand) => describeOperand(this.ir, operand)),
      argumentCount,
    );
  }

  atNamed(line: number, operandNames: readonly string[], argumentCount?: number): string {
    return `at=${this.sites.push({ line, operandNames, argumentCount }) - 1}`;
  }

  #split(name: string): string {
    for (const part of ["k", "d", "o"]) this.local(name + part);
    return name;
  }
}
