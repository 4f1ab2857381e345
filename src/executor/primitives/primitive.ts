import {
  fromLua,
  host,
  type LibraryModule,
  type LuaValue,
  libraryError,
  type Results,
  toLua,
  wait,
} from "../../lua/index.ts";
import { textToByteString } from "../../lua/syntax/byte-text.ts";
import { decodeValue } from "../../values/encoding.ts";
import { CursorsError } from "../../values/errors.ts";
import { encodeWithin } from "../encode-within.ts";
import type { Intent, Wait, WaitKind, Waits } from "../packet.ts";
import type { StepHost } from "../step-host.ts";

/** The program's half of one kind of wait. The other half is a wait handler of the scheduler. */
export interface Resumer<Kind extends WaitKind> {
  /** What the call that waited returns. A `LuaError` that it throws is raised there. */
  resume(answer: Waits[Kind]["answer"]): LuaValue[];
  /** Whether the answer tells of something done, which the program must hear of even if it is being cancelled. */
  survivesCancel?(answer: Waits[Kind]["answer"]): boolean;
}

/** A group of `cursors.*` functions. */
export interface Primitives<Kinds extends WaitKind> {
  functions: Record<string, (...args: LuaValue[]) => Results>;
  resumers: { [Kind in Kinds]: Resumer<Kind> };
  hiddenModules?: LibraryModule[];
}

export function step(): StepHost {
  return host<StepHost>();
}

export function waitFor(request: Wait): Results {
  return wait(request);
}

/** Adds an intent to the step, unless the step has as many as it may. */
export function intend(intent: Intent, bytes = 0): void {
  const { intended, intents, limits } = step();
  if (intended.count >= limits.intentsPerStep) {
    refuse(`one step may ask for ${limits.intentsPerStep} changes at most; call cursors.checkpoint() between`);
  }
  if (intended.bytes + bytes > limits.memoryBytes) {
    refuse(`the tuples of one step may come to ${limits.memoryBytes} bytes at most; call cursors.checkpoint() between`);
  }
  intended.count++;
  intended.bytes += bytes;
  intents.push(intent);
}

export function refuse(message: string): never {
  throw libraryError(textToByteString(message));
}

/** Turns a refusal by code that knows nothing of Lua into an error that the program can catch. */
export function catchably<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (thrown) {
    if (thrown instanceof CursorsError) refuse(thrown.message);
    throw thrown;
  }
}

export function exportValue(value: LuaValue, what: string): Uint8Array {
  return catchably(() => encodeWithin(fromLua(value, what), step().limits.valueBytes, what));
}

export function importValue(bytes: Uint8Array): LuaValue {
  return toLua(decodeValue(bytes));
}
