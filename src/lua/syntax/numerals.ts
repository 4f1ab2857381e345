export type Numeral = { kind: "integer"; value: number | bigint } | { kind: "float"; value: number };

// No part of these can match what its neighbour does, so they fail in linear time.
const DECIMAL = /^[+-]?(?:\d+(\.\d*)?|(\.\d+))([eE][+-]?\d+)?$/;
const HEXADECIMAL = /^[+-]?0[xX](?=\.?[\da-fA-F])([\da-fA-F]*)(?:\.([\da-fA-F]*))?(?:[pP]([+-]?\d+))?$/;

const SAFE_DECIMAL_DIGITS = 15;
const INTEGER_BOUND = 2 ** 63;
const SIGNIFICAND_BITS = 53;
const LOWEST_BIT_EXPONENT = -1074;
const KEPT_HEX_DIGITS = 16;

/** Reads a whole numeral, with an optional sign and no spaces. An integer is a `bigint` only when it is not safe. */
export function parseNumeral(text: string): Numeral | undefined {
  const decimal = DECIMAL.exec(text);
  if (decimal === null) return parseHexadecimal(text);
  const value = Number(text);
  const isFloat = decimal[1] !== undefined || decimal[2] !== undefined || decimal[3] !== undefined;
  if (isFloat || Math.abs(value) > INTEGER_BOUND) return { kind: "float", value };
  // Adding zero turns "-0" into the integer 0.
  if (text.length <= SAFE_DECIMAL_DIGITS) return { kind: "integer", value: value + 0 };
  const exact = BigInt(text);
  return BigInt.asIntN(64, exact) === exact ? wrappedInteger(exact) : { kind: "float", value };
}

function parseHexadecimal(text: string): Numeral | undefined {
  const parts = HEXADECIMAL.exec(text);
  if (parts === null) return undefined;
  const [, whole, fraction, exponent] = parts;
  const isNegative = text[0] === "-";
  if (fraction === undefined && exponent === undefined) {
    const magnitude = BigInt(`0x${whole.slice(-KEPT_HEX_DIGITS)}`);
    return wrappedInteger(isNegative ? -magnitude : magnitude);
  }
  const magnitude = nearestFloat(whole + (fraction ?? ""), Number(exponent ?? 0) - 4 * (fraction?.length ?? 0));
  return { kind: "float", value: isNegative ? -magnitude : magnitude };
}

function wrappedInteger(exact: bigint): Numeral {
  const wrapped = BigInt.asIntN(64, exact);
  const value = Number(wrapped);
  return { kind: "integer", value: Number.isSafeInteger(value) ? value : wrapped };
}

/** `hexDigits` times two to the `exponent`, rounded once, ties to even. */
function nearestFloat(hexDigits: string, exponent: number): number {
  const digits = hexDigits.replace(/^0+/, "");
  if (digits === "") return 0;
  // One extra digit stands for all that are dropped: rounding asks only whether they were zero.
  const dropped = digits.slice(KEPT_HEX_DIGITS);
  const significand = BigInt(`0x${digits.slice(0, KEPT_HEX_DIGITS)}${/[^0]/.test(dropped) ? 1 : 0}`);
  const scale = exponent + 4 * (dropped.length - 1);
  const bits = significand.toString(2).length;
  const excess = Math.max(0, bits - SIGNIFICAND_BITS, LOWEST_BIT_EXPONENT - scale);
  if (excess > bits) return 0;
  return Number(shiftRightToEven(significand, excess)) * 2 ** (scale + excess);
}

/** Divides by two to the `bits`, rounding to the nearest and ties to even. */
export function shiftRightToEven(value: bigint, bits: number): bigint {
  if (bits === 0) return value;
  const shift = BigInt(bits);
  return (value + (1n << (shift - 1n)) - 1n + ((value >> shift) & 1n)) >> shift;
}
