/**
 * A Lua table: an array part, and keyed slots in the order in which their keys were first set.
 *
 * What must stay true:
 * - `array[k]` holds `t[k]`, from 0. Past index 0 its last element is never nil, so its length gives a border.
 * - No integer from 0 to `array.length` is a key of the shape.
 * - A cleared key keeps its slot until a new key is added, so a traversal may clear fields, and wait, as it goes.
 * - The layout follows from the sequence of writes alone. Stored deltas replay `set` and must arrive at the same
 *   traversal order, so the rules by which keys move between the two parts belong to the stored format.
 */
import { OperationError } from "./errors.ts";
import { chargeForString, meter } from "./meter.ts";
import { toInteger } from "./numbers.ts";
import { EMPTY_SHAPE, Shape } from "./shape.ts";
import { type HeapObject, type Journal, LuaFloat, type LuaValue } from "./value.ts";

/** Shared by every empty array part and slot list, and replaced on the first write. */
export const VACANT: LuaValue[] = [undefined];

/** Estimates of what V8 spends, for the memory limit. */
export const TABLE_BYTES = 160;
export const ELEMENT_BYTES = 16;
export const KEYED_BYTES = 64;

/** Below this size a part is never reorganised. */
export const FIRST_REORGANISED_SIZE = 32;

/** How a table entered from outside: as a list, or as a map in which these keys were `null`. */
export type Origin = "list" | Set<string> | undefined;

export class LuaTable implements HeapObject {
  shape: Shape;
  slots: LuaValue[];
  /** Library code may read this directly. To write elements in place, call `willRewrite()` first. */
  array: LuaValue[];
  metatable: LuaTable | undefined = undefined;
  journal: Journal | undefined = undefined;
  origin: Origin = undefined;
  id = 0;
  mark = 0;

  constructor(shape: Shape = EMPTY_SHAPE, slots: LuaValue[] = VACANT, array: LuaValue[] = VACANT) {
    this.shape = shape;
    this.slots = slots;
    this.array = array;
    meter.allocatedBytes += TABLE_BYTES + ELEMENT_BYTES * (slots.length + array.length - 2);
  }

  /** Takes over `array`, whose element 0 is `undefined` and whose element k becomes `t[k]`. */
  static ofArray(array: LuaValue[]): LuaTable {
    return new LuaTable(EMPTY_SHAPE, VACANT, trimmed(array));
  }

  get typeName(): string {
    return "table";
  }

  get length(): number {
    return this.array.length - 1;
  }

  get(key: LuaValue): LuaValue {
    if (typeof key === "string") return this.getString(key);
    const normal = normalKey(key);
    if (isIndex(normal) && normal < this.array.length) return this.array[normal];
    return normal === undefined ? undefined : this.slots[this.shape.slotOf(normal)];
  }

  getString(key: string): LuaValue {
    chargeForString(key);
    return this.slots[this.shape.slotOfString(key)];
  }

  /** The key is a safe integer. */
  getInteger(key: number): LuaValue {
    if (key >= 0 && key < this.array.length) return this.array[key];
    return this.shape.hasNumberKeys ? this.slots[this.shape.slotOf(key)] : undefined;
  }

  /** Whether a field may be set with no handler to call and nothing to tell. */
  isPlainlyWritable(): boolean {
    const { metatable } = this;
    return (
      this.journal === undefined &&
      this.origin === undefined &&
      (metatable === undefined || metatable.shape.newIndexSlot === 0)
    );
  }

  set(key: LuaValue, value: LuaValue, isSpelledOut = false): void {
    const normal = typeof key === "string" ? key : normalKey(key);
    if (normal === undefined) throw new OperationError("table index is nil");
    if (Number.isNaN(normal)) throw new OperationError("table index is NaN");
    if (this.journal !== undefined) this.journal.noteEdit(this, normal, value);
    if (isIndex(normal) && normal <= this.array.length) this.#setElement(normal, value);
    else this.setKeyed(normal, value, isSpelledOut);
  }

  /** Sets `t[#t + 1]` to a value that is not nil. */
  append(value: LuaValue): void {
    if (this.journal !== undefined) this.journal.noteEdit(this, this.array.length, value);
    this.#push(value);
  }

  /** Call before changing the table other than by `set` or `append`. */
  willRewrite(): void {
    if (this.journal !== undefined) this.journal.noteRewrite(this);
  }

  setMetatable(metatable: LuaTable | undefined): void {
    this.willRewrite();
    this.metatable = metatable;
  }

  /** Stores a constructor's positional values. Unlike `set`, it keeps values that follow a nil in the array part. */
  setList(firstIndex: number, values: readonly LuaValue[]): void {
    this.willRewrite();
    meter.allocatedBytes += ELEMENT_BYTES * values.length;
    // A pair that ends in a call is common, and V8 would reserve 17 more elements to extend it.
    if (firstIndex === 2 && this.array.length === 2 && values.length === 1 && !this.shape.hasNumberKeys) {
      this.array = trimmed([this.array[0], this.array[1], values[0]]);
      return;
    }
    const array = this.array === VACANT ? [undefined] : this.array;
    const oldLength = array.length;
    this.array = array;
    if (this.shape.hasNumberKeys) this.#absorbRange(oldLength, firstIndex + values.length);
    while (array.length < firstIndex) array.push(undefined);
    for (let offset = 0; offset < values.length; offset++) array[firstIndex + offset] = values[offset];
    if (this.shape.hasNumberKeys) this.#absorbFollowing();
    trimmed(array);
  }

  /**
   * The position of the entry after `position`, or 0 after the last; a traversal starts from 0.
   * Positions from 1 are array indices, -1 is `t[0]`, and -2 down are slots from 1.
   */
  advance(position: number): number {
    const { array, slots } = this;
    let slot = -position;
    if (position >= 0) {
      for (let index = position + 1; index < array.length; index++) {
        if (array[index] !== undefined) return index;
        meter.fuel--;
      }
      if (array[0] !== undefined) return -1;
      slot = 1;
    }
    for (; slot < slots.length; slot++) {
      if (slots[slot] !== undefined) return -1 - slot;
      meter.fuel--;
    }
    return 0;
  }

  keyAt(position: number): LuaValue {
    if (position > 0) return position;
    return position === -1 ? 0 : this.shape.keys[-1 - position];
  }

  valueAt(position: number): LuaValue {
    if (position > 0) return this.array[position];
    return position === -1 ? this.array[0] : this.slots[-1 - position];
  }

  /** The position from which a traversal goes on after `key`. */
  positionOf(key: LuaValue): number {
    if (key === undefined) return 0;
    const normal = normalKey(key);
    if (normal === 0) return -1;
    if (isIndex(normal) && normal < this.array.length) return normal;
    const slot = this.shape.slotOf(normal);
    if (slot !== 0) return -1 - slot;
    // Clearing the last elements shortens the array part under a traversal.
    if (isIndex(normal) && this.array !== VACANT) return normal;
    throw new OperationError("invalid key to 'next'");
  }

  #setElement(index: number, value: LuaValue): void {
    if (index === this.array.length) {
      if (value !== undefined) this.#push(value);
    } else if (this.array !== VACANT) {
      this.array[index] = value;
      if (value === undefined) trimmed(this.array);
    } else if (value !== undefined) {
      this.array = [undefined];
      this.array[0] = value;
    }
  }

  #push(value: LuaValue): void {
    const array = this.array;
    // The second share is for the copies that growing leaves behind, and for a float's box.
    meter.allocatedBytes += 2 * ELEMENT_BYTES;
    if (array === VACANT) this.array = [undefined, value];
    else array.push(value);
    if (this.shape.hasNumberKeys) this.#absorbFollowing();
    if (isReorganisedAt(array.length)) this.#evictIfSparse();
  }

  /** As `set`, for a key in its normal form that is outside the array part, once any journal has been told. */
  setKeyed(key: LuaValue, value: LuaValue, isSpelledOut: boolean): void {
    if (this.origin !== undefined && this.origin !== "list") this.origin.delete(key as string);
    if (typeof key === "string") chargeForString(key);
    const slot = this.shape.slotToWrite(key);
    if (slot !== 0) {
      this.slots[slot] = value;
    } else if (value !== undefined) {
      this.#addKeyed(key, value, isSpelledOut);
      if (isReorganisedAt(this.slots.length)) this.#reorganise();
    }
  }

  #addKeyed(key: LuaValue, value: LuaValue, isSpelledOut: boolean): void {
    meter.allocatedBytes += KEYED_BYTES;
    meter.fuel -= 60;
    this.shape = this.shape.with(key, isSpelledOut);
    if (this.slots === VACANT) this.slots = [undefined, value];
    else this.slots.push(value);
  }

  #takeKeyed(index: number): LuaValue {
    const slot = this.shape.slotOf(index);
    const value = this.slots[slot];
    if (slot !== 0) {
      this.shape.retire(slot);
      this.slots[slot] = undefined;
    }
    return value;
  }

  #absorbRange(fromIndex: number, endIndex: number): void {
    for (let index = fromIndex; index < endIndex; index++) this.array.push(this.#takeKeyed(index));
  }

  #absorbFollowing(): void {
    const array = this.array;
    for (let value = this.#takeKeyed(array.length); value !== undefined; value = this.#takeKeyed(array.length)) {
      array.push(value);
    }
  }

  /** A queue that is cleared at its head and grows at its tail must not grow for ever. */
  #evictIfSparse(): void {
    const array = this.array;
    let used = 0;
    for (const value of array) if (value !== undefined) used++;
    meter.fuel -= array.length;
    if (used * 4 >= array.length) return;
    const firstHole = array.indexOf(undefined, 1);
    this.array = array.slice(0, firstHole);
    for (let index = firstHole; index < array.length; index++) {
      if (array[index] !== undefined) this.#addKeyed(index, array[index], false);
    }
    this.#dropClearedKeys();
  }

  #reorganise(): void {
    if (this.shape.hasNumberKeys) this.#absorbIfDense();
    this.#dropClearedKeys();
  }

  /** Moves in the longest run of indices that is at least half used, such as a list filled from 2 or backwards. */
  #absorbIfDense(): void {
    const start = this.array.length;
    const furthest = start + 2 * this.slots.length;
    const indices = this.shape.keys.filter(
      (key, slot): key is number => isIndex(key) && key < furthest && this.slots[slot] !== undefined,
    );
    const last = Uint32Array.from(indices)
      .sort()
      .findLast((index, before) => 2 * (before + 1) > index - start);
    if (last === undefined) return;
    if (this.array === VACANT) this.array = [undefined];
    this.#absorbRange(start, last + 1);
    this.#absorbFollowing();
  }

  #dropClearedKeys(): void {
    const { slots, shape } = this;
    let used = 0;
    for (const value of slots) if (value !== undefined) used++;
    meter.fuel -= slots.length;
    if (used * 2 > slots.length) return;
    const isKept = (_: LuaValue, slot: number): boolean => slot === 0 || slots[slot] !== undefined;
    this.shape = new Shape(shape.keys.filter(isKept), false);
    this.slots = slots.filter(isKept);
  }
}

/** Each part is looked at when its size reaches a power of two, which keeps the cost of a write constant on average. */
function isReorganisedAt(size: number): boolean {
  return (size & (size - 1)) === 0 && size >= FIRST_REORGANISED_SIZE;
}

function isIndex(key: LuaValue): key is number {
  return typeof key === "number" && key >>> 0 === key;
}

/** A float with an integer's value is that integer, as a key. */
function normalKey(key: LuaValue): LuaValue {
  if (typeof key === "number") return Math.abs(key) <= Number.MAX_SAFE_INTEGER ? key : (toInteger(key) ?? key);
  return key instanceof LuaFloat ? key.value + 0 : key;
}

export function trimmed(array: LuaValue[]): LuaValue[] {
  while (array.length > 1 && array[array.length - 1] === undefined) array.pop();
  return array;
}
