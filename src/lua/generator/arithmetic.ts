/** Arithmetic on numbers of known types. Each function gives nothing where only the runtime's would do. */
import type { Operator } from "../compiler/ir.ts";
import { Kind } from "../interpreter/profile.ts";
import { lowBits, wideArithmetic, wideModulo } from "./bits.ts";
import type { Context } from "./context.ts";
import { convert, doubleOfHalves, halvesOf, narrow } from "./convert.ts";
import {
  FLOAT,
  INT32,
  int,
  intLiteral,
  isInteger,
  isWithin,
  MAX_SAFE,
  NUMBER,
  SAFE,
  type Type,
  typed,
  typeOfKinds,
  type Value,
} from "./types.ts";

/** With the kinds that it has been seen to have. */
export interface Operand extends Value {
  readonly kinds: number;
}

/** Within this, a quotient times its divisor is exact. */
const HALF_SAFE = 2 ** 52;

/** `kinds` are those of the results so far. */
export function arithmetic(
  context: Context,
  operator: Operator,
  left: Operand,
  right: Operand,
  kinds: number,
): Value | undefined {
  if (operator === "/" || operator === "^" || left.tag === "float" || right.tag === "float") {
    const [a, b] = [left, right].map((value) => (value.tag === "wide" ? `(${doubleOfHalves(value)})` : value.code));
    return context.compute(FLOAT, floatOperation(operator, a, b, isWithin(right, int(2, 2))));
  }
  const isDivision = operator === "//" || operator === "%";
  if (!isInteger(left) || !isInteger(right)) {
    return isDivision || left.tag === "wide" || right.tag === "wide"
      ? undefined
      : mixed(context, operator, left, right);
  }
  if (isDivision) return division(context, operator, left, right);
  if (left.tag === "wide" || right.tag === "wide" || (kinds & Kind.BIG) !== 0) {
    return wideArithmetic(context, operator, halvesOf(context, left), halvesOf(context, right));
  }
  const range = rangeOf(operator, left, right);
  // Adding zero turns the -0 of `0 * -1` into the integer 0.
  const mayBeMinusZero = operator === "*" && (left.min < 0 || right.min < 0);
  return exact(
    context,
    context.compute(range, `${left.code}${operator}${right.code}${mayBeMinusZero ? "+0" : ""}`),
    kinds,
  );
}

export function negation(context: Context, operand: Operand, kinds: number): Value | undefined {
  if (operand.tag === "float") return context.compute(FLOAT, `-${operand.code}`);
  if (operand.tag !== "number")
    return arithmetic(context, "-", { ...intLiteral(0), kinds: Kind.SMALL }, operand, kinds);
  return typed(NUMBER, context.keep(`${operand.extra}?-${operand.code}:0-${operand.code}`), operand.extra);
}

/** Guards a whole double that may have been rounded. */
export function exact(context: Context, value: Value, kinds: number): Value {
  if (isWithin(value, SAFE)) return value;
  const seen = typeOfKinds(kinds);
  return narrow(context, value, seen.tag === "int" ? seen : SAFE);
}

/** Guards that an integer is not negative, if it never has been: much is simpler then. */
export function withSign(context: Context, operand: Operand): Value {
  const mayBeNegative = (operand.kinds & ~(Kind.SMALL | Kind.UNSIGNED)) !== 0;
  return operand.tag !== "int" || mayBeNegative ? operand : narrow(context, operand, int(0, MAX_SAFE));
}

function rangeOf(operator: Operator, left: Type, right: Type): Type {
  if (operator === "+") return int(left.min + right.min, left.max + right.max);
  if (operator === "-") return int(left.min - right.max, left.max - right.min);
  const products = [left.min * right.min, left.min * right.max, left.max * right.min, left.max * right.max];
  return int(Math.min(...products), Math.max(...products));
}

function floatOperation(operator: Operator, left: string, right: string, isRightTwo: boolean): string {
  if (operator === "//") return `floor(${left}/${right})`;
  if (operator === "%") return `+floatModulo(${left},${right})`;
  if (operator !== "^") return `${left}${operator}${right}`;
  return isRightTwo ? `${left}*${left}` : `+floatPower(${left},${right})`;
}

/** A sum, difference or product that is a float if either operand turns out to be. */
function mixed(context: Context, operator: Operator, left: Value, right: Value): Value {
  const flags = [left, right].flatMap(({ extra }) => (extra === undefined ? [] : [extra]));
  const isFloat = flags.length === 1 ? flags[0] : context.keep(flags.join("||"));
  const double = context.keep(`${left.code}${operator}${right.code}`);
  // Nothing here depends on the flag for whether it runs, or V8 would find it new long after the loop began.
  context.exitIf(`!(abs(${double})<=${MAX_SAFE})&&!${isFloat}`);
  if (operator === "*") context.emit(`${double}+=${isFloat}?-0:0;`);
  return typed(NUMBER, double, isFloat);
}

function division(context: Context, operator: Operator, left: Operand, right: Operand): Value | undefined {
  if (right.tag === "wide" || right.max < 1 || (right.kinds & Kind.NEGATIVE) !== 0) return undefined;
  const shift = right.min === right.max ? Math.log2(right.min) : Number.NaN;
  const isPowerOfTwo = shift <= 32 && 2 ** Math.round(shift) === right.min;
  if (isPowerOfTwo && operator === "%") return lowBits(context, left.code, right.min - 1);
  if (isPowerOfTwo && shift < 32 && isWithin(left, INT32))
    return context.compute(left.min < 0 ? INT32 : int(0, left.max), `${left.code}>>${shift}`);
  if (left.tag === "wide" && (left.kinds & Kind.BIG) !== 0)
    return operator === "%" ? wideModulo(context, left, right) : undefined;

  const divisor = narrow(context, right, int(1, HALF_SAFE));
  const signed = withSign(context, { ...convert(context, left, SAFE), kinds: left.kinds });
  const dividend = narrow(context, signed, int(-HALF_SAFE, MAX_SAFE));
  const [a, b] = [dividend.code, divisor.code];
  const range = operator === "%" ? int(0, divisor.max - 1) : int(Math.min(dividend.min, 0), Math.max(dividend.max, 0));
  // V8's `%` is quick only on what it knows to be 32-bit integers.
  if (isWithin(dividend, INT32) && isWithin(divisor, INT32) && (operator === "%" || dividend.min >= 0)) {
    const truncated = context.compute(range, `(${a}|0)${operator === "%" ? "%" : "/"}(${b}|0)|0`);
    return dividend.min >= 0 ? truncated : context.compute(range, `${truncated.code}+(${b}&${truncated.code}>>31)|0`);
  }
  const cast = isWithin(range, INT32) ? "|0" : "";
  return context.compute(range, operator === "%" ? `${a}-floor(${a}/${b})*${b}${cast}` : `floor(${a}/${b})${cast}`);
}
