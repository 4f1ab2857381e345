import { COMPILER_VERSION, type ProgramIr } from "../compiler/ir.ts";
import type { Library } from "../library/standard.ts";
import { Prototypes } from "../runtime/prototype.ts";

/** Interpreting this much takes about as long as generating code does. */
const HOT_FUEL = 3000;

export interface LoadOptions {
  /** Makes a run pause at every point, where its state can be saved. It is slow, and meant for tests. */
  readonly isSingleStep?: boolean;
  /** How much fuel a function or a loop uses before code is generated for it. Tests lower it. */
  readonly hotFuel?: number;
}

/** A loaded program, which any number of continuations share. */
export class LuaProgram {
  readonly ir: ProgramIr;
  readonly library: Library;
  readonly prototypes: Prototypes;

  constructor(ir: ProgramIr, library: Library, { isSingleStep = false, hotFuel = HOT_FUEL }: LoadOptions = {}) {
    if (ir.compilerVersion !== COMPILER_VERSION) {
      throw new Error(`the program needs compiler version ${ir.compilerVersion}, and this is ${COMPILER_VERSION}`);
    }
    this.ir = ir;
    this.library = library;
    this.prototypes = new Prototypes(ir, isSingleStep, hotFuel);
  }
}
