/**
 * What the parts of the generator share while they write one JS function.
 *
 * No text of the program reaches that function. Its names are: `p` for parameters; `v` with a slot's number for
 * variables, or `w` for those that it is entered with; `t` for temporaries; `k` for constants; `e`, `x` and `T` for
 * exits; `at` for the site that may fail next; and what `names.ts` lists.
 */
import type { Expression, FunctionIr } from "../compiler/ir.ts";
import type { Flow } from "../interpreter/flow.ts";
import { isLiteral, literalValue } from "../interpreter/literals.ts";
import { kindOf, type Profile, Trait } from "../interpreter/profile.ts";
import type { Prototype } from "../runtime/prototype.ts";
import type { Site } from "../runtime/site.ts";
import { type Exit, Exits } from "./exits.ts";
import type { Liveness } from "./liveness.ts";
import { ANY, hasTwoParts, type Type, typed, typeOfKinds, type Value } from "./types.ts";

/** An instruction whose guards have been the cause of this many new versions gets none. */
const MAX_FAILURES = 4;
/** Beyond this many, constants are read from a list: each of the others is a parameter of the code's factory. */
export const MAX_NAMED_CONSTANTS = 2000;

export interface Subject {
  readonly prototype: Prototype;
  readonly flow: Flow;
  readonly profile: Profile;
  readonly liveness: Liveness;
}

export interface Passed {
  readonly slot: number;
  readonly value: Value;
}

export class Context implements Subject {
  readonly prototype: Prototype;
  readonly flow: Flow;
  readonly profile: Profile;
  readonly liveness: Liveness;
  readonly ir: FunctionIr;
  /** The point at which the code is entered, or 0 if it is called. */
  readonly entry: number;
  readonly exits = new Exits();
  readonly constants = new Map<unknown, string>();
  readonly sites: (Site | undefined)[] = [undefined];
  readonly locals = new Set<string>();
  /** The variables that are live at the entry, and whether the code needs each. */
  readonly inherited = new Map<number, boolean>();
  /** Variables that must keep the ordinary form, whatever they have held. */
  readonly untyped = new Set<number>();
  /** The steps of loops that are spelled out. */
  readonly literals = new Map<number, Value>();
  readonly callees = new Set<Prototype>();
  /** Tests on the inherited variables that the code before the entry would have made. */
  readonly entryGuards: string[] = [];
  /** The first instruction that can run. */
  firstPc = 0;
  /** Whether guards may be used: nothing has happened yet that the interpreter could not do again. */
  isSpeculating = false;
  hasCalls = false;
  mayThrow = false;
  #lines: string[] = [];
  #temporaryCount = 0;
  #labelCount = 0;
  #leave: () => string = () => "";

  constructor({ prototype, flow, profile, liveness }: Subject, entry: number) {
    this.prototype = prototype;
    this.flow = flow;
    this.profile = profile;
    this.liveness = liveness;
    this.ir = prototype.ir;
    this.entry = entry;
    if (entry !== 0) for (const variable of liveness.before(flow.resumePcs[entry])) this.inherited.set(variable, false);
  }

  emit(code: string): void {
    this.#lines.push(code);
  }

  /** The code that `build` emits. */
  collect(build: () => void): string {
    this.#lines = [];
    build();
    return this.#lines.join("\n");
  }

  hasRun(pc: number): boolean {
    return (this.profile.traits[pc] & Trait.HAS_RUN) !== 0;
  }

  maySpeculateAt(pc: number): boolean {
    return (this.profile.traits[pc] & Trait.CALLS_METAMETHODS) === 0 && this.profile.failures[pc] < MAX_FAILURES;
  }

  /** Starts an instruction. A guard that fails has the interpreter run it from the beginning. */
  begin(pc: number): void {
    this.#temporaryCount = 0;
    this.exitBy("retry", pc);
    this.isSpeculating = this.maySpeculateAt(pc);
  }

  /** Says where the guards that follow lead. */
  exitBy(kind: Exit["kind"], pc: number, point = 0, results: readonly string[] = [], given?: readonly Passed[]): void {
    const lines = this.#lines;
    const line = lines.push("") - 1;
    let jump: string | undefined;
    this.isSpeculating = true;
    this.#leave = () => {
      if (jump !== undefined) return jump;
      const passed = given ?? this.changedBefore(pc);
      const variables = passed.map(({ slot, value }) => ({ slot, type: value }));
      const exit = { kind, pc, point, variables, resultCount: results.length, failureCount: 0 };
      lines[line] = `${this.local("x")}=${this.exits.all.push(exit) - 1};`;
      jump = this.exits.jump([...passed.flatMap(({ value }) => partsOf(value)), ...results]);
      return jump;
    };
  }

  /** The live variables, less those that are still as the entry's slots have them. */
  changedBefore(pc: number): Passed[] {
    return this.liveness
      .before(pc)
      .filter((index) => !this.inherited.has(index) || this.liveness.lastWrites[index] >= this.firstPc)
      .map((index) => ({ slot: this.ir.variables[index].slot, value: this.variable(index) }));
  }

  guard(test: string): void {
    this.exitIf(`!(${test})`);
  }

  exitIf(test: string): void {
    this.emit(`if(${test})${this.#leave()}`);
  }

  exit(): void {
    this.emit(this.#leave());
  }

  /** For a cell, the cell itself. */
  variable(index: number): Value {
    const isInherited = this.inherited.has(index);
    if (isInherited) this.inherited.set(index, true);
    const literal = this.literals.get(index);
    if (literal !== undefined) return literal;
    const type = this.untyped.has(index) ? ANY : typeOfKinds(this.profile.variables[index]);
    return this.#named(type, `${isInherited ? "w" : "v"}${this.ir.variables[index].slot}`);
  }

  local(name: string): string {
    this.locals.add(name);
    return name;
  }

  /** A temporary that is yet to be assigned. */
  fresh(type: Type = ANY): Value {
    return this.#named(type, `t${this.#temporaryCount++}`);
  }

  /** Evaluates `code` now, and gives a name for the result. */
  keep(code: string): string {
    const name = this.fresh().code;
    this.emit(`${name}=${code};`);
    return name;
  }

  compute(type: Type, code: string): Value {
    return typed(type, this.keep(code));
  }

  label(): string {
    return `L${++this.#labelCount}`;
  }

  constant(value: unknown): string {
    const { size } = this.constants;
    const name = this.constants.get(value) ?? (size < MAX_NAMED_CONSTANTS ? `k${size}` : `constants[${size}]`);
    this.constants.set(value, name);
    return name;
  }

  /** Records which site is about to run. */
  at(site: Site): void {
    this.mayThrow = true;
    this.emit(`at=${this.sites.push(site) - 1};`);
  }

  kindsOf(node: Expression): number {
    return isLiteral(node) ? kindOf(literalValue(node)) : this.profile.of(node).kinds;
  }

  #named(type: Type, name: string): Value {
    return typed(type, this.local(name), hasTwoParts(type) ? this.local(`${name}b`) : undefined);
  }
}

function partsOf({ code, extra }: Value): string[] {
  return extra === undefined ? [code] : [code, extra];
}
