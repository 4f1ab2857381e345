/**
 * C's `%f`, `%e`, `%g` and `%a` for a finite magnitude. JavaScript prints the same exact digits as C, but rounds a tie
 * up where C rounds it to even, so ties are found and corrected.
 */
import { shiftRightToEven } from "../syntax/numerals.ts";

/** From here up, `toFixed` switches to an exponent. */
const FIXED_BOUND = 1e21;
const FRACTION_HEX_DIGITS = 13;
const EXPONENT_BIAS = 1023;
const POWERS_OF_TEN = [1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];
const floatBytes = new DataView(new ArrayBuffer(8));

export function formatFixed(magnitude: number, decimals: number): string {
  const scale = POWERS_OF_TEN[decimals] ?? Number.NaN;
  const scaled = magnitude * scale;
  const rounded = Math.floor(scaled + 0.5);
  // The product is then off by less than 2^-13, which cannot carry it across a half.
  if (scaled < 2 ** 40 && Math.abs(scaled - rounded) < 0.499) {
    const whole = Math.floor(rounded / scale);
    return decimals === 0 ? `${whole}` : `${whole}.${`${rounded - whole * scale}`.padStart(decimals, "0")}`;
  }
  if (magnitude >= FIXED_BOUND) return withPoint(BigInt(magnitude).toString(), "0".repeat(decimals));
  return (isTie(magnitude, decimals) && roundTieDown(magnitude.toFixed(decimals + 1))) || magnitude.toFixed(decimals);
}

export function formatExponential(magnitude: number, decimals: number): string {
  const { mantissa, exponent } = toScientific(magnitude, decimals);
  return mantissa + exponentSuffix(exponent);
}

export function formatGeneral(magnitude: number, precision: number, keepsZeros: boolean): string {
  const { mantissa, exponent } = toScientific(magnitude, precision - 1);
  const isScientific = exponent < -4 || exponent >= precision;
  const wholeDigits = isScientific ? 1 : exponent + 1;
  const digits = mantissa[0] + mantissa.slice(2);
  const whole = wholeDigits > 0 ? digits.slice(0, wholeDigits) : "0";
  const fraction = wholeDigits > 0 ? digits.slice(wholeDigits) : "0".repeat(-wholeDigits) + digits;
  return withPoint(whole, keepsZeros ? fraction : trimZeros(fraction)) + (isScientific ? exponentSuffix(exponent) : "");
}

/** Without the leading `0x`. With no precision, as many digits as it takes to be exact. */
export function formatHexadecimal(magnitude: number, precision: number | undefined): string {
  floatBytes.setFloat64(0, magnitude);
  const biased = floatBytes.getUint16(0) >> 4;
  const significand = BigInt.asUintN(52, floatBytes.getBigUint64(0)) | (biased === 0 ? 0n : 1n << 52n);
  const exponent = magnitude === 0 ? 0 : Math.max(biased, 1) - EXPONENT_BIAS;
  const kept = Math.min(precision ?? FRACTION_HEX_DIGITS, FRACTION_HEX_DIGITS);
  const rounded = shiftRightToEven(significand, 4 * (FRACTION_HEX_DIGITS - kept));
  const digits = rounded.toString(16).padStart(kept + 1, "0");
  const fraction = precision === undefined ? trimZeros(digits.slice(1)) : digits.slice(1).padEnd(precision, "0");
  return `${withPoint(digits[0], fraction)}p${exponent < 0 ? "" : "+"}${exponent}`;
}

/** JavaScript does not keep the sign of a NaN, so each has the one that `0/0` has on x86. */
export function hasMinusSign(value: number): boolean {
  return !(value >= 0) || Object.is(value, -0);
}

function toScientific(magnitude: number, decimals: number): { mantissa: string; exponent: number } {
  const text = magnitude.toExponential(decimals);
  const mantissaLength = decimals === 0 ? 1 : decimals + 2;
  const exponent = Number(text.slice(mantissaLength + 1));
  const roundedDown =
    isTie(magnitude, decimals - exponent) && roundTieDown(magnitude.toExponential(decimals + 1).slice(0, decimals + 3));
  return { mantissa: roundedDown || text.slice(0, mantissaLength), exponent };
}

/** Whether the value lies exactly half way between two multiples of ten to the `-decimals`. */
function isTie(magnitude: number, decimals: number): boolean {
  const halves = magnitude * (decimals >= 0 && decimals < 30 ? 2 << decimals : 2 ** (decimals + 1));
  if (!Number.isSafeInteger(halves) || halves % 2 !== 1) return false;
  return decimals >= 0 || BigInt(magnitude) % 5n ** BigInt(-decimals) === 0n;
}

/** Drops the final 5 of an exact tie, if that leaves an even digit. */
function roundTieDown(exact: string): string | undefined {
  const kept = exact.slice(0, exact.at(-2) === "." ? -2 : -1);
  return Number(kept.at(-1)) % 2 === 0 ? kept : undefined;
}

function withPoint(whole: string, fraction: string): string {
  return fraction === "" ? whole : `${whole}.${fraction}`;
}

function trimZeros(digits: string): string {
  let end = digits.length;
  while (end > 0 && digits[end - 1] === "0") end--;
  return digits.slice(0, end);
}

function exponentSuffix(exponent: number): string {
  return `e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`;
}
