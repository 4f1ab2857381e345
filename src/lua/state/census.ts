/** Finds what a continuation can still reach, and estimates the memory that it takes. */
import { COROUTINE_BYTES, LuaCoroutine } from "../runtime/coroutine.ts";
import { FRAME_BYTES } from "../runtime/driver.ts";
import type { Frame } from "../runtime/frame.ts";
import { isSharedNative } from "../runtime/native.ts";
import { CLOSURE_BYTES } from "../runtime/prototype.ts";
import { CELL_BYTES } from "../runtime/support.ts";
import { ELEMENT_BYTES, KEYED_BYTES, LuaTable, TABLE_BYTES } from "../runtime/table.ts";
import { STRING_BYTES } from "../runtime/to-text.ts";
import { Cell, LuaFunction, type Slot } from "../runtime/value.ts";
import { lengthOf } from "../syntax/characters.ts";

const BOXED_NUMBER_BYTES = 24;
const LONG_STRING_BYTES = 64;

type Reachable = LuaTable | LuaFunction | LuaCoroutine | Cell;

export function findReachable(roots: readonly Slot[], extra: Frame | undefined): { found: Reachable[]; bytes: number } {
  const found: Reachable[] = [];
  const longStrings = new Map<number, string>();
  let bytes = 0;

  const visit = (slot: Slot): void => {
    if (typeof slot === "string") {
      if (lengthOf(slot) < LONG_STRING_BYTES || isNew(longStrings, slot)) bytes += STRING_BYTES + lengthOf(slot);
    } else if (isReachable(slot)) {
      if (slot.mark < 0) return;
      slot.mark = ~slot.mark;
      found.push(slot);
    } else if (Array.isArray(slot)) {
      visitAll(slot);
    } else if (typeof slot !== "boolean" && slot !== undefined) {
      bytes += BOXED_NUMBER_BYTES;
    }
  };
  const visitAll = (slots: readonly Slot[]): void => {
    bytes += ELEMENT_BYTES * slots.length;
    for (let position = 0; position < slots.length; position++) {
      const slot = slots[position];
      if (slot !== undefined && (typeof slot !== "number" || (slot | 0) !== slot)) visit(slot);
    }
  };
  const visitFrames = (top: Frame | undefined): void => {
    for (let frame = top; frame !== undefined; frame = frame.caller) {
      bytes += FRAME_BYTES;
      visit(frame.callee);
      visitAll(frame.slots);
    }
  };

  visitAll(roots);
  visitFrames(extra);
  for (let position = 0; position < found.length; position++) {
    const object = found[position];
    if (object instanceof LuaTable) {
      bytes += TABLE_BYTES - 2 * ELEMENT_BYTES;
      visitAll(object.array);
      visitAll(object.slots);
      visit(object.metatable);
      if (object.shape.isShared) continue;
      bytes += TABLE_BYTES + (KEYED_BYTES - 2 * ELEMENT_BYTES) * object.slots.length;
      visitAll(object.shape.keys);
    } else if (object instanceof LuaFunction) {
      bytes += CLOSURE_BYTES;
      visitAll(object.upvalues);
    } else if (object instanceof Cell) {
      bytes += CELL_BYTES;
      visit(object.value);
    } else {
      bytes += COROUTINE_BYTES;
      visitAll(object.toClose);
      visit(object.failure);
      visitFrames(object.top);
    }
  }
  found.forEach(unmark);
  return { found, bytes };
}

function unmark(object: Reachable): void {
  object.mark = ~object.mark;
}

function isReachable(slot: Slot): slot is Reachable {
  if (slot instanceof LuaTable) return true;
  if (slot instanceof LuaFunction) return !isSharedNative(slot);
  return slot instanceof Cell || slot instanceof LuaCoroutine;
}

/**
 * JS strings have no identity, so equal ones count once. A few sampled bytes stand in for a hash, because V8 hashes
 * long strings by length alone; when samples collide, the string is counted again.
 */
function isNew(seen: Map<number, string>, text: string): boolean {
  let sample = text.length;
  for (let part = 0; part <= 16; part++) {
    sample = (Math.imul(sample, 31) + text.charCodeAt(Math.floor(((text.length - 1) * part) / 16))) & 0x3fffffff;
  }
  if (seen.get(sample) === text) return false;
  seen.set(sample, text);
  return true;
}
