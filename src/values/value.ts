// A canonical value has one form only, so that equal values encode to equal bytes: a `bigint` is always beyond the
// safe integers, zero has no sign, and text is well formed. Maps are ordinary objects whose keys come from users,
// so they are written with `setField` and read with `getField`.

import { CursorsError } from "./errors.ts";

/** What crosses between Lua, the host and storage. */
export type Value = null | boolean | number | bigint | string | Uint8Array | Value[] | ValueMap;
export type ValueMap = { [key: string]: Value };

/** Everything that walks a value may recurse this far. */
export const MAX_VALUE_DEPTH = 1000;
/** Shared references are copied out, so a small graph can stand for a huge value. */
export const MAX_VALUE_PARTS = 10_000_000;

const SHOWN_PATH_KEYS = 12;

export function isValueMap(value: Value | undefined): value is ValueMap {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Uint8Array);
}

/** Stores a field as data, even one named `__proto__`. */
export function setField<Field>(map: Record<string, Field>, key: string, value: Field): void {
  if (key === "__proto__") {
    Object.defineProperty(map, key, { value, enumerable: true, writable: true, configurable: true });
  } else {
    map[key] = value;
  }
}

/** Reads a field without finding `constructor` and the like on the prototype. */
export function getField<Field>(map: Readonly<Record<string, Field>>, key: string): Field | undefined {
  return Object.hasOwn(map, key) ? map[key] : undefined;
}

/** Names a part of a value as code would: `payload.items[2]["unit price"]`. */
export function formatPath(root: string, keys: readonly (string | number)[]): string {
  const steps = keys.slice(0, SHOWN_PATH_KEYS).map((key): string => {
    return typeof key === "string" && /^[A-Za-z_]\w*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  });
  return root + steps.join("") + (keys.length > SHOWN_PATH_KEYS ? "..." : "");
}

/**
 * Copies host data into canonical form, or throws `INVALID_VALUE` with a path that starts at `what`.
 * As in JSON, `toJSON` is honoured, an undefined field is dropped and any other `undefined` becomes `null`.
 */
export function canonical(input: unknown, what: string): Value {
  return new Copier(what).copy(input);
}

class Copier {
  readonly #what: string;
  readonly #keys: (string | number)[] = [];
  readonly #ancestors: object[] = [];
  #parts = 0;

  constructor(what: string) {
    this.#what = what;
  }

  copy(input: unknown): Value {
    if (++this.#parts > MAX_VALUE_PARTS) {
      throw new CursorsError("INVALID_VALUE", `${this.#what} has more than ${MAX_VALUE_PARTS} parts`);
    }
    switch (typeof input) {
      case "undefined":
        return null;
      case "boolean":
        return input;
      case "number":
        return input === 0 ? 0 : input;
      case "string":
        return input.toWellFormed();
      case "bigint":
        if (BigInt.asIntN(64, input) !== input) this.#refuse("is an integer that does not fit in 64 bits");
        return Number.isSafeInteger(Number(input)) ? Number(input) : input;
      case "object":
        return input === null ? null : this.#copyObject(input);
      default:
        return this.#refuse(`is a ${typeof input}, which cannot be stored`);
    }
  }

  #copyObject(input: object): Value {
    if (input instanceof Uint8Array) return new Uint8Array(input);
    if (input instanceof ArrayBuffer) return new Uint8Array(input.slice(0));
    if (input instanceof Date) {
      return Number.isNaN(input.getTime()) ? this.#refuse("is an invalid Date") : input.toISOString();
    }
    if (this.#ancestors.includes(input)) this.#refuse("is part of a cycle");
    if (this.#ancestors.length === MAX_VALUE_DEPTH) this.#refuse(`is nested more than ${MAX_VALUE_DEPTH} deep`);
    this.#ancestors.push(input);
    const copy = Array.isArray(input) ? this.#copyList(input) : this.#copyFields(input as Record<string, unknown>);
    this.#ancestors.pop();
    return copy;
  }

  #copyList(input: readonly unknown[]): Value[] {
    const list: Value[] = [];
    for (let index = 0; index < input.length; index++) list.push(this.#copyAt(index, input[index]));
    return list;
  }

  #copyFields(input: Record<string, unknown>): Value {
    if (typeof input.toJSON === "function") return this.copy(input.toJSON());
    if (Object.getPrototypeOf(input) !== Object.prototype) {
      // A Map, a Promise or a Response keeps its contents out of sight, and would arrive empty.
      const kind = Object.prototype.toString.call(input).slice("[object ".length, -1);
      if (kind !== "Object") this.#refuse(`is of type ${kind}, which cannot be stored; use plain objects and arrays`);
    }
    const map: ValueMap = {};
    for (const key of Object.keys(input)) {
      const field = input[key];
      if (field !== undefined) setField(map, key.toWellFormed(), this.#copyAt(key, field));
    }
    return map;
  }

  #copyAt(key: string | number, input: unknown): Value {
    this.#keys.push(key);
    const copy = this.copy(input);
    this.#keys.pop();
    return copy;
  }

  #refuse(problem: string): never {
    throw new CursorsError("INVALID_VALUE", `${formatPath(this.#what, this.#keys)} ${problem}`);
  }
}
