/**
 * `math.random` is xoshiro256**, as in Lua 5.4, so a given seed draws the same numbers here as there.
 * Its four 64-bit words are kept in the continuation as eight signed halves, low half first.
 */
import { ArgumentError, libraryError } from "../runtime/errors.ts";
import { spend } from "../runtime/meter.ts";
import { float, integer, toDouble, toInteger } from "../runtime/numbers.ts";
import type { LuaInteger, LuaNumber, LuaValue } from "../runtime/value.ts";
import { vm } from "../runtime/vm.ts";
import { checkInteger, checkNumber, optionalInteger } from "./arguments.ts";
import { plus } from "./list-access.ts";

const STATE_HALVES = 8;
const WARM_UP_DRAWS = 16;
const HALF = 2 ** 32;

/** The halves of the last number drawn. */
const drawn = new Uint32Array(2);

export function random(...args: LuaValue[]): LuaNumber {
  draw();
  if (args.length === 0) return float((drawn[1] * 2 ** 21 + (drawn[0] >>> 11)) / 2 ** 53);
  if (args.length > 2) throw libraryError("wrong number of arguments");
  const low = args.length === 1 ? 1 : checkInteger(args[0], 1);
  const high = checkInteger(args[args.length - 1], args.length);
  if (args.length === 1 && high === 0) return integer(drawnBits());
  if (low > high) throw new ArgumentError(1, "interval is empty");
  if (typeof low === "number" && typeof high === "number" && high - low < HALF) return low + drawUpTo(high - low);
  return plus(low, drawWideUpTo(BigInt(high) - BigInt(low)));
}

export function randomseed(...args: LuaValue[]): LuaInteger[] {
  const first = args.length === 0 ? drawSeed() : seedFrom(checkNumber(args[0], 1));
  const second = optionalInteger(args[1], 2, 0);
  seed(halvesOf(first), halvesOf(second));
  return [first, second];
}

function drawSeed(): LuaInteger {
  draw();
  return integer(drawnBits());
}

function seedFrom(number: LuaNumber): LuaInteger {
  return toInteger(number) ?? toInteger(Math.floor(toDouble(number))) ?? 0;
}

function halvesOf(value: LuaInteger): number[] {
  return [0n, 32n].map((shift) => Number(BigInt.asIntN(32, BigInt(value) >> shift)));
}

function seed(first: number[], second: number[]): void {
  vm.world.random = [...first, 0xff, 0, ...second, 0, 0];
  for (let turn = 0; turn < WARM_UP_DRAWS; turn++) draw();
}

/** Masks the draw and tries again while it is too large, which leaves no bias. */
function drawUpTo(most: number): number {
  const mask = most === 0 ? 0 : -1 >>> Math.clz32(most);
  while ((drawn[0] & mask) >>> 0 > most) draw();
  return (drawn[0] & mask) >>> 0;
}

function drawWideUpTo(most: bigint): bigint {
  spend(400);
  const bits = most === 0n ? 0 : most.toString(2).length;
  while (BigInt.asUintN(bits, drawnBits()) > most) draw();
  return BigInt.asUintN(bits, drawnBits());
}

function drawnBits(): bigint {
  spend(80);
  return (BigInt(drawn[1]) << 32n) | BigInt(drawn[0]);
}

function draw(): void {
  if (vm.world.random.length !== STATE_HALVES) seed(vm.world.random, [0, 0]);
  spend(25);
  const state = vm.world.random;
  const low1 = state[2];
  const high1 = state[3];

  // The output is word 1 times five, rotated left by seven, times nine.
  const lowTimesFive = (low1 >>> 0) * 5;
  const highTimesFive = high1 * 5 + Math.floor(lowTimesFive / HALF);
  const lowTimesNine = (((lowTimesFive << 7) | (highTimesFive >>> 25)) >>> 0) * 9;
  drawn[0] = lowTimesNine;
  drawn[1] = ((highTimesFive << 7) | (lowTimesFive >>> 25)) * 9 + Math.floor(lowTimesNine / HALF);

  const low2 = state[4] ^ state[0];
  const high2 = state[5] ^ state[1];
  const low3 = state[6] ^ low1;
  const high3 = state[7] ^ high1;
  state[0] = state[0] ^ low3;
  state[1] = state[1] ^ high3;
  state[2] = low1 ^ low2;
  state[3] = high1 ^ high2;
  // Word 2 takes in word 1 shifted left by 17, and word 3 is rotated left by 45.
  state[4] = low2 ^ (low1 << 17);
  state[5] = high2 ^ ((high1 << 17) | (low1 >>> 15));
  state[6] = (high3 << 13) | (low3 >>> 19);
  state[7] = (low3 << 13) | (high3 >>> 19);
}
