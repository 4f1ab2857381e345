import { ArgumentError, libraryError } from "../runtime/errors.ts";
import { allocate, spend } from "../runtime/meter.ts";
import { type LibraryModule, native, natives } from "../runtime/native.ts";
import { STRING_BYTES } from "../runtime/to-text.ts";
import { isTruthy, type LuaFunction, type LuaValue, NO_VALUES, type Results } from "../runtime/value.ts";
import { codePointToByteString } from "../syntax/byte-text.ts";
import { byteAt } from "../syntax/characters.ts";
import { checkIndex, checkString, optionalIndex } from "./arguments.ts";
import { reserveResults } from "./results.ts";

const INVALID = -1;
const INVALID_MESSAGE = "invalid UTF-8 code";
const BYTE_FUEL = 12;
/** By the length of a sequence: anything smaller has a shorter one. */
const LEAST_CODE_POINTS = [0, 0, 0x80, 0x800, 0x1_0000, 0x20_0000, 0x400_0000];

function isContinuation(text: string, offset: number): boolean {
  return offset < text.length && (byteAt(text, offset) & 0xc0) === 0x80;
}

/** The length that the byte at `offset` announces. */
function sequenceLength(text: string, offset: number): number {
  return Math.max(1, Math.clz32(~(byteAt(text, offset) << 24)));
}

/** Lax decoding also accepts surrogates, and code points past Unicode's last. */
function decodeAt(text: string, offset: number, isLax: boolean): number {
  const lead = byteAt(text, offset);
  if (lead < 0x80) return lead;
  const length = sequenceLength(text, offset);
  if (length === 1 || length >= LEAST_CODE_POINTS.length) return INVALID;
  let codePoint = lead & (0x7f >> length);
  for (let next = offset + 1; next < offset + length; next++) {
    if (!isContinuation(text, next)) return INVALID;
    codePoint = (codePoint << 6) | (byteAt(text, next) & 0x3f);
  }
  const isUnicode = codePoint <= 0x10_ffff && (codePoint < 0xd800 || codePoint > 0xdfff);
  return codePoint >= LEAST_CODE_POINTS[length] && (isLax || isUnicode) ? codePoint : INVALID;
}

/** A position from 1. Unlike the string library's, it is not clamped to the end. */
function positionIn(text: string, value: LuaValue, argument: number, fallback: number): number {
  const position = optionalIndex(value, argument, fallback);
  return position >= 0 ? position : Math.max(0, text.length + position + 1);
}

function char(...values: LuaValue[]): string {
  allocate(STRING_BYTES + 4 * values.length);
  spend(40 * values.length);
  const sequences = values.map((value, index) => {
    const codePoint = checkIndex(value, index + 1);
    if (codePoint < 0 || codePoint >= 2 ** 31) throw new ArgumentError(index + 1, "value out of range");
    return codePointToByteString(codePoint);
  });
  return sequences.join("");
}

function codepoint(given: LuaValue, from: LuaValue, through: LuaValue, lax: LuaValue): Results {
  const text = checkString(given, 1);
  const first = positionIn(text, from, 2, 1);
  const last = positionIn(text, through, 3, first);
  if (first < 1) throw new ArgumentError(2, "out of bounds");
  if (last > text.length) throw new ArgumentError(3, "out of bounds");
  if (first > last) return NO_VALUES;
  reserveResults(last - first + 1, "stack overflow (string slice too long)");
  spend(BYTE_FUEL * (last - first));
  const codePoints: LuaValue[] = [];
  for (let offset = first - 1; offset < last; offset += sequenceLength(text, offset)) {
    const codePoint = decodeAt(text, offset, isTruthy(lax));
    if (codePoint === INVALID) throw libraryError(INVALID_MESSAGE);
    codePoints.push(codePoint);
  }
  return codePoints;
}

function len(given: LuaValue, from: LuaValue, through: LuaValue, lax: LuaValue): Results {
  const text = checkString(given, 1);
  const first = positionIn(text, from, 2, 1);
  const last = positionIn(text, through, 3, -1);
  if (first < 1 || first > text.length + 1) throw new ArgumentError(2, "initial position out of bounds");
  if (last > text.length) throw new ArgumentError(3, "final position out of bounds");
  let count = 0;
  for (let offset = first - 1; offset < last; offset += sequenceLength(text, offset)) {
    spend(BYTE_FUEL);
    if (decodeAt(text, offset, isTruthy(lax)) === INVALID) return [undefined, offset + 1];
    count++;
  }
  return count;
}

/** The nearest offset from `start`, in the direction of `step`, that is not inside a sequence. */
function boundaryFrom(text: string, start: number, step: 1 | -1): number {
  let offset = start;
  while (offset > 0 && isContinuation(text, offset)) offset += step;
  spend(BYTE_FUEL * (1 + Math.abs(offset - start)));
  return offset;
}

function offset(given: LuaValue, nth: LuaValue, from: LuaValue): LuaValue {
  const text = checkString(given, 1);
  let count = checkIndex(nth, 2);
  let current = positionIn(text, from, 3, count >= 0 ? 1 : text.length + 1) - 1;
  if (current < 0 || current > text.length) throw new ArgumentError(3, "position out of bounds");
  if (count === 0) return boundaryFrom(text, current, -1) + 1;
  if (isContinuation(text, current)) throw libraryError("initial position is a continuation byte");
  if (count > 0) count--;
  for (; count < 0 && current > 0; count++) current = boundaryFrom(text, current - 1, -1);
  for (; count > 0 && current < text.length; count--) current = boundaryFrom(text, current + 1, 1);
  return count === 0 ? current + 1 : undefined;
}

function codesIterator(name: string, isLax: boolean): LuaFunction {
  return native(name, (given, previous) => {
    const text = checkString(given, 1);
    const start = boundaryFrom(text, optionalIndex(previous, 2, 0), 1);
    if (start < 0 || start >= text.length) return NO_VALUES;
    const codePoint = decodeAt(text, start, isLax);
    const isFollowedByStray = isContinuation(text, start + sequenceLength(text, start));
    if (codePoint === INVALID || isFollowedByStray) throw libraryError(INVALID_MESSAGE);
    return [start + 1, codePoint];
  });
}

const strictIterator = codesIterator("utf8.codes iterator", false);
const laxIterator = codesIterator("utf8.codes lax iterator", true);

function codes(given: LuaValue, lax: LuaValue): Results {
  const text = checkString(given, 1);
  if (isContinuation(text, 0)) throw new ArgumentError(1, INVALID_MESSAGE);
  return [isTruthy(lax) ? laxIterator : strictIterator, text, 0];
}

export const utf8Module: LibraryModule = {
  name: "utf8",
  fields: {
    ...natives("utf8", { char, codepoint, codes, len, offset }),
    charpattern: "[\0-\x7f\xc2-\xfd][\x80-\xbf]*",
  },
  internals: [strictIterator, laxIterator],
};
