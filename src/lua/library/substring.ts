import { allocate, spend } from "../runtime/meter.ts";
import { STRING_BYTES } from "../runtime/to-text.ts";
import { byteAt } from "../syntax/characters.ts";

/** From this length up, V8 makes a slice point into its parent instead of copying. */
const SHORTEST_SHARED_SLICE = 13;
const SMALL_PARENT_BYTES = 256;

/** The bytes from `start` up to `end`. A small piece is copied, or it would keep a large string alive uncounted. */
export function substring(text: string, start: number, end: number): string {
  const length = end - start;
  if (length === 1) return String.fromCharCode(byteAt(text, start));
  if (length <= 0) return "";
  allocate(STRING_BYTES + length);
  const piece = text.slice(start, end);
  const mayShare = length < SHORTEST_SHARED_SLICE || text.length <= SMALL_PARENT_BYTES + 2 * length;
  return mayShare ? piece : flatCopy(piece);
}

/** A copy in one piece. A string made by joining is a tree of its parts, which can far outweigh its bytes. */
export function flatCopy(text: string): string {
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
