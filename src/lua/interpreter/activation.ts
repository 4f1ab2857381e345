import type { Site } from "../runtime/site.ts";
import type { LuaFunction, Results, Slot } from "../runtime/value.ts";

/** A call that the interpreter is running, or is about to take over. */
export class Activation {
  readonly closure: LuaFunction;
  /** Its own, unlike a frame's. Those past the live ones hold anything. */
  readonly slots: Slot[];
  readonly startPc: number;
  /** Of the last call that it made, and in the end its own. */
  results: Results;
  /** What may fail next. */
  site: Site | undefined = undefined;
  /** The words of JS stack in use, its own included. */
  depth = 0;
  /** The fuel that it has used. */
  heat = 0;
  /** The loop at which it stopped for generated code to go on, or 0. */
  hotPoint = 0;

  constructor(closure: LuaFunction, slots: Slot[], startPc: number, results: Results) {
    this.closure = closure;
    this.slots = slots;
    this.startPc = startPc;
    this.results = results;
  }
}
