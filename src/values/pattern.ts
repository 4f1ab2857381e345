// Variables are instances of a class, never plain data, so a value that a user sent cannot pose as one.

import { CursorsError } from "./errors.ts";
import { parseJson, printJson } from "./json.ts";
import { canonical, formatPath, isValueMap, setField, type Value, type ValueMap } from "./value.ts";

/** A place in a pattern that matches any value. With a `name`, it captures the value. */
export class PatternVariable {
  readonly name: string | undefined;

  constructor(name: string | undefined) {
    this.name = name;
  }

  /** Makes `canonical` refuse one that has strayed into a tuple. */
  get [Symbol.toStringTag](): string {
    return "PatternVariable";
  }
}

export type Scalar = Exclude<Value, Value[] | ValueMap>;
export type PatternMap = { [key: string]: Pattern };
export type Pattern = PatternVariable | Scalar | Pattern[] | PatternMap;

/** How deep tuples and patterns may nest: well within what SQLite's JSON functions read. */
export const MAX_TUPLE_DEPTH = 200;
const MAX_PATTERN_PARTS = 10_000;

/** In Lua, captures share one table with these. */
const MATCH_FIELDS = ["tuple", "attributes", "publisher", "grant", "lease_until"];

export const any: PatternVariable = new PatternVariable(undefined);

export function capture(name: string): PatternVariable {
  if (typeof name !== "string" || name === "" || name.startsWith("?") || !name.isWellFormed()) {
    throw invalidPattern('the name of a capture must be text that is not empty and does not begin with "?"');
  }
  if (MATCH_FIELDS.includes(name)) {
    throw invalidPattern(`a capture cannot be named "${name}": every match has ${MATCH_FIELDS.join(", ")}`);
  }
  return new PatternVariable(name);
}

export function isScalar(part: Pattern): part is Scalar {
  return typeof part !== "object" || part === null || part instanceof Uint8Array;
}

/** Checks a pattern and copies it into canonical form. Paths in errors count lists from `firstIndex`. */
export function readPattern(input: unknown, firstIndex = 0): Pattern {
  const keys: (string | number)[] = [];
  let parts = 0;

  function refuse(problem: string): never {
    throw invalidPattern(`${formatPath("pattern", keys)} ${problem}`);
  }

  function readAt(key: string | number, part: unknown): Pattern {
    keys.push(key);
    const pattern = read(part);
    keys.pop();
    return pattern;
  }

  function read(part: unknown): Pattern {
    if (++parts > MAX_PATTERN_PARTS) throw invalidPattern(`a pattern may have ${MAX_PATTERN_PARTS} parts at most`);
    if (keys.length > MAX_TUPLE_DEPTH) refuse(`is nested more than ${MAX_TUPLE_DEPTH} deep`);
    if (part === undefined) refuse("is missing; write `any` to match any value");
    if (part instanceof PatternVariable) return part;
    if (Array.isArray(part)) return Array.from(part, (item, index) => readAt(index + firstIndex, item));
    if (!isRecord(part)) {
      const value = canonical(part, formatPath("pattern", keys));
      return isScalar(value) ? value : read(value);
    }
    const names = Object.keys(part).sort();
    if (names.length === 0)
      refuse('is an empty map, which would match every map; use cursors.any, any or "?" to match any value');
    const map: PatternMap = {};
    for (const name of names) setField(map, name.toWellFormed(), readAt(name, part[name]));
    return map;
  }

  const pattern = read(input);
  if (isScalar(pattern) || (Array.isArray(pattern) && pattern.length === 0)) {
    refuse("must be a list or a map that is not empty");
  }
  return pattern;
}

function isRecord(part: unknown): part is Record<string, unknown> {
  if (Object.prototype.toString.call(part) !== "[object Object]") return false;
  return typeof (part as { toJSON?: unknown }).toJSON !== "function";
}

/** Gives each variable and scalar of a pattern a replacement, and keeps the lists and maps around them. */
export function mapLeaves<Leaf extends Pattern>(
  pattern: Pattern,
  replace: (leaf: PatternVariable | Scalar) => Leaf,
): Leaf | Leaf[] | Record<string, Leaf> {
  if (pattern instanceof PatternVariable || isScalar(pattern)) return replace(pattern);
  if (Array.isArray(pattern)) return pattern.map((item) => mapLeaves(item, replace) as Leaf);
  const map: Record<string, Leaf> = {};
  for (const key of Object.keys(pattern)) setField(map, key, mapLeaves(pattern[key], replace) as Leaf);
  return map;
}

/** In JSON, `"?name"` captures, `"?"` is any value, and text that itself begins with `?` has it doubled. */
export function printPattern(pattern: Pattern): string {
  return printJson(
    mapLeaves<Value>(pattern, (leaf) => {
      if (leaf instanceof PatternVariable) return spellVariable(leaf);
      return typeof leaf === "string" && leaf.startsWith("?") ? `?${leaf}` : leaf;
    }),
  );
}

export function spellVariable({ name = "" }: PatternVariable): string {
  return `?${name}`;
}

export function parsePattern(text: string, what = "the pattern"): Pattern {
  return readPattern(mapLeaves(parseJson(text, what), unspell));
}

function unspell(leaf: Pattern): Pattern {
  if (typeof leaf !== "string" || !leaf.startsWith("?")) return leaf;
  if (leaf.startsWith("??")) return leaf.slice(1);
  return leaf === "?" ? any : capture(leaf.slice(1));
}

/** What a printed pattern captures, by name, from a tuple that it is known to match. */
export function captureFrom(printed: string): (tuple: Value) => ValueMap {
  const pattern = mapLeaves(JSON.parse(printed), unspell);
  return (tuple) => {
    const captures: ValueMap = {};
    gather(pattern, tuple, captures);
    return captures;
  };
}

function gather(pattern: Pattern, value: Value, captures: ValueMap): void {
  if (pattern instanceof PatternVariable) {
    if (pattern.name !== undefined) setField(captures, pattern.name, value);
  } else if (!isScalar(pattern) && (Array.isArray(value) || isValueMap(value))) {
    for (const key of Object.keys(pattern)) gather((pattern as PatternMap)[key], (value as ValueMap)[key], captures);
  }
}

function invalidPattern(message: string): CursorsError {
  return new CursorsError("INVALID_PATTERN", message);
}
