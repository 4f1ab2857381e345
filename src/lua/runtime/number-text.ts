import { byteAt, isDigit, isSpace } from "../syntax/characters.ts";
import { parseNumeral } from "../syntax/numerals.ts";
import { formatGeneral, hasMinusSign } from "./float-text.ts";
import { spend } from "./meter.ts";
import { float } from "./numbers.ts";
import type { LuaNumber } from "./value.ts";

const SIGNIFICANT_DIGITS = 14;
/** Below this, `%g` uses an exponent and JavaScript does not. */
const SMALLEST_PLAIN = 1e-4;
const MAX_SAFE_DIGITS = 15;

/** What `tostring` gives: an integer's digits, or `%.14g` made to look like a float. */
export function numberToText(value: LuaNumber): string {
  if (typeof value === "object") return floatToText(value.value);
  return typeof value === "bigint" || Number.isSafeInteger(value) ? `${value}` : floatToText(value);
}

function floatToText(value: number): string {
  const text = magnitudeToText(Math.abs(value));
  return hasMinusSign(value) ? `-${text}` : text;
}

function magnitudeToText(magnitude: number): string {
  if (!Number.isFinite(magnitude)) return Number.isNaN(magnitude) ? "nan" : "inf";
  if (magnitude >= SMALLEST_PLAIN && magnitude < 10 ** SIGNIFICANT_DIGITS) {
    if (Number.isInteger(magnitude)) return `${magnitude}.0`;
    // With at most ten digits before the point and four after, there is nothing to round.
    if (magnitude < 1e10 && Math.round(magnitude * 1e4) / 1e4 === magnitude) return `${magnitude}`;
  }
  spend(400);
  const text = formatGeneral(magnitude, SIGNIFICANT_DIGITS, false);
  return text.includes(".") || text.includes("e") ? text : `${text}.0`;
}

/** What `tonumber` gives for a string. */
export function textToNumber(text: string): LuaNumber | undefined {
  const plain = readShortDecimal(text);
  if (plain !== undefined) return plain;
  spend(250 + 6 * text.length);
  const numeral = parseNumeral(trimSpace(text));
  return numeral?.kind === "float" ? float(numeral.value) : numeral?.value;
}

/** Unlike `trim`, leaves the byte 0xA0 alone. */
function trimSpace(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && isSpace(byteAt(text, start))) start++;
  while (end > start && isSpace(byteAt(text, end - 1))) end--;
  return text.slice(start, end);
}

/** The digits and the power of ten are both exact, so the one division rounds correctly. */
function readShortDecimal(text: string): LuaNumber | undefined {
  const { length } = text;
  if (length === 0 || length > MAX_SAFE_DIGITS) return undefined;
  let digits = 0;
  let scale = 0;
  for (let index = 0; index < length; index++) {
    const code = byteAt(text, index);
    if (isDigit(code)) {
      digits = digits * 10 + code - 0x30;
      scale *= 10;
    } else if (code === 0x2e && scale === 0 && index > 0) {
      scale = 1;
    } else {
      return undefined;
    }
  }
  return scale === 0 ? digits : float(digits / scale);
}
