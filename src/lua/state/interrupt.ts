/** Cuts short a stack that is waiting. */
import type { LuaCoroutine } from "../runtime/coroutine.ts";
import type { LuaError } from "../runtime/errors.ts";
import { Frame } from "../runtime/frame.ts";
import { continuation } from "../runtime/native.ts";
import { endCoroutine } from "../runtime/resume.ts";
import { raise } from "../runtime/unwind.ts";
import { NO_VALUES, type Results } from "../runtime/value.ts";
import { vm } from "../runtime/vm.ts";
import { runningChain } from "./inspect.ts";

/** Its frame is resumed at once, so it is never saved. */
const RAISING = continuation("raise", { resume: () => raise(vm.error as LuaError) });

/** A coroutine that loses all its frames ends, and leaves its open variables to the one that resumed it. */
export function dropFramesAbove(root: LuaCoroutine, isTarget: (frame: Frame) => boolean): void {
  const chain = runningChain(root);
  for (let coroutine = chain.pop(); coroutine !== undefined; coroutine = chain.pop()) {
    coroutine.willChange();
    for (; coroutine.top !== undefined; coroutine.top = coroutine.top.caller, coroutine.frameCount--) {
      if (isTarget(coroutine.top)) return;
    }
    const resumer = chain.at(-1);
    if (resumer === undefined) return;
    resumer.willChange();
    resumer.toClose = resumer.toClose.concat(coroutine.toClose);
    endCoroutine(coroutine);
  }
}

/** Gives the input with which to drive the root, so that the error is raised in the coroutine that was running. */
export function raiseInInnermost(root: LuaCoroutine, error: LuaError): Results {
  const innermost = runningChain(root).at(-1) as LuaCoroutine;
  const frame = new Frame(RAISING, 0, NO_VALUES);
  vm.error = error;
  frame.caller = innermost.top;
  innermost.top = frame;
  innermost.frameCount++;
  return NO_VALUES;
}
