/** A function of a loaded program. Each of its two forms is generated when it is first needed. */
import { emit } from "../compiler/emit.ts";
import type { Constant } from "../compiler/emit-context.ts";
import { type FunctionIr, type ProgramIr, type Variable, variablesAt } from "../compiler/ir.ts";
import { type FunctionTypes, inferTypes, type Type } from "../compiler/types.ts";
import { FieldName, FieldSite } from "./fields.ts";
import type { Frame } from "./frame.ts";
import { meter } from "./meter.ts";
import { shapeOf } from "./shape.ts";
import { support } from "./support.ts";
import { type Code, type Definition, LuaFloat, LuaFunction, type Place, type Results, type Slot } from "./value.ts";

export const CLOSURE_BYTES = 120;

type ResumedCode = (this: LuaFunction, point: number, slots: Slot[], input: Results) => Results;

const PRELUDE = `"use strict";const{${Object.keys(support).join(",")}}=support;`;
let generatedCount = 0;

/** What the functions of one loaded program share. */
export class Prototypes {
  readonly ir: ProgramIr;
  readonly isSingleStep: boolean;
  readonly #prototypes: Prototype[] = [];
  readonly #fieldNames = new Map<string, FieldName>();

  constructor(ir: ProgramIr, isSingleStep: boolean) {
    this.ir = ir;
    this.isSingleStep = isSingleStep;
  }

  at(index: number): Prototype {
    this.#prototypes[index] ??= new Prototype(this, index);
    return this.#prototypes[index];
  }

  materialise(constant: Constant): unknown {
    switch (constant.kind) {
      case "string":
        return interned(constant.value);
      case "float":
        return new LuaFloat(constant.value);
      case "shape":
        return shapeOf(constant.keys.map(interned));
      case "function":
        return this.at(constant.index);
      case "field": {
        const field = this.#fieldNames.get(constant.name) ?? new FieldName(interned(constant.name));
        this.#fieldNames.set(constant.name, field);
        return new FieldSite(field);
      }
    }
  }
}

export class Prototype implements Definition {
  readonly ir: FunctionIr;
  readonly index: number;
  readonly name: string;
  readonly isNative = false;
  readonly recover = undefined;
  readonly #program: Prototypes;
  readonly #selfUpvalue: number;
  readonly #layouts = new Map<number, Variable[]>();
  #types: FunctionTypes | undefined = undefined;
  #code: Code | undefined = undefined;
  #resumedCode: ResumedCode | undefined = undefined;

  constructor(program: Prototypes, index: number) {
    this.ir = program.ir.functions[index];
    this.index = index;
    this.name = this.ir.title;
    this.#program = program;
    this.#selfUpvalue = this.ir.upvalues.findIndex(({ from }) => from === "self");
  }

  closure(upvalues: Slot[]): LuaFunction {
    this.#code ??= this.#generate(false) as Code;
    meter.allocatedBytes += CLOSURE_BYTES;
    const closure = new LuaFunction(this.#code, this, upvalues);
    if (this.#selfUpvalue >= 0) upvalues[this.#selfUpvalue] = closure;
    return closure;
  }

  resume(frame: Frame, input: Results): Results {
    this.#resumedCode ??= this.#generate(true) as ResumedCode;
    return this.#resumedCode.call(frame.callee, frame.point, frame.slots, input);
  }

  placeOf({ point }: Frame): Place {
    return {
      chunk: this.#program.ir.chunks[this.ir.chunk].name,
      line: point < 0 ? -point : this.ir.points[point - 1].line,
    };
  }

  /** The variables saved at a point, by slot. */
  layoutAt(point: number): readonly Variable[] {
    const layout = this.#layouts.get(point) ?? variablesAt(this.ir, point);
    this.#layouts.set(point, layout);
    return layout;
  }

  get types(): FunctionTypes {
    const parent = this.ir.parent === undefined ? undefined : this.#program.at(this.ir.parent);
    this.#types ??= inferTypes(
      this.ir,
      this.ir.upvalues.map(({ from, index }): Type => {
        if (parent === undefined) return "table";
        return from === "self" ? "function" : parent.types[from === "variable" ? "variables" : "upvalues"][index];
      }),
    );
    return this.#types;
  }

  #generate(isResumed: boolean): unknown {
    const program = this.#program;
    const { source, constants, sites } = emit(program.ir.functions, this.index, this.types, {
      isResumed,
      isSingleStep: program.isSingleStep,
    });
    // V8 shares the code of equal sources, and then no longer treats what they close over as constant.
    const factory = new Function("support", "constants", "sites", `${PRELUDE}${source}//${++generatedCount}`);
    return factory(
      support,
      constants.map((constant) => program.materialise(constant)),
      sites,
    );
  }
}

/** The engine's own copy of a string, which it compares by address and which holds on to no larger string. */
function interned(text: string): string {
  const holder: Record<string, true> = Object.create(null);
  holder[text] = true;
  return Object.keys(holder)[0];
}
