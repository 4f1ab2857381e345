/** `string.find`, `match`, `gmatch` and `gsub`. */
import { index } from "../runtime/access.ts";
import { callNow } from "../runtime/call-now.ts";
import { libraryError } from "../runtime/errors.ts";
import { allocate, spend } from "../runtime/meter.ts";
import { closeOver, native } from "../runtime/native.ts";
import { LuaTable } from "../runtime/table.ts";
import { plainText } from "../runtime/to-text.ts";
import { Cell, isTruthy, LuaFunction, type LuaValue, NO_VALUES, type Results, typeName } from "../runtime/value.ts";
import { byteAt, lengthOf } from "../syntax/characters.ts";
import { checkString, optionalIndex, wrongType } from "./arguments.ts";
import { cached } from "./bounded-cache.ts";
import { compilePattern, type Pattern } from "./pattern.ts";
import { allCaptures, captureAt, lastMatch, NO_MATCH, search } from "./pattern-matcher.ts";
import { startOffset, substring } from "./substring.ts";
import { TextBuilder } from "./text-builder.ts";

const CALLBACK = "a string.gsub callback";

export function find(given: LuaValue, wanted: LuaValue, init: LuaValue, isPlain: LuaValue): Results {
  const subject = checkString(given, 1);
  const text = checkString(wanted, 2);
  const from = startOffset(optionalIndex(init, 3, 1), lengthOf(subject));
  if (from > lengthOf(subject)) return undefined;
  const pattern = isTruthy(isPlain) ? undefined : compilePattern(text);
  if (pattern === undefined || pattern.isPlain) {
    const start = findPlain(subject, text, from);
    return start < 0 ? undefined : [start + 1, start + text.length];
  }
  if (!search(pattern, subject, from, NO_MATCH)) return undefined;
  const results: LuaValue[] = [lastMatch.start + 1, lastMatch.end];
  for (let capture = 0; capture < pattern.captures.length; capture++)
    results.push(captureAt(pattern, subject, capture));
  return results;
}

/** The engine's own search can take the product of both lengths, so it is asked only for the first byte. */
function findPlain(subject: string, needle: string, from: number): number {
  const { length } = needle;
  if (length === 0) return from;
  const first = String.fromCharCode(byteAt(needle, 0));
  const lastStart = lengthOf(subject) - length;
  for (let position = from; position <= lastStart; ) {
    const start = subject.indexOf(first, position);
    spend(20 + (((start < 0 ? lastStart + length : start) - position) >> 4));
    if (start < 0 || start > lastStart) break;
    let matched = 1;
    while (matched < length && byteAt(subject, start + matched) === byteAt(needle, matched)) matched++;
    spend(3 * matched);
    if (matched === length) return start;
    position = start + 1;
  }
  return -1;
}

export function match(given: LuaValue, wanted: LuaValue, init: LuaValue): Results {
  const subject = checkString(given, 1);
  const pattern = compilePattern(checkString(wanted, 2));
  const from = startOffset(optionalIndex(init, 3, 1), lengthOf(subject));
  return search(pattern, subject, from, NO_MATCH) ? allCaptures(pattern, subject) : undefined;
}

/** Its cell holds where the last match ended, or before the first the complement of where to start. */
export const gmatchIterator: LuaFunction = native("string.gmatch iterator", function (): Results {
  const subject = this.upvalues[0] as string;
  const pattern = compilePattern(this.upvalues[1] as string);
  const cell = this.upvalues[2] as Cell;
  const lastEnd = cell.value as number;
  if (!search(pattern, subject, lastEnd < 0 ? ~lastEnd : lastEnd, lastEnd)) return NO_VALUES;
  spend(20);
  cell.set(lastMatch.end);
  return allCaptures(pattern, subject);
});

export function gmatch(given: LuaValue, wanted: LuaValue, init: LuaValue): LuaFunction {
  const subject = checkString(given, 1);
  const text = checkString(wanted, 2);
  const from = Math.min(startOffset(optionalIndex(init, 3, 1), lengthOf(subject)), lengthOf(subject) + 1);
  allocate(200);
  // Here a caret is no anchor.
  return closeOver(gmatchIterator, [subject, text[0] === "^" ? `%${text}` : text, new Cell(~from)]);
}

export function gsub(given: LuaValue, wanted: LuaValue, replacer: LuaValue, most: LuaValue): Results {
  const subject = checkString(given, 1);
  const pattern = compilePattern(checkString(wanted, 2));
  const limit = Math.min(optionalIndex(most, 4, lengthOf(subject) + 1), pattern.isAnchored ? 1 : lengthOf(subject) + 1);
  const source = replacer instanceof LuaTable || replacer instanceof LuaFunction ? replacer : plainText(replacer);
  if (source === undefined) throw wrongType(replacer, 3, "string/function/table");
  let template: Template | undefined;

  const output = new TextBuilder();
  let count = 0;
  let copiedEnd = 0;
  for (; count < limit && search(pattern, subject, copiedEnd, count === 0 ? NO_MATCH : copiedEnd); count++) {
    const { start, end } = lastMatch;
    if (start > copiedEnd) output.add(String.prototype.slice.call(subject, copiedEnd, start));
    if (typeof source === "string") {
      template ??= compileTemplate(source);
      expand(template, pattern, subject, output);
    } else {
      output.add(replacement(source, pattern, subject) ?? subject.slice(start, end));
    }
    copiedEnd = end;
  }
  if (count === 0) return [subject, 0];
  output.add(subject.slice(copiedEnd));
  return [output.finish(), count];
}

/** What takes the place of the last match; nothing if it is to stay. */
function replacement(source: LuaTable | LuaFunction, pattern: Pattern, subject: string): string | undefined {
  let value: LuaValue;
  if (source instanceof LuaTable) {
    value = index(source, captureAt(pattern, subject, 0));
  } else {
    const captures = allCaptures(pattern, subject);
    value = Array.isArray(captures) ? callNow(CALLBACK, source, ...captures) : callNow(CALLBACK, source, captures);
  }
  const text = plainText(value);
  if (text !== undefined || !isTruthy(value)) return text;
  throw libraryError(`invalid replacement value (a ${typeName(value)})`);
}

/** Plain text, and between its pieces the numbers of captures; NaN for a `%` that escapes nothing. */
type Template = readonly (string | number)[];

const compileTemplate = cached((text): Template => {
  spend(20 + (text.length >> 3));
  if (!text.includes("%")) return [text];
  allocate(64 * text.length);
  spend(200 + 20 * text.length);
  return text
    .split(/(%.?)/s)
    .filter((part) => part !== "")
    .map((part) => (part[0] !== "%" ? part : part === "%%" ? "%" : Number.parseInt(part[1], 10)));
});

function expand(template: Template, pattern: Pattern, subject: string, output: TextBuilder): void {
  spend(5 * template.length);
  for (let position = 0; position < template.length; position++) {
    const part = template[position];
    output.add(typeof part === "string" ? part : captureText(part, pattern, subject));
  }
}

function captureText(number: number, pattern: Pattern, subject: string): string {
  if (number === 0) return substring(subject, lastMatch.start, lastMatch.end);
  if (Number.isNaN(number)) throw libraryError("invalid use of '%' in replacement string");
  if (number > Math.max(1, pattern.captures.length)) throw libraryError(`invalid capture index %${number}`);
  return `${captureAt(pattern, subject, number - 1)}`;
}
