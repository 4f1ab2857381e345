/** `string.find`, `match`, `gmatch` and `gsub`. */
import { index } from "../runtime/access.ts";
import { callNow } from "../runtime/call-now.ts";
import { libraryError } from "../runtime/errors.ts";
import { allocate, spend } from "../runtime/meter.ts";
import { closeOver, native } from "../runtime/native.ts";
import { LuaTable } from "../runtime/table.ts";
import { plainText } from "../runtime/to-text.ts";
import { Cell, isTruthy, LuaFunction, type LuaValue, NO_VALUES, type Results, typeName } from "../runtime/value.ts";
import { checkString, optionalIndex, wrongType } from "./arguments.ts";
import { compilePattern, type Pattern } from "./pattern.ts";
import { allCaptures, captureAt, lastMatch, NO_MATCH, search } from "./pattern-matcher.ts";
import { startOffset, substring } from "./substring.ts";
import { TextBuilder } from "./text-builder.ts";

/** `indexOf` can take the product of both lengths, so it is trusted only with needles this short. */
const SHORT_NEEDLE_BYTES = 16;
const CALLBACK = "a string.gsub callback";

export function find(given: LuaValue, wanted: LuaValue, init: LuaValue, isPlain: LuaValue): Results {
  const subject = checkString(given, 1);
  const text = checkString(wanted, 2);
  const from = startOffset(optionalIndex(init, 3, 1), subject.length);
  if (from > subject.length) return undefined;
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

function findPlain(subject: string, needle: string, from: number): number {
  const head = needle.length > SHORT_NEEDLE_BYTES ? needle.slice(0, SHORT_NEEDLE_BYTES) : needle;
  for (let position = from; ; ) {
    const start = subject.indexOf(head, position);
    spend(20 + (start < 0 ? subject.length : start) - position + (needle.length >> 4));
    if (start < 0 || head === needle || subject.slice(start, start + needle.length) === needle) return start;
    position = start + 1;
  }
}

export function match(given: LuaValue, wanted: LuaValue, init: LuaValue): Results {
  const subject = checkString(given, 1);
  const pattern = compilePattern(checkString(wanted, 2));
  const from = startOffset(optionalIndex(init, 3, 1), subject.length);
  return search(pattern, subject, from, NO_MATCH) ? allCaptures(pattern, subject) : undefined;
}

/** Its cell holds where the last match ended, or before the first the complement of where to start. */
export const gmatchIterator: LuaFunction = native("string.gmatch iterator", function (): Results {
  const subject = this.upvalues[0] as string;
  const pattern = compilePattern(this.upvalues[1] as string);
  const cell = this.upvalues[2] as Cell;
  const lastEnd = cell.value as number;
  if (!search(pattern, subject, lastEnd < 0 ? ~lastEnd : lastEnd, lastEnd)) return NO_VALUES;
  cell.set(lastMatch.end);
  return allCaptures(pattern, subject);
});

export function gmatch(given: LuaValue, wanted: LuaValue, init: LuaValue): LuaFunction {
  const subject = checkString(given, 1);
  const text = checkString(wanted, 2);
  const from = Math.min(startOffset(optionalIndex(init, 3, 1), subject.length), subject.length + 1);
  allocate(200);
  // Here a caret is no anchor.
  return closeOver(gmatchIterator, [subject, text[0] === "^" ? `%${text}` : text, new Cell(~from)]);
}

export function gsub(given: LuaValue, wanted: LuaValue, replacer: LuaValue, most: LuaValue): Results {
  const subject = checkString(given, 1);
  const pattern = compilePattern(checkString(wanted, 2));
  const limit = Math.min(optionalIndex(most, 4, subject.length + 1), pattern.isAnchored ? 1 : subject.length + 1);
  const source = replacer instanceof LuaTable || replacer instanceof LuaFunction ? replacer : plainText(replacer);
  if (source === undefined) throw wrongType(replacer, 3, "string/function/table");
  spend(typeof source === "string" ? source.length >> 3 : 0);
  const constant = typeof source === "string" && !source.includes("%") ? source : undefined;

  const output = new TextBuilder();
  let count = 0;
  let copiedEnd = 0;
  for (; count < limit && search(pattern, subject, copiedEnd, count === 0 ? NO_MATCH : copiedEnd); count++) {
    const { start, end } = lastMatch;
    output.add(subject.slice(copiedEnd, start));
    output.add(constant ?? replacement(source, pattern, subject) ?? subject.slice(start, end));
    copiedEnd = end;
  }
  if (count === 0) return [subject, 0];
  output.add(subject.slice(copiedEnd));
  return [output.finish(), count];
}

/** What takes the place of the last match; nothing if it is to stay. */
function replacement(source: string | LuaTable | LuaFunction, pattern: Pattern, subject: string): string | undefined {
  if (typeof source === "string") return expand(source, pattern, subject);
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

function expand(template: string, pattern: Pattern, subject: string): string {
  let text = "";
  let copiedEnd = 0;
  spend(template.length);
  for (let percent = template.indexOf("%"); percent >= 0; percent = template.indexOf("%", copiedEnd)) {
    spend(30);
    text += template.slice(copiedEnd, percent) + expandEscape(template.charAt(percent + 1), pattern, subject);
    copiedEnd = percent + 2;
  }
  return text + template.slice(copiedEnd);
}

function expandEscape(character: string, pattern: Pattern, subject: string): LuaValue {
  if (character === "%") return "%";
  if (character === "0") return substring(subject, lastMatch.start, lastMatch.end);
  const number = character.charCodeAt(0) - 0x30;
  if (!(number >= 1 && number <= 9)) throw libraryError("invalid use of '%' in replacement string");
  if (number > Math.max(1, pattern.captures.length)) throw libraryError(`invalid capture index %${number}`);
  return captureAt(pattern, subject, number - 1);
}
