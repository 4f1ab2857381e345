import type { LuaFunction, Slot } from "./value.ts";

/** A call that is not running: its function, its point and its slots. Once on a stack it never changes. */
export class Frame {
  readonly callee: LuaFunction;
  /** A point of a compiled function, or minus the line at which it failed. Natives use 0. */
  readonly point: number;
  readonly slots: Slot[];
  caller: Frame | undefined = undefined;
  /** The generation of the base that holds it. */
  mark = 0;
  /** Whether it or a caller is running a `__close` handler, once that has been asked. */
  isUnderClose: boolean | undefined = undefined;

  constructor(callee: LuaFunction, point: number, slots: Slot[]) {
    this.callee = callee;
    this.point = point;
    this.slots = slots;
  }
}

export interface Stack {
  top: Frame | undefined;
  frameCount: number;
}
