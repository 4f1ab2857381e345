/**
 * Waits, yields, errors and pauses all leave the JS stack in one way: a call returns `UNWIND`, and each caller saves
 * its frame and returns `UNWIND` in turn, until a driver puts the frames on a stack.
 */
import { LuaError, libraryError } from "./errors.ts";
import { Frame } from "./frame.ts";
import { isBurstOver, meter, outOfMemory, takeSlice } from "./meter.ts";
import type { LuaFunction, LuaValue, Results, Slot } from "./value.ts";
import { vm } from "./vm.ts";

/** An array, so that one test tells a single result from everything else. */
export const UNWIND: LuaValue[] = [undefined];

/** Words of JS stack that Lua calls may take before their frames move to the heap. */
export const MAX_DEPTH_WORDS = 30_000;

export function saveFrame(callee: LuaFunction, point: number, slots: Slot[]): Results {
  const frame = new Frame(callee, point, slots);
  frame.caller = vm.unwound;
  vm.unwound = frame;
  return UNWIND;
}

export function raise(error: LuaError): Results {
  vm.signal = "error";
  vm.error = error;
  return UNWIND;
}

export function pause(): Results {
  vm.signal = "pause";
  return UNWIND;
}

/** Ends the step. A native returns this, and the next step's input becomes its results. */
export function wait(request: unknown): Results {
  if (vm.barrierCount > 0) {
    throw libraryError(`cannot wait inside ${vm.barrier}: wait before or after it, and pass the result in`);
  }
  vm.signal = "wait";
  vm.request = request;
  return UNWIND;
}

/** Asked at a function's entry, with the stack in use, and at a loop, with 0. */
export function isPauseDue(depthWords: number): boolean {
  return (meter.fuel < 0 || depthWords > MAX_DEPTH_WORDS) && mustPause(depthWords);
}

/** Ends the slice of fuel, and says whether to unwind. */
export function mustPause(depthWords: number): boolean {
  takeSlice(vm.barrierCount === 0);
  vm.signal = "pause";
  return (
    depthWords > MAX_DEPTH_WORDS ||
    vm.world.isCensusDue() ||
    ((vm.isSingleStep || isBurstOver()) && vm.barrierCount === 0)
  );
}

/** The engine's own limits become Lua's. Anything else is an `Overrun` or a fault of ours, and is thrown on. */
export function toLuaError(thrown: unknown): LuaError {
  if (thrown instanceof LuaError) return thrown;
  if (!(thrown instanceof RangeError)) throw thrown;
  if (!thrown.message.includes("call stack")) return outOfMemory();
  meter.fuel -= 100_000;
  return libraryError("stack overflow");
}
