/**
 * Runs saved frames. Only the innermost frame is resumed; its caller runs when it has returned. So resuming costs the
 * same at any depth, and the JS stack is nearly empty afterwards.
 */
import { LimitError, type LuaError, libraryError } from "./errors.ts";
import type { Frame, Stack } from "./frame.ts";
import { meter } from "./meter.ts";
import { raise, toLuaError, UNWIND } from "./unwind.ts";
import type { Results } from "./value.ts";
import { vm } from "./vm.ts";

const MAX_FRAMES = 200_000;
const MAX_NESTING = 196;
const FRAME_FUEL = 30;
const ERROR_FUEL = 300;
export const FRAME_BYTES = 120;

/**
 * Hands `input` to the top frame, and goes on until the stack is empty: then gives the last results. Gives `UNWIND`
 * for any signal but an error that a frame catches. `input` may itself be `UNWIND`.
 */
export function drive(stack: Stack, input: Results): Results {
  const depth = meter.depth;
  let results = input;
  for (;;) {
    let frame = stack.top;
    let error: LuaError | undefined;
    if (results === UNWIND) {
      attachUnwound(stack);
      if (vm.signal !== "error") return UNWIND;
      error = vm.error as LuaError;
      frame = findHandler(stack, error);
      if (frame === undefined) return UNWIND;
    } else if (frame === undefined) {
      return results;
    }
    stack.top = frame.caller;
    stack.frameCount--;
    meter.depth = depth;
    meter.fuel -= FRAME_FUEL;
    const { definition } = frame.callee;
    try {
      results = error === undefined ? definition.resume(frame, results) : definition.recover?.(frame, error);
    } catch (thrown) {
      results = raise(toLuaError(thrown));
    }
  }
}

/** Counts a driver that runs inside another. The caller takes it off `vm.nesting` again. */
export function enterNested(): void {
  if (vm.nesting >= MAX_NESTING) throw libraryError("C stack overflow");
  vm.nesting++;
}

function attachUnwound(stack: Stack): void {
  let { top } = stack;
  for (let frame = vm.unwound; frame !== undefined; stack.frameCount++) {
    const inner: Frame | undefined = frame.caller;
    meter.allocatedBytes += FRAME_BYTES;
    frame.caller = top;
    top = frame;
    frame = inner;
  }
  stack.top = top;
  vm.unwound = undefined;
  if (stack.frameCount > MAX_FRAMES && vm.signal !== "error") raise(libraryError("stack overflow"));
}

/** Gives the error its position, then moves the frames above the one that catches it, or all, into its trace. */
function findHandler(stack: Stack, error: LuaError): Frame | undefined {
  meter.fuel -= ERROR_FUEL;
  for (let frame = stack.top; frame !== undefined && error.level > 0; frame = frame.caller) {
    if (--error.level > 0) continue;
    const place = frame.callee.definition.placeOf(frame);
    if (place !== undefined) error.value = `${place.chunk}:${place.line}: ${error.value}`;
  }
  const isCatchable = !(error instanceof LimitError);
  for (let frame = stack.top; frame !== undefined; frame = stack.top) {
    const { definition } = frame.callee;
    if (isCatchable && definition.recover !== undefined) break;
    error.trace.push({ name: definition.name, place: definition.placeOf(frame) });
    stack.top = frame.caller;
    stack.frameCount--;
    meter.fuel -= FRAME_FUEL;
  }
  return stack.top;
}
