/** Inline caches for fields whose names stand in the source, and the quick way to store an element. */
import { index, newIndexHandler, setIndex } from "./access.ts";
import type { FieldName } from "./field-name.ts";
import { meter } from "./meter.ts";
import type { Shape } from "./shape.ts";
import { ELEMENT_BYTES, FIRST_REORGANISED_SIZE, LuaTable, VACANT } from "./table.ts";
import type { LuaValue, Results } from "./value.ts";
import { vm } from "./vm.ts";

const MAX_QUICK_LINKS = 16;

/** No Lua value. */
export const UNKNOWN: LuaValue[] = [undefined];

/** One place that writes a field. Generated code tests `shapeId` and uses `slot` without a call. */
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

export function getField(object: LuaValue, field: FieldName): LuaValue {
  const value = peekField(object, field);
  return value === UNKNOWN ? index(object, field.name) : (value as LuaValue);
}

/** As `peek`. */
export function peekField(object: LuaValue, field: FieldName): Results {
  if (object instanceof LuaTable)
    return object.slots[field.slotIn(object.shape)] ?? peekInherited(object.metatable, field);
  return (typeof object === "string" ? peekInherited(vm.world.stringMetatable, field) : undefined) ?? UNKNOWN;
}

export function peekInherited(first: LuaTable | undefined, field: FieldName): Results {
  let metatable = first;
  for (let links = 0; metatable !== undefined; links++) {
    const parent: LuaValue = metatable.slots[metatable.shape.indexSlot];
    if (parent === undefined) break;
    if (!(parent instanceof LuaTable) || links === MAX_QUICK_LINKS) return UNKNOWN;
    const value = parent.slots[field.slotIn(parent.shape)];
    if (value !== undefined) return value;
    metatable = parent.metatable;
  }
  return undefined;
}

/** Indexes a value if that calls nothing and cannot fail, and otherwise gives `UNKNOWN`. */
export function peek(object: LuaValue, key: LuaValue): Results {
  let current = object;
  for (let links = 0; current instanceof LuaTable && links < MAX_QUICK_LINKS; links++) {
    const value = current.get(key);
    const { metatable }: LuaTable = current;
    if (value !== undefined || metatable === undefined) return value;
    current = metatable.slots[metatable.shape.indexSlot];
    if (current === undefined) return undefined;
  }
  return UNKNOWN;
}

export function setField(object: LuaValue, site: FieldSite, value: LuaValue): void {
  meter.fuel -= 6;
  if (!(object instanceof LuaTable) || !object.isPlainlyWritable()) {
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

/** The key is a safe integer. */
export function setElement(table: LuaTable, key: number, value: LuaValue): void {
  meter.fuel -= 6;
  if (newIndexHandler(table) !== undefined) setIndex(table, key, value);
  else if (key === table.array.length && value !== undefined) table.append(value);
  else table.set(key, value);
}

export function setEntry(table: LuaTable, key: string, value: LuaValue): void {
  meter.fuel -= 12;
  if (table.isPlainlyWritable()) table.setKeyed(key, value, false);
  else setIndex(table, key, value);
}
