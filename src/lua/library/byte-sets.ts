import { isDigit, isHexDigit, isLetter, isSpace } from "../syntax/characters.ts";

/** 1 at each byte that is a member, 0 elsewhere. */
export type ByteSet = Uint8Array;

const BYTES = Array.from({ length: 256 }, (_, code) => code);

function setOf(isMember: (code: number) => boolean): ByteSet {
  const set = new Uint8Array(256);
  for (const code of BYTES) if (isMember(code)) set[code] = 1;
  return set;
}

const isGraphic = (code: number): boolean => code > 0x20 && code < 0x7f;
const CLASS_TESTS: Record<string, (code: number) => boolean> = {
  a: isLetter,
  c: (code) => code < 0x20 || code === 0x7f,
  d: isDigit,
  g: isGraphic,
  l: (code) => isLetter(code) && code >= 0x61,
  p: (code) => isGraphic(code) && !isLetter(code) && !isDigit(code),
  s: isSpace,
  u: (code) => isLetter(code) && code < 0x61,
  w: (code) => isLetter(code) || isDigit(code),
  x: isHexDigit,
  // Lua 5.4 no longer documents this class, but still honours it, and libraries written for 5.1 rely on it.
  z: (code) => code === 0,
};

export const ANY_BYTE: ByteSet = new Uint8Array(256).fill(1);
export const NO_BYTE: ByteSet = new Uint8Array(256);
const literalSets: ByteSet[] = [];
const escapeSets: ByteSet[] = [];

export function literalSet(byte: number): ByteSet {
  literalSets[byte] ??= setOf((code) => code === byte);
  return literalSets[byte];
}

/** What `%` and this byte stand for: a class, its complement for a capital, or the byte itself. */
export function escapeSet(byte: number): ByteSet {
  const test = isLetter(byte) ? CLASS_TESTS[String.fromCharCode(byte | 0x20)] : undefined;
  if (test === undefined) return literalSet(byte);
  escapeSets[byte] ??= setOf((code) => test(code) === byte >= 0x61);
  return escapeSets[byte];
}

/** The set that is written between `[` and `]`. */
export function bracketSet(body: string): ByteSet {
  const set = new Uint8Array(256);
  const isComplement = body[0] === "^";
  for (let index = isComplement ? 1 : 0; index < body.length; index++) {
    if (body[index] === "%") {
      const members = escapeSet(++index < body.length ? body.charCodeAt(index) : 0x5d);
      for (const code of BYTES) set[code] |= members[code];
    } else if (body[index + 1] === "-" && index + 2 < body.length) {
      set.fill(1, body.charCodeAt(index), body.charCodeAt(index + 2) + 1);
      index += 2;
    } else {
      set[body.charCodeAt(index)] = 1;
    }
  }
  if (isComplement) for (const code of BYTES) set[code] ^= 1;
  return set;
}

export function unionOf(left: ByteSet, right: ByteSet): ByteSet {
  return left.map((member, code) => member | right[code]);
}

export function areDisjoint(left: ByteSet, right: ByteSet): boolean {
  for (const code of BYTES) if ((left[code] & right[code]) !== 0) return false;
  return true;
}
