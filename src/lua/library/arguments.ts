/** Checks of a library function's arguments. Each takes the value and its position, from 1. */
import { ArgumentError } from "../runtime/errors.ts";
import { describeType } from "../runtime/metatables.ts";
import { textToNumber } from "../runtime/number-text.ts";
import { isNumber, toDouble, toInteger } from "../runtime/numbers.ts";
import { LuaTable } from "../runtime/table.ts";
import { plainText } from "../runtime/to-text.ts";
import { LuaFunction, type LuaInteger, type LuaNumber, type LuaValue } from "../runtime/value.ts";

export function wrongType(value: LuaValue, position: number, expected: string): ArgumentError {
  return new ArgumentError(position, expected, describeType(value));
}

/** Accepts nil, but not a missing argument. */
export function checkAny(args: readonly LuaValue[], position: number): LuaValue {
  if (position > args.length) throw new ArgumentError(position, "value expected");
  return args[position - 1];
}

export function checkNumber(value: LuaValue, position: number): LuaNumber {
  const number = typeof value === "string" ? textToNumber(value) : value;
  if (!isNumber(number)) throw wrongType(value, position, "number");
  return number;
}

export function checkDouble(value: LuaValue, position: number): number {
  return typeof value === "number" ? value : toDouble(checkNumber(value, position));
}

export function checkInteger(value: LuaValue, position: number): LuaInteger {
  if (Number.isSafeInteger(value)) return value as number;
  const integer = toInteger(checkNumber(value, position));
  if (integer === undefined) throw new ArgumentError(position, "number has no integer representation");
  return integer;
}

/** An integer that stands for a position or a count, where rounding one beyond 2^53 changes nothing. */
export function checkIndex(value: LuaValue, position: number): number {
  return typeof value === "number" && (value | 0) === value ? value : Number(checkInteger(value, position));
}

export function checkString(value: LuaValue, position: number): string {
  if (typeof value === "string") return value;
  const text = plainText(value);
  if (text === undefined) throw wrongType(value, position, "string");
  return text;
}

export function checkTable(value: LuaValue, position: number): LuaTable {
  if (value instanceof LuaTable) return value;
  throw wrongType(value, position, "table");
}

export function checkFunction(value: LuaValue, position: number): LuaFunction {
  if (value instanceof LuaFunction) return value;
  throw wrongType(value, position, "function");
}

export function optionalInteger(value: LuaValue, position: number, fallback: LuaInteger): LuaInteger {
  return value === undefined ? fallback : checkInteger(value, position);
}

export function optionalIndex(value: LuaValue, position: number, fallback: number): number {
  return value === undefined ? fallback : checkIndex(value, position);
}

export function optionalString(value: LuaValue, position: number, fallback: string): string {
  return value === undefined ? fallback : checkString(value, position);
}

export function optionalTable(value: LuaValue, position: number): LuaTable | undefined {
  return value === undefined ? undefined : checkTable(value, position);
}
