import { ArgumentError, libraryError } from "../runtime/errors.ts";
import {
  formatExponential,
  formatFixed,
  formatGeneral,
  formatHexadecimal,
  hasMinusSign,
} from "../runtime/float-text.ts";
import { allocate, spend } from "../runtime/meter.ts";
import { isInteger, isNumber, MIN_INTEGER, toDouble } from "../runtime/numbers.ts";
import { addressOf, STRING_BYTES, toText } from "../runtime/to-text.ts";
import { type LuaInteger, LuaUserdata, type LuaValue } from "../runtime/value.ts";
import { byteAt, isDigit } from "../syntax/characters.ts";
import { checkDouble, checkInteger, checkString } from "./arguments.ts";
import { cached } from "./bounded-cache.ts";
import { flatCopy, substring } from "./substring.ts";
import { TextBuilder } from "./text-builder.ts";

interface Conversion {
  /** The plain text before it. */
  readonly before: string;
  /** As written, from the `%` to the letter. */
  readonly text: string;
  readonly letter: string;
  readonly flags: string;
  readonly width: number;
  readonly precision: number | undefined;
  /** Raised only once the conversion is reached, as in Lua. */
  readonly fault: string | undefined;
}

const FLAGS_BY_LETTERS = { cps: "-", di: "-+ 0", u: "-0", oxX: "-#0", aAeEfgG: "-+ #0", q: "" };
const LONGEST_CONVERSION = 22;
const DEFAULT_PRECISION = 6;
const MOST_LEFT_IN_PIECES = 4;

const compileFormat = cached((template): { conversions: Conversion[]; after: string } => {
  const conversions: Conversion[] = [];
  let before = "";
  let copiedEnd = 0;
  spend(1000 + template.length);
  for (const found of template.matchAll(/%[-+ #\d.]*[^\0]?/g)) {
    allocate(128);
    spend(800);
    before += template.slice(copiedEnd, found.index);
    copiedEnd = found.index + found[0].length;
    if (found[0] !== "%%") conversions.push(parseConversion(before, found[0]));
    before = found[0] === "%%" ? `${before}%` : "";
  }
  return { conversions, after: before + template.slice(copiedEnd) };
});

function parseConversion(before: string, text: string): Conversion {
  const letter = text[text.length - 1];
  const allowed = Object.entries(FLAGS_BY_LETTERS).find(([letters]) => letters.includes(letter))?.[1];
  const parts = /^%([-+ #0]*)([1-9]\d?)?(?:\.(\d{0,2}))?[a-zA-Z]$/.exec(text);
  const [, flags = "", width = "0", digits] = parts ?? [];
  const precision = digits === undefined ? undefined : Number(digits);
  let fault: string | undefined;
  if (text.length > LONGEST_CONVERSION) fault = "invalid format (too long)";
  else if (allowed === undefined) fault = `invalid conversion '${text}' to 'format'`;
  else if (letter === "q" && text !== "%q") fault = "specifier '%q' cannot have modifiers";
  else if (
    !parts ||
    [...flags].some((flag) => !allowed.includes(flag)) ||
    (digits !== undefined && "cp".includes(letter))
  ) {
    fault = `invalid conversion specification: '${text}'`;
  }
  return { before, text, letter, flags, width: Number(width), precision, fault };
}

export function format(...args: LuaValue[]): string {
  const { conversions, after } = compileFormat(checkString(args[0], 1));
  let output = "";
  for (let index = 0; index < conversions.length; index++) {
    const conversion = conversions[index];
    if (index + 1 >= args.length) throw new ArgumentError(index + 2, "no value");
    if (conversion.fault !== undefined) {
      if ("diuoxX".includes(conversion.letter)) checkInteger(args[index + 1], index + 2);
      throw libraryError(conversion.fault);
    }
    const text = convert(conversion, args[index + 1], index + 2);
    allocate(conversion.before.length + text.length);
    spend(50);
    output += conversion.before + text;
  }
  allocate(STRING_BYTES + after.length);
  return conversions.length > MOST_LEFT_IN_PIECES ? flatCopy(output + after) : output + after;
}

function convert(conversion: Conversion, value: LuaValue, position: number): string {
  switch (conversion.letter) {
    case "d":
    case "i":
      return formatSigned(conversion, checkInteger(value, position));
    case "s":
      return formatText(conversion, toText(value), position);
    case "u":
    case "o":
    case "x":
    case "X":
      return formatUnsigned(conversion, checkInteger(value, position));
    case "c":
      return pad(conversion, String.fromCharCode(Number(BigInt(checkInteger(value, position)) & 0xffn)));
    case "p":
      return pad(conversion, pointerTo(value));
    case "q":
      return formatLiteral(value, position);
    default:
      return formatFloat(conversion, checkDouble(value, position));
  }
}

function pad({ flags, width }: Conversion, text: string): string {
  if (text.length >= width) return text;
  return flags.includes("-") ? text.padEnd(width) : text.padStart(width);
}

function padNumber(conversion: Conversion, prefix: string, digits: string, mayAddZeros: boolean): string {
  const { flags, width } = conversion;
  const addsZeros = mayAddZeros && width > 0 && flags.includes("0") && !flags.includes("-");
  return pad(conversion, prefix + (addsZeros ? digits.padStart(width - prefix.length, "0") : digits));
}

function signOf({ flags }: Conversion, isNegative: boolean): string {
  if (isNegative) return "-";
  if (flags === "") return "";
  if (flags.includes("+")) return "+";
  return flags.includes(" ") ? " " : "";
}

function formatText(conversion: Conversion, text: string, position: number): string {
  if (conversion.text === "%s") return text;
  spend(text.length >> 3);
  if (text.includes("\0")) throw new ArgumentError(position, "string contains zeros");
  return pad(conversion, substring(text, 0, Math.min(text.length, conversion.precision ?? text.length)));
}

function withPrecision({ precision }: Conversion, digits: string): string {
  if (precision === undefined) return digits;
  return precision === 0 && digits === "0" ? "" : digits.padStart(precision, "0");
}

function formatSigned(conversion: Conversion, value: LuaInteger): string {
  if (conversion.text.length === 2) return `${value}`;
  const digits = withPrecision(conversion, `${value < 0 ? -value : value}`);
  return padNumber(conversion, signOf(conversion, value < 0), digits, conversion.precision === undefined);
}

function formatUnsigned(conversion: Conversion, value: LuaInteger): string {
  const { letter, flags } = conversion;
  const radix = letter === "u" ? 10 : letter === "o" ? 8 : 16;
  const digits = withPrecision(conversion, (value < 0 ? BigInt.asUintN(64, BigInt(value)) : value).toString(radix));
  let prefix = "";
  if (flags.includes("#") && (radix === 8 ? digits[0] !== "0" : value !== 0)) prefix = radix === 8 ? "0" : "0x";
  const text = padNumber(conversion, prefix, digits, conversion.precision === undefined);
  return letter === "X" ? text.toUpperCase() : text;
}

function formatFloat(conversion: Conversion, value: number): string {
  const letter = conversion.letter.toLowerCase();
  const sign = signOf(conversion, hasMinusSign(value));
  let text: string;
  if (Number.isFinite(value)) {
    let digits = floatDigits(conversion, letter, Math.abs(value));
    spend(200 + 30 * digits.length);
    if (conversion.flags.includes("#") && !digits.includes(".")) digits = digits.replace(/[ep]|$/, ".$&");
    text = padNumber(conversion, letter === "a" ? `${sign}0x` : sign, digits, true);
  } else {
    text = pad(conversion, sign + (Number.isNaN(value) ? "nan" : "inf"));
  }
  return letter === conversion.letter ? text : text.toUpperCase();
}

function floatDigits({ precision, flags }: Conversion, letter: string, magnitude: number): string {
  if (letter === "a") return formatHexadecimal(magnitude, precision);
  const digits = precision ?? DEFAULT_PRECISION;
  if (letter === "g") return formatGeneral(magnitude, Math.max(1, digits), flags.includes("#"));
  return letter === "f" ? formatFixed(magnitude, digits) : formatExponential(magnitude, digits);
}

/** Strings and the library's constants have no identity apart from their text, so that is what their address shows. */
function pointerTo(value: LuaValue): string {
  if (value === undefined || typeof value === "boolean" || isNumber(value)) return "(null)";
  if (typeof value !== "string" && !(value instanceof LuaUserdata)) return addressOf(value);
  const text = typeof value === "string" ? value : value.name;
  spend(3 * text.length);
  let hash = text.length;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash, 0x01000193) ^ byteAt(text, index);
  return `0x${(2 ** 33 + (hash >>> 0)).toString(16)}`;
}

/** Source text that reads back as the same value. */
function formatLiteral(value: LuaValue, position: number): string {
  if (typeof value === "string") return quote(value);
  if (value === MIN_INTEGER) return "0x8000000000000000";
  if (value === undefined || typeof value === "boolean" || isInteger(value)) return `${value ?? "nil"}`;
  if (!isNumber(value)) throw new ArgumentError(position, "value has no literal form");
  const double = toDouble(value);
  if (Number.isNaN(double)) return "(0/0)";
  const sign = hasMinusSign(double) ? "-" : "";
  spend(500);
  return Number.isFinite(double) ? `${sign}0x${formatHexadecimal(Math.abs(double), undefined)}` : `${sign}1e9999`;
}

function quote(text: string): string {
  const output = new TextBuilder();
  let copiedEnd = 0;
  spend(3 * text.length);
  for (let index = 0; index < text.length; index++) {
    const code = byteAt(text, index);
    const isKept = code === 0x22 || code === 0x5c || code === 0x0a;
    if (!isKept && code >= 0x20 && code !== 0x7f) continue;
    const escaped = isKept ? text[index] : `${code}`.padStart(isDigit(byteAt(text, index + 1)) ? 3 : 1, "0");
    output.add(`${text.slice(copiedEnd, index)}\\${escaped}`);
    copiedEnd = index + 1;
  }
  return `"${output.finish()}${text.slice(copiedEnd)}"`;
}
