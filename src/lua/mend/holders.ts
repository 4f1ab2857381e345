/** Where a state keeps its variables. One that is captured by value has a copy in each closure that uses it. */
import { LuaCoroutine } from "../runtime/coroutine.ts";
import type { Frame } from "../runtime/frame.ts";
import { Prototype } from "../runtime/prototype.ts";
import { LuaFunction, type Slot } from "../runtime/value.ts";
import { findReachable } from "../state/census.ts";
import type { Heap } from "../state/heap.ts";
import type { Declaration, Version } from "./version.ts";

export type Closure = LuaFunction & { definition: Prototype };

export interface Holding extends Declaration {
  readonly holder: Frame | Closure;
  readonly slots: Slot[];
  readonly index: number;
}

export function isClosure(object: unknown): object is Closure {
  return object instanceof LuaFunction && object.definition instanceof Prototype;
}

export function reachableIn(heap: Heap): object[] {
  return findReachable([heap.root, ...heap.libraryTables], undefined).found;
}

/** Innermost first. */
export function framesOf({ top }: LuaCoroutine): Frame[] {
  const frames: Frame[] = [];
  for (let frame = top; frame !== undefined; frame = frame.caller) frames.push(frame);
  return frames;
}

export function allFrames(objects: readonly object[]): Frame[] {
  return objects.flatMap((object) => (object instanceof LuaCoroutine ? framesOf(object) : []));
}

export function localsOf(frame: Frame, version: Version): Holding[] {
  if (!isClosure(frame.callee)) return [];
  const { definition } = frame.callee;
  const { locals } = version.outline(definition.index);
  return definition.layoutAt(frame.point).flatMap((variable, index) => {
    const local = locals.get(definition.ir.variables.indexOf(variable));
    return local === undefined ? [] : [{ owner: definition.index, local, holder: frame, slots: frame.slots, index }];
  });
}

export function upvaluesOf(closure: Closure, version: Version): Holding[] {
  return version
    .capturedBy(closure.definition.index)
    .map(({ owner, local }, index) => ({ owner, local, holder: closure, slots: closure.upvalues, index }));
}

export function allHoldings(objects: readonly object[], version: Version): Holding[] {
  return [
    ...allFrames(objects).flatMap((frame) => localsOf(frame, version)),
    ...objects.filter(isClosure).flatMap((closure) => upvaluesOf(closure, version)),
  ];
}
