// A term is a hash of one scalar and the place where it stands. A tuple is indexed under all of its terms, and has
// every term of any pattern that it matches. Terms only narrow a search, so a collision costs time and nothing else.
//
// The low bits are the end of the value itself, so that consecutive numbers and ids share pages of the index.
// Terms are stored: changing how they are made changes the format.

import { printJson } from "./json.ts";
import { isScalar, type Pattern, PatternVariable, type Scalar } from "./pattern.ts";
import { asLuaSeesIt } from "./shape.ts";
import type { Value } from "./value.ts";

const LOW_RANGE = 2 ** 20;
const TERM_RANGE = 2 ** 52;
const ROOT = 1;

/** A longer list inside a tuple is taken for bulk data, which nobody spells out in a pattern. */
const LONGEST_INDEXED_LIST = 32;

export function termsOf(pattern: Pattern): number[] {
  const terms: number[] = [];
  collect(pattern, ROOT, terms, Number.POSITIVE_INFINITY);
  return terms;
}

function collect(part: Pattern, place: number, terms: number[], longestList: number): void {
  if (part instanceof PatternVariable) return;
  if (isScalar(part)) {
    terms.push(termOf(place, part));
  } else if (!Array.isArray(part)) {
    for (const key of Object.keys(part)) collect(part[key], hash(place, key, key.length), terms, LONGEST_INDEXED_LIST);
  } else if (part.length <= longestList) {
    const list = mix(place, -1 - part.length);
    for (let index = 0; index < part.length; index++)
      collect(part[index], mix(list, index), terms, LONGEST_INDEXED_LIST);
  }
}

/** A hash of each key of each map, with the place of that map. */
export function keyPlacesOf(part: Value, place = ROOT): number[] {
  if (isScalar(part)) return [];
  if (Array.isArray(part)) return part.flatMap((item, index) => keyPlacesOf(item, mix(place, index)));
  return Object.keys(part).flatMap((key) => {
    const inner = hash(place, key, key.length);
    return [inner, ...keyPlacesOf(part[key], inner)];
  });
}

function termOf(place: number, scalar: Scalar): number {
  if (Number.isSafeInteger(scalar)) {
    const high = Math.floor((scalar as number) / LOW_RANGE);
    return mix(mix(place, high), high / 2 ** 32) * LOW_RANGE + ((scalar as number) - high * LOW_RANGE);
  }
  const seen = asLuaSeesIt(scalar);
  return termOfText(typeof seen === "string" ? seen : printJson(seen), place);
}

export function termOfText(text: string, place = ROOT): number {
  const { length } = text;
  const low = ((text.charCodeAt(length - 2) & 1023) << 10) | (text.charCodeAt(length - 1) & 1023);
  return hash(place, text, length - 2) * LOW_RANGE + low;
}

/** Equal for equal arguments, and seldom otherwise. */
export function fingerprintOf(text: string, bytes: Uint8Array): number {
  return bytes.reduce(mix, hash(ROOT, text, text.length));
}

/** Moves terms to a part of the index that belongs to `partition`. */
export function placeTerms(partition: string, terms: readonly number[]): number[] {
  const shift = hash(ROOT, partition, partition.length) * LOW_RANGE;
  return terms.map((term) => (term + shift) % TERM_RANGE);
}

function hash(seed: number, text: string, length: number): number {
  let state = mix(seed, length);
  for (let index = 0; index < length; index++) state = mix(state, text.charCodeAt(index));
  return state;
}

function mix(state: number, word: number): number {
  const spread = Math.imul(state ^ word, 0x9e3779b1);
  return Math.imul(spread ^ (spread >>> 15), 0x85ebca6b) >>> 0;
}
