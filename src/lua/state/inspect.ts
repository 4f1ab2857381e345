/** Reads a waiting continuation's stack, for people and for the executor. */
import { isClosingFrame } from "../runtime/closing.ts";
import type { LuaCoroutine } from "../runtime/coroutine.ts";
import type { Frame } from "../runtime/frame.ts";
import { Prototype } from "../runtime/prototype.ts";
import { resumedBy } from "../runtime/resume.ts";
import { Cell, type LuaValue, type Slot } from "../runtime/value.ts";
import { vm } from "../runtime/vm.ts";
import { byteStringToText } from "../syntax/byte-text.ts";

export interface NamedValue {
  readonly name: string;
  readonly value: LuaValue;
}

/** Its strings are text; its values are Lua's. */
export interface StackEntry {
  /** As a traceback gives it, such as `function 'charge'`. */
  readonly name: string;
  readonly chunk: string;
  readonly line: number;
  /** The structural name of the function and of the point in it. */
  readonly point: string;
  /** In the order of declaration, so of two with one name, the later hides the earlier. */
  readonly locals: readonly NamedValue[];
  readonly upvalues: readonly NamedValue[];
}

/** The root, and each coroutine that the one before it is resuming. */
export function runningChain(root: LuaCoroutine): LuaCoroutine[] {
  const chain = [root];
  for (let inner = resumedBy(root); inner !== undefined && !chain.includes(inner); inner = resumedBy(inner)) {
    chain.push(inner);
  }
  return chain;
}

/** The Lua functions being run, innermost first. */
export function describeStack(root: LuaCoroutine, limit: number): StackEntry[] {
  const entries: StackEntry[] = [];
  for (const { top } of runningChain(root).reverse()) {
    for (let frame = top; frame !== undefined && entries.length < limit; frame = frame.caller) {
      const { definition } = frame.callee;
      if (definition instanceof Prototype) entries.push(describeFrame(frame, definition));
    }
  }
  return entries;
}

export function isInCloseHandler(root: LuaCoroutine): boolean {
  return runningChain(root).some(({ top }) => isUnderClose(top));
}

/** The same, for a native to ask of the step that is running it. */
export function isRunningCloseHandler(): boolean {
  for (let coroutine: LuaCoroutine | undefined = vm.current; coroutine !== undefined; coroutine = coroutine.resumer) {
    if (isUnderClose(coroutine.top)) return true;
  }
  return vm.handlerCount > 0;
}

/** The answer is kept on each frame, so that asking after every step costs only what the step added. */
function isUnderClose(top: Frame | undefined): boolean {
  const unknown: Frame[] = [];
  let known = top;
  for (; known !== undefined && known.isUnderClose === undefined; known = known.caller) unknown.push(known);
  let answer = known?.isUnderClose ?? false;
  for (const frame of unknown.reverse()) {
    const { definition } = frame.callee;
    answer ||=
      definition instanceof Prototype ? definition.ir.points[frame.point - 1].isClose === true : isClosingFrame(frame);
    frame.isUnderClose = answer;
  }
  return answer;
}

function describeFrame(frame: Frame, prototype: Prototype): StackEntry {
  const { chunk, line } = prototype.placeOf(frame);
  const { ir } = prototype;
  return {
    name: byteStringToText(prototype.name),
    chunk: byteStringToText(chunk),
    line,
    point: byteStringToText(`${ir.path}@${ir.points[frame.point - 1].name}`),
    locals: named(prototype.layoutAt(frame.point), frame.slots),
    upvalues: named(ir.upvalues, frame.callee.upvalues),
  };
}

function named(variables: readonly { name?: string }[], slots: readonly Slot[]): NamedValue[] {
  return variables.flatMap(({ name }, index) => {
    const slot = slots[index];
    if (name === undefined || name === "_ENV" || Array.isArray(slot)) return [];
    return [{ name, value: slot instanceof Cell ? slot.value : slot }];
  });
}
