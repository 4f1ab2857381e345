/** The arithmetic operators, for all operands. */
import { callOperator } from "./call-now.ts";
import { OperationError } from "./errors.ts";
import { describeType, metamethod } from "./metatables.ts";
import { meter } from "./meter.ts";
import { float, integer, isInteger, isNumber, toDouble } from "./numbers.ts";
import type { LuaInteger, LuaValue } from "./value.ts";
import { wholePower } from "./whole-power.ts";

/** A `bigint` costs about this much to compute with. */
const WIDE_FUEL = 70;
const FLOAT_FUEL = 8;

const { isSafeInteger } = Number;

export function add(left: LuaValue, right: LuaValue): LuaValue {
  if (isSafeInteger(left) && isSafeInteger(right)) {
    const sum = (left as number) + (right as number);
    if (isSafeInteger(sum)) return sum;
  }
  if (!isNumber(left) || !isNumber(right)) return byMetamethod("__add", left, right);
  if (isInteger(left) && isInteger(right)) return integer(wide(left) + BigInt(right));
  return floatResult(toDouble(left) + toDouble(right));
}

export function subtract(left: LuaValue, right: LuaValue): LuaValue {
  if (isSafeInteger(left) && isSafeInteger(right)) {
    const difference = (left as number) - (right as number);
    if (isSafeInteger(difference)) return difference;
  }
  if (!isNumber(left) || !isNumber(right)) return byMetamethod("__sub", left, right);
  if (isInteger(left) && isInteger(right)) return integer(wide(left) - BigInt(right));
  return floatResult(toDouble(left) - toDouble(right));
}

export function multiply(left: LuaValue, right: LuaValue): LuaValue {
  if (isSafeInteger(left) && isSafeInteger(right)) {
    const product = (left as number) * (right as number) + 0;
    if (isSafeInteger(product)) return product;
  }
  if (!isNumber(left) || !isNumber(right)) return byMetamethod("__mul", left, right);
  if (isInteger(left) && isInteger(right)) return integer(wide(left) * BigInt(right));
  return floatResult(toDouble(left) * toDouble(right));
}

export function divide(left: LuaValue, right: LuaValue): LuaValue {
  if (!isNumber(left) || !isNumber(right)) return byMetamethod("__div", left, right);
  return floatResult(toDouble(left) / toDouble(right));
}

export function power(left: LuaValue, right: LuaValue): LuaValue {
  if (!isNumber(left) || !isNumber(right)) return byMetamethod("__pow", left, right);
  return floatResult(floatPower(toDouble(left), toDouble(right)));
}

export function floorDivide(left: LuaValue, right: LuaValue): LuaValue {
  if (!isNumber(left) || !isNumber(right)) return byMetamethod("__idiv", left, right);
  if (!isInteger(left) || !isInteger(right)) return floatResult(Math.floor(toDouble(left) / toDouble(right)));
  if (right === 0) throw new OperationError("attempt to divide by zero");
  // Rounding cannot carry the quotient of two safe integers across a whole number.
  if (typeof left === "number" && typeof right === "number") return Math.floor(left / right) + 0;
  const [dividend, divisor] = [wide(left), wide(right)];
  return integer((dividend - wideModulo(dividend, divisor)) / divisor);
}

export function modulo(left: LuaValue, right: LuaValue): LuaValue {
  if (!isNumber(left) || !isNumber(right)) return byMetamethod("__mod", left, right);
  if (!isInteger(left) || !isInteger(right)) return floatResult(floatModulo(toDouble(left), toDouble(right)));
  if (right === 0) throw new OperationError("attempt to perform 'n%0'");
  if (typeof left !== "number" || typeof right !== "number") return integer(wideModulo(wide(left), BigInt(right)));
  meter.fuel -= FLOAT_FUEL;
  return floatModulo(left, right) + 0;
}

export function negate(value: LuaValue): LuaValue {
  if (typeof value === "number") return 0 - value;
  if (typeof value === "bigint") return integer(-wide(value));
  return isNumber(value) ? floatResult(-value.value) : byMetamethod("__unm", value, value);
}

export function floatModulo(left: number, right: number): number {
  if (left > 0 && right > 0 && isSafeInteger(left) && isSafeInteger(right))
    return left - Math.floor(left / right) * right;
  // The time that `%` takes grows with the quotient's exponent.
  meter.fuel -= Math.abs(left) < 2 ** 53 * Math.abs(right) ? 30 : 2000;
  const remainder = left % right;
  return remainder !== 0 && remainder < 0 !== right < 0 ? remainder + right : remainder;
}

/** JS gives NaN for two cases in which C gives 1. */
export function floatPower(base: number, exponent: number): number {
  meter.fuel -= 40;
  if ((exponent | 0) === exponent) return wholePower(base, exponent);
  return base === 1 || (base === -1 && Math.abs(exponent) === Number.POSITIVE_INFINITY) ? 1 : base ** exponent;
}

export function wide(value: LuaInteger): bigint {
  meter.fuel -= WIDE_FUEL;
  return BigInt(value);
}

function wideModulo(left: bigint, right: bigint): bigint {
  const remainder = left % right;
  return remainder !== 0n && remainder < 0n !== right < 0n ? remainder + right : remainder;
}

function floatResult(value: number): LuaValue {
  meter.fuel -= FLOAT_FUEL;
  return float(value);
}

export function byMetamethod(
  event: string,
  left: LuaValue,
  right: LuaValue,
  action = "perform arithmetic on",
): LuaValue {
  const handler = metamethod(left, event) ?? metamethod(right, event);
  if (handler !== undefined) return callOperator(event, handler, left, right);
  const operand = isNumber(left) ? 1 : 0;
  throw new OperationError(`attempt to ${action} a ${describeType(operand === 0 ? left : right)} value`, operand);
}
