import { ArgumentError, libraryError } from "../runtime/errors.ts";
import { allocate, spend } from "../runtime/meter.ts";
import { type LibraryModule, natives } from "../runtime/native.ts";
import { STRING_BYTES } from "../runtime/to-text.ts";
import { type LuaValue, NO_VALUES, type Results } from "../runtime/value.ts";
import { byteStringToBytes, bytesToByteString, isAscii } from "../syntax/byte-text.ts";
import { byteAt, lengthOf } from "../syntax/characters.ts";
import { checkIndex, checkString, optionalIndex, optionalString } from "./arguments.ts";
import { reserveResults } from "./results.ts";
import { format } from "./string-format.ts";
import { pack, packsize, unpack } from "./string-pack.ts";
import { find, gmatch, gmatchIterator, gsub, match } from "./string-search.ts";
import { endOffset, LONGEST_FLAT_SUM, slice, startOffset } from "./substring.ts";

function len(given: LuaValue): number {
  return checkString(given, 1).length;
}

function sub(given: LuaValue, first: LuaValue, last: LuaValue): string {
  return slice(checkString(given, 1), checkIndex(first, 2), optionalIndex(last, 3, -1));
}

function byte(given: LuaValue, first: LuaValue, last: LuaValue): Results {
  const text = checkString(given, 1);
  const position = optionalIndex(first, 2, 1);
  if (last === undefined && position > 0 && position <= text.length) return byteAt(text, position - 1);
  return bytesBetween(
    text,
    startOffset(position, text.length),
    endOffset(optionalIndex(last, 3, position), text.length),
  );
}

function bytesBetween(text: string, start: number, end: number): Results {
  if (start >= end) return NO_VALUES;
  reserveResults(end - start, "stack overflow (string slice too long)");
  const codes: LuaValue[] = [];
  for (let offset = start; offset < end; offset++) codes.push(byteAt(text, offset));
  return codes;
}

function char(...codes: LuaValue[]): string {
  if (codes.length === 1) return String.fromCharCode(checkByte(codes[0], 1));
  announce(codes.length, 8);
  return String.fromCharCode(...codes.map((code, index) => checkByte(code, index + 1)));
}

function checkByte(value: LuaValue, position: number): number {
  const code = checkIndex(value, position);
  if (code < 0 || code > 0xff) throw new ArgumentError(position, "value out of range");
  return code;
}

function rep(given: LuaValue, times: LuaValue, between: LuaValue): string {
  const text = checkString(given, 1);
  const count = checkIndex(times, 2);
  const separator = optionalString(between, 3, "");
  const bytes = (text.length + separator.length) * count;
  if (bytes <= 0) return "";
  if (bytes >= 2 ** 31) throw libraryError("resulting string too large");
  announce(bytes, 0.25);
  return separator === "" ? text.repeat(count) : (text + separator).repeat(count - 1) + text;
}

function reverse(given: LuaValue): string {
  const text = checkString(given, 1);
  announce(text.length, 12);
  if (text.length > LONGEST_FLAT_SUM) {
    spend(200);
    return bytesToByteString(byteStringToBytes(text).reverse());
  }
  let reversed = "";
  for (let offset = text.length - 1; offset >= 0; offset--) reversed += String.fromCharCode(byteAt(text, offset));
  return reversed;
}

function lower(given: LuaValue): string {
  return changeCase(checkString(given, 1), 0x41);
}

function upper(given: LuaValue): string {
  return changeCase(checkString(given, 1), 0x61);
}

function changeCase(text: string, firstLetter: number): string {
  const length = lengthOf(text);
  announce(length, 2);
  let unchanged = 0;
  while (unchanged < length && (byteAt(text, unchanged) - firstLetter) >>> 0 >= 26) unchanged++;
  if (unchanged === length) return text;
  if (!isAscii(text)) return flipCase(text, firstLetter);
  return firstLetter === 0x41 ? text.toLowerCase() : text.toUpperCase();
}

/** Changes only the 26 letters from `firstLetter`, where JavaScript would change Latin-1's too. */
function flipCase(text: string, firstLetter: number): string {
  spend(200 + 12 * text.length);
  const flip = (code: number): number => (code >= firstLetter && code < firstLetter + 26 ? code ^ 0x20 : code);
  return bytesToByteString(byteStringToBytes(text).map(flip));
}

function announce(bytes: number, fuelPerByte: number): void {
  allocate(STRING_BYTES + bytes);
  spend(20 + Math.ceil(fuelPerByte * bytes));
}

export const stringModule: LibraryModule = {
  name: "string",
  // biome-ignore format: a list of names reads best as a paragraph
  fields: natives("string", {
    byte, char, find, format, gmatch, gsub, len, lower, match, pack, packsize, rep, reverse, sub, unpack, upper,
  }),
  internals: [gmatchIterator],
};
