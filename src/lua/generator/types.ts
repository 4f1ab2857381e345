/** How generated code holds values. Only the ordinary form, which `runtime/value.ts` describes, leaves a function. */
import { Kind } from "../interpreter/profile.ts";

/**
 * - `int`: an integer from `min` to `max`, which are safe.
 * - `wide`: any integer, as its low half and, in `extra`, its high half. Both are signed.
 * - `float`: a bare double, even when it is whole.
 * - `number`: a bare double, and in `extra` whether it is a float.
 */
export interface Type {
  readonly tag: "int" | "wide" | "float" | "number" | "nil" | "boolean" | "string" | "table" | "any";
  readonly min: number;
  readonly max: number;
}

/** Code for a value. Each part is a name or a literal, so it may be repeated or dropped. */
export interface Value extends Type {
  readonly code: string;
  readonly extra?: string;
  /** Its ordinary form, if that is at hand. */
  readonly ordinary?: string;
}

export const MAX_SAFE = Number.MAX_SAFE_INTEGER;

function plain(tag: Type["tag"]): Type {
  return { tag, min: -MAX_SAFE, max: MAX_SAFE };
}

export function int(min: number, max: number): Type {
  return { tag: "int", min, max };
}

export const INT32 = int(-(2 ** 31), 2 ** 31 - 1);
export const UINT32 = int(0, 2 ** 32 - 1);
export const SAFE = plain("int");
export const WIDE = plain("wide");
export const FLOAT = plain("float");
export const NUMBER = plain("number");
export const NIL = plain("nil");
export const BOOLEAN = plain("boolean");
export const STRING = plain("string");
export const TABLE = plain("table");
export const ANY = plain("any");
export const LENGTH = int(0, INT32.max);

export const SAFE_KINDS = Kind.SMALL | Kind.NEGATIVE | Kind.UNSIGNED | Kind.SAFE;
export const FLOAT_KINDS = Kind.BARE_FLOAT | Kind.BOXED_FLOAT;

/** From the narrowest up, each with the kinds that it holds. */
const TYPES: readonly (readonly [number, Type])[] = [
  [Kind.SMALL | Kind.NEGATIVE, INT32],
  [Kind.SMALL | Kind.UNSIGNED, UINT32],
  [SAFE_KINDS, SAFE],
  [SAFE_KINDS | Kind.BIG, WIDE],
  [FLOAT_KINDS, FLOAT],
  [SAFE_KINDS | FLOAT_KINDS, NUMBER],
  [Kind.NIL, NIL],
  [Kind.BOOLEAN, BOOLEAN],
  [Kind.STRING, STRING],
  [Kind.TABLE, TABLE],
];

export function typeOfKinds(kinds: number): Type {
  return (kinds !== 0 && TYPES.find(([held]) => (kinds & ~held) === 0)?.[1]) || ANY;
}

export function typed({ tag, min, max }: Type, code: string, extra?: string): Value {
  return { tag, min, max, code, extra };
}

export function intLiteral(value: number): Value {
  return typed(int(value, value), value < 0 ? `(${value})` : `${value}`);
}

export function isWithin(value: Type, range: Type): boolean {
  return value.tag === "int" && value.min >= range.min && value.max <= range.max;
}

export function hasTwoParts({ tag }: Type): boolean {
  return tag === "wide" || tag === "number";
}

export function isInteger({ tag }: Type): boolean {
  return tag === "int" || tag === "wide";
}

/** Whether `code` is the value as a double, exactly. */
export function isDouble({ tag }: Type): boolean {
  return tag === "int" || tag === "float" || tag === "number";
}

export function isNumeric(type: Type): boolean {
  return isDouble(type) || type.tag === "wide";
}
