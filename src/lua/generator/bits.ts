/** Bitwise operators and 64-bit arithmetic, on halves. V8 drops the work on a high half that nothing uses. */
import type { Operator } from "../compiler/ir.ts";
import type { Context } from "./context.ts";
import { HALF, halvesOf, narrow } from "./convert.ts";
import { INT32, int, isWithin, typed, UINT32, type Value, WIDE } from "./types.ts";

/** Up to this, a remainder times 2^16 is exact. */
const MAX_WIDE_MODULUS = 2 ** 36;

/** The operands are integers. */
export function bitwise(context: Context, operator: Operator, left: Value, right: Value): Value | undefined {
  if (operator === "<<" || operator === ">>") return shift(context, operator, left, right);
  const symbol = operator === "~" ? "^" : operator;
  const masks = [left, right].filter((value) => isWithin(value, UINT32)).map(({ max }) => max);
  const low = `${left.code}${symbol}${right.code}`;
  if (operator === "&" && masks.length > 0) return unsigned(context, low, Math.min(...masks));
  if (masks.length === 2) return unsigned(context, low, Math.max(...masks) > INT32.max ? UINT32.max : INT32.max);
  if (isWithin(left, INT32) && isWithin(right, INT32)) return context.compute(INT32, low);
  return wide(context, low, `${halvesOf(context, left).extra}${symbol}${halvesOf(context, right).extra}`);
}

export function lowBits(context: Context, low: string, mask: number): Value {
  return unsigned(context, `${low}&${mask}`, mask);
}

/** A sum, difference or product, wrapped. */
export function wideArithmetic(context: Context, operator: Operator, left: Value, right: Value): Value {
  const lows = `(${left.code}>>>0)${operator}(${right.code}>>>0)`;
  const isProduct = operator === "*";
  const low = context.keep(isProduct ? `imul(${left.code},${right.code})` : `(${lows})|0`);
  const highs = isProduct
    ? `imul(${left.code},${right.extra})+imul(${left.extra},${right.code})`
    : `${left.extra}${operator}${right.extra}`;
  // A product of the low halves is rounded, but by far less than the 2^32 in which its carry counts.
  const carry = `(${lows}-(${low}>>>0))/${HALF}${isProduct ? "+0.5" : ""}|0`;
  return typed(WIDE, low, context.keep(`${highs}+(${carry})|0`));
}

/** Long division, 16 bits at a time. */
export function wideModulo(context: Context, left: Value, right: Value): Value | undefined {
  if (right.min > MAX_WIDE_MODULUS) return undefined;
  const { code, max } = narrow(context, right, int(1, MAX_WIDE_MODULUS));
  const reduce = (dividend: string): string => {
    const kept = context.keep(dividend);
    return context.keep(`${kept}-floor(${kept}/${code})*${code}`);
  };
  const upper = reduce(`${reduce(`${left.extra}`)}*65536+(${left.code}>>>16)`);
  return typed(int(0, max - 1), reduce(`${upper}*65536+(${left.code}&65535)`));
}

function shift(context: Context, operator: "<<" | ">>", value: Value, given: Value): Value | undefined {
  if (given.tag === "wide" || given.min > 63 || given.max < 0) return undefined;
  const count = narrow(context, given, int(0, 63));
  const n = count.code;
  if (operator === ">>" && isWithin(value, UINT32)) {
    const kept = count.max < 32 ? "" : `&${n}-32>>31`;
    return unsigned(context, `${value.code}>>>${n}${kept}`, Math.floor(value.max / 2 ** count.min));
  }
  const { code: low, extra: high } = halvesOf(context, value);
  // JS shifts by the count's low five bits. `leading` is the half whose bits cross into the other.
  const [leading, trailing, forward, back] = operator === "<<" ? [low, high, "<<", ">>>"] : [high, low, ">>>", "<<"];
  const moved = context.keep(`${leading}${forward}${n}|0`);
  const joined = `${trailing}${forward}${n}|${leading}${back}1${back}~${n}`;
  let halves = count.max < 32 ? [moved, joined] : ["0", moved];
  if (count.min < 32 && count.max >= 32) {
    const isShort = context.keep(`${n}-32>>31`);
    halves = [`${moved}&${isShort}`, `(${joined})&${isShort}|${moved}&~${isShort}`];
  }
  if (operator === "<<") return wide(context, halves[0], halves[1]);
  return count.min >= 32 ? unsigned(context, moved, 2 ** (64 - count.min) - 1) : wide(context, halves[1], halves[0]);
}

function unsigned(context: Context, bits: string, max: number): Value {
  return context.compute(int(0, max), max > INT32.max ? `(${bits})>>>0` : bits);
}

function wide(context: Context, low: string, high: string): Value {
  return typed(WIDE, context.keep(low), context.keep(high));
}
