/** Inline caches for fields whose names stand in the source, and the quick way to store an element. */
import { index, newIndexHandler, setIndex } from "./access.ts";
import { meter } from "./meter.ts";
import type { Shape } from "./shape.ts";
import { ELEMENT_BYTES, FIRST_REORGANISED_SIZE, LuaTable, VACANT } from "./table.ts";
import type { LuaValue } from "./value.ts";
import { vm } from "./vm.ts";

const CACHED_SHAPES = 16;
const MAX_QUICK_LINKS = 16;

/** A field's name, with its slot in the shapes met lately. All sites of a program that use the name share it. */
export class FieldName {
  readonly name: string;
  /** Pairs of a shape's id and the slot. */
  readonly #cache: number[] = Array.from({ length: 2 * CACHED_SHAPES }, () => 0);

  constructor(name: string) {
    this.name = name;
  }

  slotIn(shape: Shape): number {
    const entry = (shape.id & (CACHED_SHAPES - 1)) << 1;
    return this.#cache[entry] === shape.id ? this.#cache[entry + 1] : this.#find(shape);
  }

  #find(shape: Shape): number {
    const id = shape.cacheId();
    const entry = (id & (CACHED_SHAPES - 1)) << 1;
    meter.fuel -= 20;
    this.#cache[entry] = id;
    this.#cache[entry + 1] = shape.slotOf(this.name);
    return this.#cache[entry + 1];
  }
}

/** One place that reads or writes a field. Compiled code tests `shapeId` and uses `slot` without a call. */
export class FieldSite {
  readonly field: FieldName;
  shapeId = 0;
  slot = 0;
  /** The shared shape to which this site last added its field, and the shape that resulted. */
  grownFrom: Shape | undefined = undefined;
  grownTo: Shape | undefined = undefined;

  constructor(field: FieldName) {
    this.field = field;
  }
}

export function getField(object: LuaValue, site: FieldSite): LuaValue {
  const { field } = site;
  let metatable: LuaTable | undefined;
  meter.fuel -= 4;
  if (object instanceof LuaTable) {
    const slot = field.slotIn(object.shape);
    const value = object.slots[slot];
    if (value !== undefined) {
      site.shapeId = object.shape.id;
      site.slot = slot;
      return value;
    }
    metatable = object.metatable;
  } else if (typeof object === "string") {
    metatable = vm.world.stringMetatable;
  } else {
    return index(object, field.name);
  }
  for (let links = 0; metatable !== undefined; links++) {
    const parent: LuaValue = metatable.slots[metatable.shape.indexSlot];
    if (!(parent instanceof LuaTable) || links === MAX_QUICK_LINKS) return index(object, field.name);
    const value = parent.slots[field.slotIn(parent.shape)];
    if (value !== undefined) return value;
    metatable = parent.metatable;
  }
  return undefined;
}

export function setField(object: LuaValue, site: FieldSite, value: LuaValue): void {
  meter.fuel -= 6;
  if (!(object instanceof LuaTable) || !isPlainlyWritable(object) || object.origin !== undefined) {
    setIndex(object, site.field.name, value, true);
    return;
  }
  const { shape } = object;
  if (shape === site.grownFrom && value !== undefined) {
    meter.allocatedBytes += ELEMENT_BYTES;
    object.shape = site.grownTo as Shape;
    if (object.slots === VACANT) object.slots = [undefined, value];
    else object.slots.push(value);
    return;
  }
  const slot = site.field.slotIn(shape);
  if (slot !== 0) {
    site.shapeId = shape.id;
    site.slot = slot;
    object.slots[slot] = value;
    return;
  }
  object.set(site.field.name, value, true);
  if (object.shape !== shape && object.shape.isShared && object.slots.length < FIRST_REORGANISED_SIZE) {
    site.grownFrom = shape;
    site.grownTo = object.shape;
  }
}

export function setElement(object: LuaValue, key: LuaValue, value: LuaValue): void {
  const isAppend = object instanceof LuaTable && key === object.array.length && value !== undefined;
  meter.fuel -= 6;
  if (isAppend && newIndexHandler(object) === undefined) object.append(value);
  else setIndex(object, key, value);
}

function isPlainlyWritable(table: LuaTable): boolean {
  return table.journal === undefined && newIndexHandler(table) === undefined;
}
