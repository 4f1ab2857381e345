import type { Frame, Stack } from "./frame.ts";
import type { HeapObject, Journal, LuaValue } from "./value.ts";

export const COROUTINE_STATUSES = ["suspended", "running", "normal", "dead"] as const;
export type CoroutineStatus = (typeof COROUTINE_STATUSES)[number];

export const COROUTINE_BYTES = 240;

export class LuaCoroutine implements HeapObject, Stack {
  top: Frame | undefined = undefined;
  frameCount = 0;
  status: CoroutineStatus = "suspended";
  /** The values of its open `<close>` variables, oldest first. */
  toClose: LuaValue[] = [];
  /** Holds the error that ended it, until it is closed. */
  failure: [LuaValue] | undefined = undefined;
  /** The count of barriers when it was last resumed: it may yield only at that count. */
  barrierCount = 0;
  /** While it runs, the coroutine that resumed it. */
  resumer: LuaCoroutine | undefined = undefined;
  journal: Journal | undefined = undefined;
  id = 0;
  mark = 0;

  get typeName(): string {
    return "thread";
  }

  willChange(): void {
    if (this.journal !== undefined) this.journal.noteRewrite(this);
  }
}
