/**
 * Running a coroutine. A yield unwinds as far as the `resume` that ran it. A wait or a pause goes on through it, and
 * leaves a frame there that enters the coroutine again.
 */
import { call, succeeded } from "./calls.ts";
import { closeAbove } from "./closing.ts";
import { COROUTINE_BYTES, LuaCoroutine } from "./coroutine.ts";
import { drive, enterNested } from "./driver.ts";
import { LimitError, LuaError } from "./errors.ts";
import { Frame } from "./frame.ts";
import { allocate, meter } from "./meter.ts";
import { continuation } from "./native.ts";
import { MAX_DEPTH_WORDS, saveFrame, UNWIND } from "./unwind.ts";
import { type LuaValue, listOf, type Results } from "./value.ts";
import { vm } from "./vm.ts";

const DRIVER_WORDS = 80;

export const START = continuation("start", {
  resume: (frame: Frame, input: Results): Results => call(frame.slots[0] as LuaValue, listOf(input)),
});

/** Its slots are the coroutine, and whether it was called through `coroutine.wrap`. */
export const RESUMING = continuation("resume", {
  resume: ({ slots }: Frame, input: Results): Results => run(slots[0] as LuaCoroutine, input, slots[1] === true),
});

export function newCoroutine(body: LuaValue): LuaCoroutine {
  allocate(COROUTINE_BYTES);
  const coroutine = new LuaCoroutine();
  coroutine.top = new Frame(START, 0, [body]);
  coroutine.frameCount = 1;
  return coroutine;
}

/** The coroutine that this one resumed and waits for, if its frames are on the heap and there is one. */
export function resumedBy({ top }: Pick<LuaCoroutine, "top">): LuaCoroutine | undefined {
  return top?.callee === RESUMING ? (top.slots[0] as LuaCoroutine) : undefined;
}

export function resume(coroutine: LuaCoroutine, input: Results, isWrapped: boolean): Results {
  if (coroutine.status === "suspended") return run(coroutine, input, isWrapped);
  const message = `cannot resume ${coroutine.status === "dead" ? "dead" : "non-suspended"} coroutine`;
  if (isWrapped) throw new LuaError(message, 1);
  return [false, message];
}

/** Hands a coroutine's open variables to the running one, which closes them. */
export function closeCoroutine(
  coroutine: LuaCoroutine,
  error: LuaError | undefined,
  ending: "return" | "wrap",
): Results {
  const { toClose } = vm.current;
  const height = toClose.length;
  for (const value of coroutine.toClose) toClose.push(value);
  endCoroutine(coroutine);
  return closeAbove(height, error, ending);
}

export function endCoroutine(coroutine: LuaCoroutine): void {
  coroutine.willChange();
  coroutine.status = "dead";
  coroutine.toClose = [];
  coroutine.top = coroutine.failure = undefined;
  coroutine.frameCount = 0;
}

function run(coroutine: LuaCoroutine, input: Results, isWrapped: boolean): Results {
  const resumer = vm.current;
  let results: Results;
  enterNested();
  coroutine.willChange();
  coroutine.barrierCount = vm.barrierCount;
  coroutine.status = "running";
  resumer.status = "normal";
  coroutine.resumer = resumer;
  vm.current = coroutine;
  meter.depth = Math.min(meter.depth + DRIVER_WORDS, MAX_DEPTH_WORDS);
  try {
    results = drive(coroutine, input);
  } finally {
    vm.nesting--;
    vm.current = resumer;
    coroutine.resumer = undefined;
    resumer.status = "running";
    coroutine.status = "dead";
  }
  if (results === UNWIND) {
    if (vm.signal === "error") return fail(coroutine, vm.error as LuaError, isWrapped);
    if (vm.signal !== "yield") {
      coroutine.status = "normal";
      return saveFrame(RESUMING, 0, [coroutine, isWrapped]);
    }
    coroutine.status = "suspended";
    results = vm.yielded;
  }
  return isWrapped ? results : succeeded(results);
}

function fail(coroutine: LuaCoroutine, error: LuaError, isWrapped: boolean): Results {
  error.level = 0;
  if (error instanceof LimitError) return UNWIND;
  if (isWrapped) return closeCoroutine(coroutine, error, "wrap");
  coroutine.failure = [error.value];
  return [false, error.value];
}
