/**
 * Runs compiled patterns by backtracking, spending fuel on every attempt.
 *
 * The last match is kept in this module, so its captures must be read before any Lua code runs.
 */

import { libraryError } from "../runtime/errors.ts";
import { meter, spend } from "../runtime/meter.ts";
import type { LuaValue, Results } from "../runtime/value.ts";
import { byteAt, lengthOf } from "../syntax/characters.ts";
import type { ByteSet } from "./byte-sets.ts";
import { MAX_CAPTURES, type Pattern, type Step } from "./pattern.ts";
import { substring } from "./substring.ts";

export const NO_MATCH = -1;
const MAX_BACKTRACK_DEPTH = 200;
const ATTEMPT_FUEL = 12;
const STEP_FUEL = 4;
const BYTE_FUEL = 3;

const marks = new Int32Array(2 * MAX_CAPTURES);
/** The length of the subject being searched. */
let subjectLength = 0;
export const lastMatch = { start: 0, end: 0 };

/** Finds the first match from `from` on that does not end at `refusedEnd`, and leaves it in `lastMatch`. */
export function search(pattern: Pattern, subject: string, from: number, refusedEnd: number): boolean {
  const { first, isAnchored } = pattern;
  subjectLength = lengthOf(subject);
  for (let start = from; start <= subjectLength; start++) {
    if (!isAnchored) start = skip(subject, start, first.firstBytes, 0);
    const end = matchFrom(first, subject, start, 0);
    if (end !== NO_MATCH && end !== refusedEnd) {
      lastMatch.start = start;
      lastMatch.end = end;
      return true;
    }
    if (isAnchored) break;
  }
  return false;
}

/** One capture of the last match. A pattern without any captures the whole match. */
export function captureAt(pattern: Pattern, subject: string, capture: number): LuaValue {
  if (pattern.captures.length === 0) return substring(subject, lastMatch.start, lastMatch.end);
  const kind = pattern.captures[capture];
  if (kind === "text") return substring(subject, marks[2 * capture], marks[2 * capture + 1]);
  if (kind === "position") return marks[2 * capture] + 1;
  throw libraryError("unfinished capture");
}

export function allCaptures(pattern: Pattern, subject: string): Results {
  const count = pattern.captures.length;
  if (count <= 1) return captureAt(pattern, subject, 0);
  const values = new Array<LuaValue>(count);
  for (let capture = 0; capture < count; capture++) values[capture] = captureAt(pattern, subject, capture);
  return values;
}

/** Where a match of `first` and the steps after it ends. */
function matchFrom(first: Step, subject: string, start: number, depth: number): number {
  if (depth > MAX_BACKTRACK_DEPTH) throw libraryError("pattern too complex");
  spend(ATTEMPT_FUEL);
  let position = start;
  for (let step = first; position !== NO_MATCH; step = step.next) {
    meter.fuel -= STEP_FUEL;
    switch (step.kind) {
      case "one":
        if (!isAt(subject, position++, step.set)) return NO_MATCH;
        break;
      case "done":
        return position;
      case "mark":
        marks[step.operand] = position;
        break;
      case "all": {
        const end = skip(subject, position, step.set, 1);
        position = end - position < step.operand ? NO_MATCH : end;
        break;
      }
      case "longest":
        if (isAt(subject, position, step.set)) return matchLongest(step, subject, position, depth + 1);
        if (step.operand > 0) return NO_MATCH;
        break;
      case "shortest":
        if (isAt(subject, position, step.set)) return matchShortest(step, subject, position, depth + 1);
        break;
      case "optional": {
        const end = isAt(subject, position, step.set)
          ? matchFrom(step.next, subject, position + 1, depth + 1)
          : NO_MATCH;
        if (end !== NO_MATCH) return end;
        break;
      }
      case "atEnd":
        return position === subjectLength ? position : NO_MATCH;
      case "balanced":
        position = endOfBalanced(step, subject, position);
        break;
      case "frontier":
        if (!isFrontier(step.set, subject, position)) return NO_MATCH;
        break;
      case "backReference":
        position = endOfCopy(step.operand, subject, position);
        break;
      case "fault":
        throw libraryError(step.fault);
    }
  }
  return NO_MATCH;
}

function isAt(subject: string, position: number, set: ByteSet): boolean {
  return position < subjectLength && set[byteAt(subject, position)] === 1;
}

/** Passes over members of the set, or with a `membership` of 0 over all others. */
function skip(subject: string, start: number, set: ByteSet, membership: 0 | 1): number {
  const end = subjectLength;
  let position = start;
  while (position < end && set[byteAt(subject, position)] === membership) position++;
  meter.fuel -= BYTE_FUEL * (position - start);
  return position;
}

function matchLongest({ set, operand, next }: Step, subject: string, start: number, depth: number): number {
  for (let position = skip(subject, start, set, 1); position >= start + operand; position--) {
    if (position < subjectLength && !isAt(subject, position, next.firstBytes)) continue;
    const end = matchFrom(next, subject, position, depth);
    if (end !== NO_MATCH) return end;
  }
  return NO_MATCH;
}

function matchShortest({ set, next }: Step, subject: string, start: number, depth: number): number {
  const { firstBytes } = next;
  for (let position = start; position < subjectLength; position++) {
    const code = byteAt(subject, position);
    meter.fuel -= BYTE_FUEL;
    const end = firstBytes[code] === 1 ? matchFrom(next, subject, position, depth) : NO_MATCH;
    if (end !== NO_MATCH || set[code] === 0) return end;
  }
  return matchFrom(next, subject, subjectLength, depth);
}

function endOfBalanced({ set: opener, operand: closer }: Step, subject: string, start: number): number {
  if (!isAt(subject, start, opener)) return NO_MATCH;
  let open = 1;
  let position = start + 1;
  for (; open > 0 && position < subjectLength; position++) {
    const code = byteAt(subject, position);
    open += code === closer ? -1 : opener[code];
  }
  spend(BYTE_FUEL * (position - start));
  return open === 0 ? position : NO_MATCH;
}

/** Both ends of the subject count as a zero byte. */
function isFrontier(set: ByteSet, subject: string, position: number): boolean {
  const before = position > 0 ? byteAt(subject, position - 1) : 0;
  const after = position < subjectLength ? byteAt(subject, position) : 0;
  return set[before] === 0 && set[after] === 1;
}

function endOfCopy(capture: number, subject: string, start: number): number {
  const text = subject.slice(marks[2 * capture], marks[2 * capture + 1]);
  const end = start + text.length;
  spend(40 + (text.length >> 4));
  return subject.slice(start, end) === text ? end : NO_MATCH;
}
