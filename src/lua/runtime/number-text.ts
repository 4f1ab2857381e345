import { isSpace } from "../syntax/characters.ts";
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
    const shortest = `${magnitude}`;
    if (Number.isInteger(magnitude)) return `${shortest}.0`;
    if (shortest.length <= SIGNIFICANT_DIGITS + 1) return shortest;
  }
  spend(300);
  const text = formatGeneral(magnitude, SIGNIFICANT_DIGITS, false);
  return text.includes(".") || text.includes("e") ? text : `${text}.0`;
}

/** What `tonumber` gives for a string. */
export function textToNumber(text: string): LuaNumber | undefined {
  const plain = readPlainDigits(text);
  if (plain !== undefined) return plain;
  spend(120 + 6 * text.length);
  const numeral = parseNumeral(trimSpace(text));
  return numeral?.kind === "float" ? float(numeral.value) : numeral?.value;
}

/** Unlike `trim`, leaves the byte 0xA0 alone. */
export function trimSpace(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && isSpace(text.charCodeAt(start))) start++;
  while (end > start && isSpace(text.charCodeAt(end - 1))) end--;
  return text.slice(start, end);
}

function readPlainDigits(text: string): number | undefined {
  if (text.length === 0 || text.length > MAX_SAFE_DIGITS) return undefined;
  let value = 0;
  for (let index = 0; index < text.length; index++) {
    const digit = text.charCodeAt(index) - 0x30;
    if (digit < 0 || digit > 9) return undefined;
    value = value * 10 + digit;
  }
  return value;
}
