import { LuaFloat, type LuaInteger, type LuaNumber, type LuaValue } from "./value.ts";

export const MAX_INTEGER = 2n ** 63n - 1n;
export const MIN_INTEGER = -(2n ** 63n);
const MAX_SAFE = BigInt(Number.MAX_SAFE_INTEGER);
const MIN_SAFE = -MAX_SAFE;

export function isNumber(value: LuaValue): value is LuaNumber {
  return typeof value === "number" || typeof value === "bigint" || value instanceof LuaFloat;
}

export function isInteger(value: LuaValue): value is LuaInteger {
  return Number.isSafeInteger(value) || typeof value === "bigint";
}

/** The Lua float with this value. */
export function float(value: number): number | LuaFloat {
  return Number.isSafeInteger(value) ? new LuaFloat(value) : value;
}

/** The Lua integer with this value, wrapped to 64 bits. */
export function integer(value: bigint): LuaInteger {
  const wrapped = BigInt.asIntN(64, value);
  return wrapped >= MIN_SAFE && wrapped <= MAX_SAFE ? Number(wrapped) : wrapped;
}

const word = new BigInt64Array(1);
/** What `splitHalves` last found, at `LOW` and `HIGH`. */
export const halves = new Int32Array(word.buffer);
export const LOW = new Uint8Array(Uint16Array.of(1).buffer)[1];
export const HIGH = 1 - LOW;

/** Gives whether the value is an integer, and if so leaves it in `halves`. */
export function splitHalves(value: LuaValue): boolean {
  if (typeof value === "bigint") {
    word[0] = value;
    return true;
  }
  if (!Number.isSafeInteger(value)) return false;
  halves[LOW] = value as number;
  halves[HIGH] = Math.floor((value as number) / 2 ** 32);
  return true;
}

export function joinHalves(high: number, low: number): LuaInteger {
  const value = high * 2 ** 32 + (low >>> 0);
  if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  halves[LOW] = low;
  halves[HIGH] = high;
  return word[0];
}

export function toDouble(value: LuaNumber): number {
  if (typeof value === "number") return value;
  return typeof value === "bigint" ? Number(value) : value.value;
}

/** The integer exactly equal to a double, if there is one. */
export function doubleToInteger(value: number): LuaInteger | undefined {
  if (Number.isSafeInteger(value)) return value + 0;
  return Number.isInteger(value) && value >= -(2 ** 63) && value < 2 ** 63 ? BigInt(value) : undefined;
}

/** The integer exactly equal to a number, if there is one. */
export function toInteger(value: LuaNumber): LuaInteger | undefined {
  return typeof value === "bigint" ? value : doubleToInteger(toDouble(value));
}

/** A form that JS compares exactly with any other: it compares `bigint` with `number` without rounding. */
export function comparable(value: LuaNumber): number | bigint {
  return typeof value === "object" ? value.value : value;
}
