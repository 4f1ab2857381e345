/** How Lua values stand for lists, maps and `null`: the rules that the host boundary and `json` have in common. */
import { formatPath, MAX_VALUE_DEPTH, MAX_VALUE_PARTS } from "../../values/value.ts";
import { libraryError } from "../runtime/errors.ts";
import { allocate, meter, spend } from "../runtime/meter.ts";
import { doubleToInteger, isInteger } from "../runtime/numbers.ts";
import { KEYED_BYTES, LuaTable } from "../runtime/table.ts";
import { LuaFloat, type LuaNumber, LuaUserdata, type LuaValue, typeName } from "../runtime/value.ts";
import { byteStringToText, byteStringToTextStrict, textToByteString } from "../syntax/byte-text.ts";

export const JSON_NULL: LuaUserdata = new LuaUserdata("json.null", "null");

const PART_BYTES = 32;
const PART_FUEL = 60;

/** A whole number arrives as an integer. */
export function importNumber(value: number): LuaNumber {
  return doubleToInteger(value) ?? value;
}

/** Takes over `array`, which holds the items from index 1, with nil for `null`. */
export function importList(array: LuaValue[]): LuaTable {
  for (let index = 1; index < array.length; index++) array[index] ??= JSON_NULL;
  const list = LuaTable.ofArray(array);
  list.origin = "list";
  return list;
}

/** Sets a field of a new map. Nil stands for `null`, which the map remembers. */
export function importField(map: LuaTable, key: string, value: LuaValue): void {
  map.set(key, value);
  if (value !== undefined) return;
  meter.allocatedBytes += KEYED_BYTES;
  map.origin = (map.origin instanceof Set ? map.origin : new Set<string>()).add(key);
}

/** Walks a Lua value, refusing what is not data. A subclass says what each part becomes. */
export abstract class Exporter<Part> {
  readonly #what: string;
  readonly #keys: (string | number)[] = [];
  readonly #ancestors: LuaTable[] = [];
  #parts = 0;

  /** `what` names the whole value in messages. */
  constructor(what: string) {
    this.#what = what;
  }

  protected abstract scalar(value: null | boolean | number | bigint): Part;
  protected abstract string(bytes: string): Part;
  protected abstract list(items: Part[]): Part;
  protected abstract map(keys: string[], fields: Part[]): Part;

  export(value: LuaValue): Part {
    if (++this.#parts > MAX_VALUE_PARTS) this.refuse(`is past the limit of ${MAX_VALUE_PARTS} parts in one value`);
    spend(PART_FUEL);
    allocate(PART_BYTES);
    if (typeof value === "string") return this.string(charged(value));
    if (typeof value !== "object") return this.scalar(value ?? null);
    if (value instanceof LuaTable) return this.#exportTable(value);
    if (value instanceof LuaFloat) return this.scalar(value.value + 0);
    return value === JSON_NULL ? this.scalar(null) : this.refuse(`is a ${typeName(value)}, which is not data`);
  }

  protected refuse(problem: string): never {
    spend(1000 + 50 * this.#keys.length);
    const keys = this.#keys.map((key) => (typeof key === "string" ? byteStringToText(key) : key));
    throw libraryError(textToByteString(`${formatPath(this.#what, keys)} ${problem}`));
  }

  protected keyToText(key: string): string {
    return byteStringToTextStrict(key) ?? this.refuse("has a key that is not UTF-8");
  }

  #exportTable(table: LuaTable): Part {
    const ancestors = this.#ancestors;
    spend(PART_FUEL + ancestors.length + table.slots.length);
    if (ancestors.includes(table)) this.refuse("is part of a cycle");
    if (ancestors.length === MAX_VALUE_DEPTH) this.refuse(`is nested more than ${MAX_VALUE_DEPTH} deep`);
    if (table.array[0] !== undefined) this.#refuseKey(0);
    const keys = this.#namedKeys(table);
    if (keys.length > 0 && table.length > 0) this.refuse("is a mixed table: it has both list items and named fields");
    ancestors.push(table);
    const isList = table.length > 0 || (keys.length === 0 && table.origin === "list");
    const part = isList ? this.#exportList(table.array) : this.#exportMap(table, keys);
    ancestors.pop();
    return part;
  }

  #namedKeys({ shape, slots, origin }: LuaTable): string[] {
    const keys: string[] = [];
    for (let slot = 1; slot < slots.length; slot++) {
      if (slots[slot] === undefined) continue;
      const key = shape.keys[slot];
      keys.push(typeof key === "string" ? key : this.#refuseKey(key));
    }
    if (origin instanceof Set) for (const key of origin) keys.push(key);
    return keys;
  }

  #exportList(array: readonly LuaValue[]): Part {
    const items: Part[] = [];
    for (let index = 1; index < array.length; index++) {
      if (array[index] === undefined) this.#refuseKey(array.length - 1);
      items.push(this.#exportAt(index, array[index]));
    }
    return this.list(items);
  }

  #exportMap(table: LuaTable, keys: string[]): Part {
    const fields: Part[] = [];
    for (const key of keys) fields.push(this.#exportAt(charged(key), table.get(key)));
    return this.map(keys, fields);
  }

  #exportAt(key: string | number, value: LuaValue): Part {
    this.#keys.push(key);
    const part = this.export(value);
    this.#keys.pop();
    return part;
  }

  #refuseKey(key: LuaValue): never {
    if (isInteger(key) && key > 0) {
      this.refuse(`is a sparse list: it has a gap before [${key}]; fill gaps with json.null, or use string keys`);
    }
    const found = isInteger(key) ? `the key ${key}` : `a ${typeName(key)} for a key`;
    return this.refuse(`has ${found}; a map's keys are strings, and a list's run from 1`);
  }
}

/** One string may stand in many places, and is copied for each. */
function charged(bytes: string): string {
  allocate(bytes.length);
  spend(2 * bytes.length);
  return bytes;
}
