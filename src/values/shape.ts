// A pattern is a shape and the constants that fill it. A tuple matches exactly when it fits the shape and has the
// same constants there, so one index probe for each shape finds every pattern that a tuple matches.

import { printJson } from "./json.ts";
import { isScalar, mapLeaves, type Pattern, PatternVariable, type Scalar } from "./pattern.ts";
import { getField, isValueMap, type Value } from "./value.ts";

/** A pattern with a number for each leaf. Places that share a number above `CONSTANT` must hold equal values. */
export type Shape = number | Shape[] | { [key: string]: Shape };

const ANYTHING = 0;
export const CONSTANT = 1;

const strictDecoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export function splitPattern(pattern: Pattern): { shape: Shape; constants: string } {
  const seen = new Set<string>();
  const repeated = new Map<string | undefined, number>();
  const sample = mapLeaves<Value>(pattern, (leaf) => {
    if (!(leaf instanceof PatternVariable)) return leaf;
    const { name } = leaf;
    if (name === undefined || repeated.has(name)) return null;
    if (seen.has(name)) repeated.set(name, CONSTANT + 1 + repeated.size);
    seen.add(name);
    return null;
  });
  const shape = mapLeaves<number>(pattern, (leaf) =>
    leaf instanceof PatternVariable ? (repeated.get(leaf.name) ?? ANYTHING) : CONSTANT,
  );
  return { shape, constants: constantsOf(shape, sample) as string };
}

/** What a tuple has at a shape's constant places, as text. Nothing if it does not fit the shape. */
export function constantsOf(shape: Shape, tuple: Value): string | undefined {
  const found: Found = { constants: "", repeated: undefined };
  return fits(shape, tuple, found) ? found.constants : undefined;
}

interface Found {
  constants: string;
  repeated: string[] | undefined;
}

function fits(shape: Shape, value: Value | undefined, found: Found): boolean {
  if (value === undefined) return false;
  if (shape === ANYTHING) return true;
  if (shape === CONSTANT) {
    if (!isScalar(value)) return false;
    found.constants += `${spell(value)},`;
    return true;
  }
  if (typeof shape === "number") {
    const spelled = spell(value);
    found.repeated ??= [];
    found.repeated[shape] ??= spelled;
    return found.repeated[shape] === spelled;
  }
  if (Array.isArray(shape)) {
    if (!Array.isArray(value) || value.length !== shape.length) return false;
    return shape.every((part, index) => fits(part, value[index], found));
  }
  return isValueMap(value) && Object.keys(shape).every((key) => fits(shape[key], getField(value, key), found));
}

/** The same text for equal values, and only for them. */
function spell(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(spell)}]`;
  if (!isValueMap(value)) return printJson(asLuaSeesIt(value));
  const keys = Object.keys(value).sort();
  return `(${keys.map((key) => JSON.stringify(key) + spell(value[key]))})`;
}

/** Lua has one kind of string, so bytes that spell text must equal that text. */
export function asLuaSeesIt(scalar: Scalar): Scalar {
  if (!(scalar instanceof Uint8Array)) return scalar;
  try {
    return strictDecoder.decode(scalar);
  } catch {
    return scalar;
  }
}
