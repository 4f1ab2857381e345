import { COMPILER_VERSION, type ProgramIr } from "../compiler/ir.ts";
import type { Library } from "../library/standard.ts";
import { Prototypes } from "../runtime/prototype.ts";

export interface LoadOptions {
  /** Makes a run pause at every point, where its state can be saved. It is slow, and meant for tests. */
  readonly isSingleStep?: boolean;
}

/** A loaded program, which any number of continuations share. */
export class LuaProgram {
  readonly ir: ProgramIr;
  readonly library: Library;
  readonly prototypes: Prototypes;

  constructor(ir: ProgramIr, library: Library, { isSingleStep = false }: LoadOptions = {}) {
    if (ir.compilerVersion !== COMPILER_VERSION) {
      throw new Error(`the program needs compiler version ${ir.compilerVersion}, and this is ${COMPILER_VERSION}`);
    }
    this.ir = ir;
    this.library = library;
    this.prototypes = new Prototypes(ir, isSingleStep);
  }
}
