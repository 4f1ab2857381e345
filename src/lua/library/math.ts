import { lessThan } from "../runtime/compare.ts";
import { ArgumentError } from "../runtime/errors.ts";
import { spend } from "../runtime/meter.ts";
import { type LibraryModule, natives } from "../runtime/native.ts";
import { textToNumber } from "../runtime/number-text.ts";
import {
  doubleToInteger,
  float,
  integer,
  isInteger,
  isNumber,
  MAX_INTEGER,
  MIN_INTEGER,
  toInteger,
} from "../runtime/numbers.ts";
import type { Code, LuaNumber, LuaValue } from "../runtime/value.ts";
import { checkAny, checkDouble, checkInteger } from "./arguments.ts";
import { random, randomseed } from "./math-random.ts";

const BIG_INTEGER_FUEL = 60;
const TRANSCENDENTAL_FUEL = 20;

function abs(value: LuaValue): LuaNumber {
  if (typeof value === "number") return Math.abs(value);
  return typeof value === "bigint" ? integer(value < 0n ? -value : value) : float(Math.abs(checkDouble(value, 1)));
}

function floor(value: LuaValue): LuaNumber {
  return typeof value === "bigint" ? value : integerIfItFits(Math.floor(checkDouble(value, 1)));
}

function ceil(value: LuaValue): LuaNumber {
  return typeof value === "bigint" ? value : integerIfItFits(Math.ceil(checkDouble(value, 1)));
}

function integerIfItFits(whole: number): LuaNumber {
  if (!Number.isSafeInteger(whole)) spend(BIG_INTEGER_FUEL);
  return doubleToInteger(whole) ?? whole;
}

function fmod(dividend: LuaValue, divisor: LuaValue): LuaNumber {
  if (!isInteger(dividend) || !isInteger(divisor)) return float(checkDouble(dividend, 1) % checkDouble(divisor, 2));
  if (divisor === 0) throw new ArgumentError(2, "zero");
  if (typeof dividend === "number" && typeof divisor === "number") return (dividend % divisor) + 0;
  spend(BIG_INTEGER_FUEL);
  return integer(BigInt(dividend) % BigInt(divisor));
}

function modf(value: LuaValue): LuaValue[] {
  if (isInteger(value)) return [value, float(0)];
  const double = checkDouble(value, 1);
  const whole = Math.trunc(double);
  return [integerIfItFits(whole), float(double === whole ? 0 : double - whole)];
}

function sqrt(value: LuaValue): LuaNumber {
  return float(Math.sqrt(checkDouble(value, 1)));
}

function transcendental(compute: (value: number) => number): Code {
  return (value) => {
    spend(TRANSCENDENTAL_FUEL);
    return float(compute(checkDouble(value, 1)));
  };
}

function log(value: LuaValue, givenBase: LuaValue): LuaNumber {
  const double = checkDouble(value, 1);
  spend(TRANSCENDENTAL_FUEL);
  if (givenBase === undefined) return float(Math.log(double));
  const base = checkDouble(givenBase, 2);
  if (base === 2) return float(Math.log2(double));
  return float(base === 10 ? Math.log10(double) : Math.log(double) / Math.log(base));
}

function atan(y: LuaValue, x: LuaValue): LuaNumber {
  spend(TRANSCENDENTAL_FUEL);
  return float(Math.atan2(checkDouble(y, 1), x === undefined ? 1 : checkDouble(x, 2)));
}

function isLess(left: LuaValue, right: LuaValue): boolean {
  return typeof left === "number" && typeof right === "number" ? left < right : lessThan(left, right);
}

function min(...values: LuaValue[]): LuaValue {
  if (values.length === 2) return isLess(values[1], values[0]) ? values[1] : values[0];
  return values.slice(1).reduce((least, value) => (isLess(value, least) ? value : least), checkAny(values, 1));
}

function max(...values: LuaValue[]): LuaValue {
  if (values.length === 2) return isLess(values[0], values[1]) ? values[1] : values[0];
  return values.slice(1).reduce((most, value) => (isLess(most, value) ? value : most), checkAny(values, 1));
}

function tointeger(...args: LuaValue[]): LuaValue {
  const value = checkAny(args, 1);
  const number = typeof value === "string" ? textToNumber(value) : value;
  return isNumber(number) ? toInteger(number) : undefined;
}

function type(...args: LuaValue[]): LuaValue {
  const value = checkAny(args, 1);
  if (isInteger(value)) return "integer";
  return isNumber(value) ? "float" : undefined;
}

function ult(left: LuaValue, right: LuaValue): boolean {
  const first = checkInteger(left, 1);
  const second = checkInteger(right, 2);
  return first < 0 === second < 0 ? first < second : second < 0;
}

export const mathModule: LibraryModule = {
  name: "math",
  fields: {
    ...natives("math", { abs, atan, ceil, floor, fmod, log, max, min, modf, sqrt, tointeger, type, ult }),
    ...natives("math", {
      acos: transcendental(Math.acos),
      asin: transcendental(Math.asin),
      cos: transcendental(Math.cos),
      exp: transcendental(Math.exp),
      sin: transcendental(Math.sin),
      tan: transcendental(Math.tan),
      deg: (radians) => float(checkDouble(radians, 1) * (180 / Math.PI)),
      rad: (degrees) => float(checkDouble(degrees, 1) * (Math.PI / 180)),
      random,
      randomseed,
    }),
    huge: Number.POSITIVE_INFINITY,
    maxinteger: MAX_INTEGER,
    mininteger: MIN_INTEGER,
    pi: Math.PI,
  },
};
