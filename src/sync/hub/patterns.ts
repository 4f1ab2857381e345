// A hub indexes only the outer scalars of a tuple, since each costs a row: those of a map, or the first few of a list.

import { READABLE, SORTS } from "../../dataspace/search.ts";
import type { Sort } from "../../executor/space-packet.ts";
import { isScalar, MAX_TUPLE_DEPTH } from "../../values/pattern.ts";
import { CONSTANT, constantsOf, type Shape } from "../../values/shape.ts";
import { termOfText } from "../../values/terms.ts";
import type { Value } from "../../values/value.ts";
import { malformed } from "../checks.ts";
import type { Ask } from "../frames.ts";

const INDEXED_POSITIONS = 6;
const SPELLED_CONSTANT = /"(?:[^"\\]|\\.)*",|[^,]*,/g;

/** An ask whose shape has been checked. */
export type Asking = Ask & { parsed: Shape };

export function readAsk(ask: Ask): Asking {
  let parsed: unknown;
  try {
    parsed = JSON.parse(ask.shape);
  } catch {
    // It is refused below.
  }
  if (!isShape(parsed, MAX_TUPLE_DEPTH + 1, ask.shape.length)) throw malformed("an ask", "its shape is none");
  // The right to send a request is no right to take the replies to others.
  const isAddressed = Array.isArray(parsed) && parsed[0] === CONSTANT;
  if (ask.mode === "exchange" && !isAddressed) throw malformed("an ask", "it waits for a reply to no one request");
  return { ...ask, parsed };
}

function isShape(part: unknown, depth: number, highest: number): part is Shape {
  if (typeof part === "number") return Number.isInteger(part) && part >= 0 && part <= highest;
  if (typeof part !== "object" || part === null || depth === 0) return false;
  return Object.values(part).every((inner) => isShape(inner, depth - 1, highest));
}

export function matches({ mode, parsed, constants }: Asking, sort: Sort, tuple: Value): boolean {
  return SORTS[mode].includes(sort) && constantsOf(parsed, tuple) === constants;
}

function isIndexed(sort: Sort, outer: object, key: string): boolean {
  return !Array.isArray(outer) || Number(key) < (READABLE.includes(sort) ? INDEXED_POSITIONS : 1);
}

function termOf(sort: Sort, key: string, spelled: string): number {
  return termOfText(`${READABLE.includes(sort) ? "" : sort}:${key}:${spelled.slice(0, -1)}`);
}

export function termsOfTuple(sort: Sort, tuple: Value): number[] {
  const terms: number[] = [];
  for (const [key, part] of Object.entries(tuple as object)) {
    if (!isIndexed(sort, tuple as object, key)) break;
    if (isScalar(part)) terms.push(termOf(sort, key, constantsOf(CONSTANT, part) as string));
  }
  return terms;
}

/** Terms that every match has, the later ones first. With none, every entry must be looked at. */
export function termsOfAsk({ mode, parsed, constants }: Asking): number[] {
  if (typeof parsed === "number") return [];
  const [sort] = SORTS[mode];
  const spelled = constants.match(SPELLED_CONSTANT) ?? [];
  const terms: number[] = [];
  let passed = 0;
  for (const [key, part] of Object.entries(parsed)) {
    if (part === CONSTANT && isIndexed(sort, parsed, key)) terms.unshift(termOf(sort, key, spelled[passed] ?? ""));
    passed += countConstants(part);
  }
  return terms;
}

function countConstants(shape: Shape): number {
  if (typeof shape === "number") return Number(shape === CONSTANT);
  return Object.values(shape).reduce((sum: number, part) => sum + countConstants(part), 0);
}
