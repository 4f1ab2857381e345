/** The runtime's side of the unboxed numbers that `compiler/emit-numbers.ts` describes. */
import { float } from "./numbers.ts";
import { LuaFloat, type LuaValue } from "./value.ts";

export function kindOf(value: LuaValue): number {
  if (typeof value === "number") return Number.isSafeInteger(value) ? 0 : 1;
  return value instanceof LuaFloat ? 1 : 3;
}

export function doubleOf(value: LuaValue): number {
  if (typeof value === "number") return value;
  return value instanceof LuaFloat ? value.value : 0;
}

export function unsplit(kind: number, double: number, other: LuaValue): LuaValue {
  return kind === 0 ? double : kind === 1 ? float(double) : other;
}

/** A safe integer congruent to the product of two others, as Lua would wrap it; -1 if there is no quick way to one. */
export function productModulo(left: number, right: number, modulus: number): number {
  if (modulus <= 2 ** 32 && (modulus & (modulus - 1)) === 0) return Math.imul(left, right) >>> 0;
  if (left < 0 || right < 0 || left * right >= 2 ** 62 || modulus > 2 ** 36) return -1;
  // The smaller factor is below 2^31, so with the other reduced, each product below is exact.
  const small = Math.min(left, right);
  const large = remainder(Math.max(left, right), modulus);
  return remainder(remainder(large * (small >>> 16), modulus) * 2 ** 16 + large * (small & 0xffff), modulus);
}

function remainder(value: number, modulus: number): number {
  return value - Math.floor(value / modulus) * modulus;
}
