/**
 * To-be-closed variables. Each coroutine lists the open ones, so an error or a cancel can close them without entering
 * the frames that declared them. Handlers are ordinary calls, and may wait.
 */
import { call, callable } from "./calls.ts";
import type { LuaCoroutine } from "./coroutine.ts";
import { LuaError, type TraceEntry, UnclosableError } from "./errors.ts";
import type { Frame } from "./frame.ts";
import { metamethod } from "./metatables.ts";
import { spend } from "./meter.ts";
import { continuation } from "./native.ts";
import { raise, saveFrame, UNWIND } from "./unwind.ts";
import { firstOf, LuaFunction, type LuaValue, type Results, type Slot } from "./value.ts";
import { vm } from "./vm.ts";

const MAX_HANDLER_FAILURES = 190;
const MAX_SAVED_TRACE = 200;

/** What follows the last handler: return as `pcall` does, raise the error again, or raise it as `coroutine.wrap` does. */
export type Ending = "return" | "raise" | "wrap";

interface Closing {
  readonly ending: Ending;
  /** How many of the coroutine's variables stay open. */
  readonly height: number;
  /** The message handler of an `xpcall`. */
  readonly handler: LuaValue;
  error: LuaError | undefined;
  /** How many times the message handler has been tried on this error; 0 once it has given its value. */
  handlerTries: number;
}

/** Gives the height from which `closeAbove` would close it. */
export function openClosable(value: LuaValue): number {
  if (metamethod(value, "__close") === undefined) throw new UnclosableError();
  spend(40);
  return vm.current.toClose.push(value) - 1;
}

/** The newest open value that `isWanted` accepts, in the running coroutine or one that resumed it. */
export function findOpenClosable(isWanted: (value: LuaValue) => boolean): LuaValue {
  for (let coroutine: LuaCoroutine | undefined = vm.current; coroutine !== undefined; coroutine = coroutine.resumer) {
    const found = coroutine.toClose.findLast(isWanted);
    if (found !== undefined) return found;
  }
  return undefined;
}

/** Closes the newest variable, as its scope ends. */
export function closeLast(): Results {
  const value = vm.current.toClose.pop();
  const handler = metamethod(value, "__close");
  return asHandler(() => (handler instanceof LuaFunction ? handler : callable(handler)).code(value, undefined));
}

/** Closes the running coroutine's variables above `height`. An error in a handler replaces the one before it. */
export function closeAbove(height: number, error: LuaError | undefined, ending: Ending, handler?: LuaValue): Results {
  return proceed({ ending, height, handler, error, handlerTries: handler === undefined ? 0 : 1 });
}

export const CLOSING = continuation("close", {
  resume(frame: Frame, input: Results): Results {
    const closing = fromSlots(frame.slots);
    if (closing.handlerTries > 0) closing.error = new LuaError(firstOf(input), 0);
    return proceed({ ...closing, handlerTries: 0 });
  },
  recover(frame: Frame, error: LuaError): Results {
    const closing = fromSlots(frame.slots);
    return proceed({ ...closing, error, handlerTries: closing.handler === undefined ? 0 : closing.handlerTries + 1 });
  },
});

/** False of a frame that waits for the message handler of an `xpcall`. */
export function isClosingFrame({ callee, slots }: Frame): boolean {
  return callee === CLOSING && fromSlots(slots).handlerTries === 0;
}

/** Whether a frame closes variables on behalf of an error, which it will then raise again. */
export function isRaisingFrame({ callee, slots }: Frame): boolean {
  if (callee !== CLOSING) return false;
  const { error, ending } = fromSlots(slots);
  return error !== undefined && ending !== "return";
}

function asHandler(run: () => Results): Results {
  vm.handlerCount++;
  try {
    return run();
  } finally {
    vm.handlerCount--;
  }
}

function proceed(closing: Closing): Results {
  const { toClose } = vm.current;
  if (closing.handlerTries > 0) {
    const isHopeless = closing.handlerTries > MAX_HANDLER_FAILURES;
    const results = isHopeless ? "error in error handling" : call(closing.handler, [closing.error?.value]);
    if (results === UNWIND) return saveFrame(CLOSING, 0, toSlots(closing));
    closing.error = new LuaError(firstOf(results), 0);
    closing.handlerTries = 0;
  }
  const { error, ending } = closing;
  while (toClose.length > closing.height) {
    const value = toClose.pop();
    if (asHandler(() => call(metamethod(value, "__close"), [value, error?.value])) === UNWIND) {
      return saveFrame(CLOSING, 0, toSlots(closing));
    }
  }
  if (error === undefined) return true;
  if (ending === "return") return [false, error.value];
  error.level = ending === "wrap" && typeof error.value === "string" ? 1 : 0;
  return raise(error);
}

function toSlots({ ending, height, handler, handlerTries, error }: Closing): Slot[] {
  const trace = ending === "return" || error === undefined ? [] : error.trace.slice(0, MAX_SAVED_TRACE);
  const flatTrace = trace.flatMap(({ name, place }) => [name, place?.chunk, place?.line]);
  return [ending, height, handler, handlerTries, error === undefined ? [] : [error.value, ...flatTrace]];
}

function fromSlots(slots: Slot[]): Closing {
  const [ending, height, handler, handlerTries, failure] = slots as [Ending, number, LuaValue, number, LuaValue[]];
  const error = failure.length === 0 ? undefined : new LuaError(failure[0], 0);
  for (let index = 1; index < failure.length; index += 3) {
    const [name, chunk, line] = failure.slice(index, index + 3) as [string, string | undefined, number];
    const entry: TraceEntry = { name, place: chunk === undefined ? undefined : { chunk, line } };
    error?.trace.push(entry);
  }
  return { ending, height, handler, handlerTries, error };
}
