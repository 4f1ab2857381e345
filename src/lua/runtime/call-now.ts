/**
 * Calls from code that cannot save its own frame: operators, `table.sort`, `string.gsub`. Such a call is a barrier.
 * Nothing inside it may wait, or yield across it, and an error leaves it as a JS exception.
 */
import { callable, raiseFromCallee } from "./calls.ts";
import { drive, enterNested } from "./driver.ts";
import { type LuaError, OperationError } from "./errors.ts";
import type { Stack } from "./frame.ts";
import { describeType, metamethod } from "./metatables.ts";
import { hasten, isBurstOver, meter } from "./meter.ts";
import { MAX_DEPTH_WORDS, UNWIND } from "./unwind.ts";
import { firstOf, LuaFunction, type LuaValue, NO_VALUES, type Results } from "./value.ts";
import { vm } from "./vm.ts";

export const METAMETHOD = "a metamethod";

/** Stack that a call may use however deep its caller stands, so that it need not move every frame to the heap. */
const HEADROOM_WORDS = 200;
const BARRIER_WORDS = 60;

/** Gives the first result. `barrier` completes "cannot wait inside ...", as in "a table.sort comparator". */
export function callNow(barrier: string, callee: LuaValue, ...args: LuaValue[]): LuaValue {
  const target = callee instanceof LuaFunction ? callee : callable(callee);
  const { depth } = meter;
  const outer = raiseBarrier(barrier);
  try {
    let results: Results;
    try {
      results = target.code(...args);
    } catch (thrown) {
      results = raiseFromCallee(thrown, target, args.length);
    }
    return firstOf(results === UNWIND ? finishUnwound(barrier, depthInside(depth)) : results);
  } finally {
    lowerBarrier(outer, depth);
  }
}

/** The same for many calls of one function with two arguments, which `work` makes through the function that it is given. */
export function callOften(
  barrier: string,
  target: LuaFunction,
  work: (call: (left: LuaValue, right: LuaValue) => LuaValue) => void,
): void {
  const { depth } = meter;
  const outer = raiseBarrier(barrier);
  const innerDepth = meter.depth;
  try {
    work((left, right) => {
      let results: Results;
      meter.depth = innerDepth;
      try {
        results = target.code(left, right);
      } catch (thrown) {
        results = raiseFromCallee(thrown, target, 2);
      }
      return typeof results === "boolean"
        ? results
        : firstOf(results === UNWIND ? finishUnwound(barrier, innerDepth) : results);
    });
  } finally {
    lowerBarrier(outer, depth);
  }
}

/** Gives the barrier that was innermost. */
function raiseBarrier(barrier: string): string {
  const outer = vm.barrier;
  enterNested();
  vm.nestedCallCount = (vm.nestedCallCount + 1) & 0xffffff;
  vm.barrierCount++;
  vm.barrier = barrier;
  meter.depth = depthInside(meter.depth);
  meter.fuel -= 10;
  return outer;
}

function lowerBarrier(outer: string, depth: number): void {
  vm.nesting--;
  vm.barrierCount--;
  vm.barrier = outer;
  meter.depth = depth;
  // A loop that is mostly inside metamethods would otherwise keep missing its pause.
  if (isBurstOver() && vm.barrierCount === 0) hasten(meter.fuel);
}

function depthInside(depth: number): number {
  return Math.min(depth + BARRIER_WORDS, MAX_DEPTH_WORDS - HEADROOM_WORDS);
}

/** Calls the handler of an operator's `event`, such as `__add`. */
export function callOperator(event: string, handler: LuaValue, left: LuaValue, right: LuaValue): LuaValue {
  if (!(handler instanceof LuaFunction) && metamethod(handler, "__call") === undefined) {
    throw new OperationError(`attempt to call a ${describeType(handler)} value (metamethod '${event.slice(2)}')`);
  }
  return callNow(METAMETHOD, handler, left, right);
}

function finishUnwound(barrier: string, depth: number): Results {
  const stack: Stack = { top: undefined, frameCount: 0 };
  for (let input: Results = UNWIND; ; input = NO_VALUES) {
    meter.depth = depth;
    const results = drive(stack, input);
    if (results !== UNWIND) return results;
    if (vm.signal === "error") break;
    if (vm.world.isCensusDue()) vm.world.takeCensus(stack.top);
  }
  const error = vm.error as LuaError;
  // A library function counts as a level, though it has no position.
  if (barrier !== METAMETHOD && error.level > 0) error.level--;
  throw error;
}
