/** The bitwise operators, for all operands. Safe integers are worked in two halves, which is quicker than `bigint`. */
import { byMetamethod, wide } from "./arithmetic.ts";
import { OperationError } from "./errors.ts";
import { meter } from "./meter.ts";
import { integer, isNumber, joinHalves, toInteger } from "./numbers.ts";
import type { LuaInteger, LuaNumber, LuaValue } from "./value.ts";

const HALF = 2 ** 32;
const ACTION = "perform bitwise operation on";
const POWERS_OF_TWO = Float64Array.from({ length: 64 }, (_, exponent) => 2 ** exponent);

export function bitAnd(left: LuaValue, right: LuaValue): LuaValue {
  if (!isNumber(left) || !isNumber(right)) return byMetamethod("__band", left, right, ACTION);
  const a = exact(left, 0);
  const b = exact(right, 1);
  if (typeof a !== "number" || typeof b !== "number") return integer(wide(a) & BigInt(b));
  return joinHalves(high(a) & high(b), a & b);
}

export function bitOr(left: LuaValue, right: LuaValue): LuaValue {
  if (!isNumber(left) || !isNumber(right)) return byMetamethod("__bor", left, right, ACTION);
  const a = exact(left, 0);
  const b = exact(right, 1);
  if (typeof a !== "number" || typeof b !== "number") return integer(wide(a) | BigInt(b));
  return joinHalves(high(a) | high(b), a | b);
}

export function bitXor(left: LuaValue, right: LuaValue): LuaValue {
  if (!isNumber(left) || !isNumber(right)) return byMetamethod("__bxor", left, right, ACTION);
  const a = exact(left, 0);
  const b = exact(right, 1);
  if (typeof a !== "number" || typeof b !== "number") return integer(wide(a) ^ BigInt(b));
  return joinHalves(high(a) ^ high(b), a ^ b);
}

export function bitNot(value: LuaValue): LuaValue {
  if (!isNumber(value)) return byMetamethod("__bnot", value, value, ACTION);
  const a = exact(value, 0);
  return typeof a === "number" ? joinHalves(~high(a), ~a) : integer(~wide(a));
}

export function shiftLeft(left: LuaValue, right: LuaValue): LuaValue {
  if (!isNumber(left) || !isNumber(right)) return byMetamethod("__shl", left, right, ACTION);
  return shift(exact(left, 0), Number(exact(right, 1)));
}

export function shiftRight(left: LuaValue, right: LuaValue): LuaValue {
  if (!isNumber(left) || !isNumber(right)) return byMetamethod("__shr", left, right, ACTION);
  return shift(exact(left, 0), 0 - Number(exact(right, 1)));
}

/** A logical shift to the left, or to the right for a negative count. */
function shift(value: LuaInteger, count: number): LuaInteger {
  if (count <= -64 || count >= 64) return 0;
  if (typeof value === "number") {
    if (count < 0 && value >= 0) return Math.floor(value / POWERS_OF_TWO[-count]);
    const shifted = count >= 0 ? value * POWERS_OF_TWO[count] : Number.NaN;
    if (Number.isSafeInteger(shifted)) return shifted;
  }
  return integer(count >= 0 ? wide(value) << BigInt(count) : BigInt.asUintN(64, wide(value)) >> BigInt(-count));
}

function exact(value: LuaNumber, operand: number): LuaInteger {
  meter.fuel -= 2;
  const whole = toInteger(value);
  if (whole === undefined) throw new OperationError("number", operand, " has no integer representation");
  return whole;
}

function high(value: number): number {
  return Math.floor(value / HALF);
}
