import { allocate, spend } from "../runtime/meter.ts";
import { STRING_BYTES } from "../runtime/to-text.ts";
import { byteAt, lengthOf } from "../syntax/characters.ts";

/** From this length up, V8 makes a slice point into its parent instead of copying. */
const SHORTEST_SHARED_SLICE = 13;
/** Up to this length, adding strings gives a flat one, and sooner than any other way. */
export const LONGEST_FLAT_SUM = 12;
const SMALL_PARENT_BYTES = 256;

/** The bytes from `start` up to `end`. A small piece is copied, or it would keep a large string alive uncounted. */
export function substring(text: string, start: number, end: number): string {
  const length = end - start;
  if (length === 1) return String.fromCharCode(byteAt(text, start));
  if (length <= 0) return "";
  allocate(STRING_BYTES + length);
  const piece = String.prototype.slice.call(text, start, end);
  const mayShare = length < SHORTEST_SHARED_SLICE || lengthOf(text) <= SMALL_PARENT_BYTES + 2 * length;
  return mayShare ? piece : flatCopy(piece);
}

/** `string.sub`, with Lua's positions. */
export function slice(text: string, first: number, last: number): string {
  const length = lengthOf(text);
  return substring(text, startOffset(first, length), endOffset(last, length));
}

/** A copy in one piece. A string made by joining is a tree of its parts, which can far outweigh its bytes. */
export function flatCopy(text: string): string {
  if (lengthOf(text) <= LONGEST_FLAT_SUM) return text;
  spend(30 + (text.length >> 4));
  return ` ${text}`.slice(1);
}

/** The offset at which a range starts, given Lua's position: from 1, or from the end if negative. */
export function startOffset(position: number, length: number): number {
  if (position > 0) return position - 1;
  return position === 0 ? 0 : Math.max(0, length + position);
}

/** The offset just past a range, given Lua's position of its last byte. */
export function endOffset(position: number, length: number): number {
  return position >= 0 ? Math.min(position, length) : Math.max(0, length + position + 1);
}
