/** A function of a loaded program. Nothing is prepared for it until it runs. */
import { type FunctionIr, type ProgramIr, type Variable, variablesAt } from "../compiler/ir.ts";
import { FieldName } from "./field-name.ts";
import type { Frame } from "./frame.ts";
import { meter } from "./meter.ts";
import { interned } from "./shape.ts";
import { Tiers } from "./tiers.ts";
import {
  type Code,
  type Definition,
  LuaFunction,
  type LuaValue,
  type Place,
  type Results,
  type Slot,
} from "./value.ts";

export const CLOSURE_BYTES = 120;

/** What the functions of one loaded program share. */
export class Prototypes {
  readonly ir: ProgramIr;
  readonly isSingleStep: boolean;
  readonly hotFuel: number;
  readonly #prototypes: Prototype[] = [];
  readonly #fieldNames = new Map<string, FieldName>();

  constructor(ir: ProgramIr, isSingleStep: boolean, hotFuel: number) {
    this.ir = ir;
    this.isSingleStep = isSingleStep;
    this.hotFuel = hotFuel;
  }

  at(index: number): Prototype {
    this.#prototypes[index] ??= new Prototype(this, index);
    return this.#prototypes[index];
  }

  fieldName(name: string): FieldName {
    const field = this.#fieldNames.get(name) ?? new FieldName(interned(name));
    this.#fieldNames.set(name, field);
    return field;
  }
}

function interpreted(this: LuaFunction, ...args: LuaValue[]): Results {
  return (this.definition as Prototype).tiers.call(this, args);
}

export class Prototype implements Definition {
  readonly program: Prototypes;
  readonly ir: FunctionIr;
  readonly index: number;
  readonly name: string;
  readonly isNative = false;
  readonly recover = undefined;
  /** What new closures get. An older one is brought up to date when it next needs the interpreter. */
  code: Code = interpreted;
  readonly #selfUpvalue: number;
  readonly #layouts = new Map<number, Variable[]>();
  #tiers: Tiers | undefined = undefined;

  constructor(program: Prototypes, index: number) {
    this.program = program;
    this.ir = program.ir.functions[index];
    this.index = index;
    this.name = this.ir.title;
    this.#selfUpvalue = this.ir.upvalues.findIndex(({ from }) => from === "self");
  }

  get tiers(): Tiers {
    this.#tiers ??= new Tiers(this);
    return this.#tiers;
  }

  closure(upvalues: Slot[]): LuaFunction {
    meter.allocatedBytes += CLOSURE_BYTES;
    const closure = new LuaFunction(this.code, this, upvalues);
    if (this.#selfUpvalue >= 0) upvalues[this.#selfUpvalue] = closure;
    return closure;
  }

  resume(frame: Frame, input: Results): Results {
    return this.tiers.resume(frame, input);
  }

  placeOf({ point }: Frame): Place {
    return {
      chunk: this.program.ir.chunks[this.ir.chunk].name,
      line: point < 0 ? -point : this.ir.points[point - 1].line,
    };
  }

  /** The variables saved at a point, by slot. */
  layoutAt(point: number): readonly Variable[] {
    const layout = this.#layouts.get(point) ?? variablesAt(this.ir, point);
    this.#layouts.set(point, layout);
    return layout;
  }
}
