/**
 * Finds the slot of a key among many. Short strings and 32-bit integers are hashed here: the engine's `Map` leaves
 * generated code to hash each new string, and compares it with every other in its bucket.
 */
import { byteAt, lengthOf } from "../syntax/characters.ts";
import { meter } from "./meter.ts";
import type { LuaValue } from "./value.ts";

const LONGEST_HASHED = 24;
const FIRST_CAPACITY = 32;
/** Such a key is left to the `Map`. No hash is even. */
const UNHASHED = 0;
/** Makes it hard to choose keys that collide. Nothing that a program can observe depends on it. */
const SEED = (Math.random() * 2 ** 32) | 0;

export class KeyIndex {
  /** Where a string was last found. */
  lastSlot = 0;
  readonly #keys: readonly LuaValue[];
  /** Pairs of a hash and a slot, at most half full. A key that has been retired from `keys` matches nothing. */
  #entries: number[] = emptyEntries(FIRST_CAPACITY);
  #count = 0;
  #others: Map<LuaValue, number> | undefined = undefined;

  constructor(keys: readonly LuaValue[]) {
    this.#keys = keys;
    for (let slot = 1; slot < keys.length; slot++) if (keys[slot] !== undefined) this.add(keys[slot], slot);
  }

  /** Gives 0 for a key that is missing. */
  find(key: LuaValue): number {
    if (typeof key === "string") return this.findString(key);
    return typeof key === "number" ? this.findNumber(key) : this.#findOther(key);
  }

  findString(key: string): number {
    const hash = hashOfString(key);
    if (hash === UNHASHED) return this.#findOther(key);
    const entries = this.#entries;
    for (let at = probe(entries, hash, hash); entries[at] !== UNHASHED; at = probe(entries, hash, at + 2)) {
      this.lastSlot = entries[at + 1];
      if (this.#keys[this.lastSlot] === key) return this.lastSlot;
    }
    return 0;
  }

  /** The same loop again, so that V8 sees one type of key in each. */
  findNumber(key: number): number {
    const hash = hashOfNumber(key);
    if (hash === UNHASHED) return this.#findOther(key);
    const entries = this.#entries;
    for (let at = probe(entries, hash, hash); entries[at] !== UNHASHED; at = probe(entries, hash, at + 2)) {
      if (this.#keys[entries[at + 1]] === key) return entries[at + 1];
    }
    return 0;
  }

  add(key: LuaValue, slot: number): void {
    const hash = typeof key === "string" ? hashOfString(key) : typeof key === "number" ? hashOfNumber(key) : UNHASHED;
    if (hash === UNHASHED) {
      this.#others ??= new Map();
      this.#others.set(key, slot);
      return;
    }
    if (4 * ++this.#count > this.#entries.length) this.#grow();
    insert(this.#entries, hash, slot);
  }

  #findOther(key: LuaValue): number {
    const slot = this.#others?.get(key) ?? 0;
    return this.#keys[slot] === undefined ? 0 : slot;
  }

  #grow(): void {
    const old = this.#entries;
    const entries = emptyEntries(old.length);
    for (let at = 0; at < old.length; at += 2) if (old[at] !== UNHASHED) insert(entries, old[at], old[at + 1]);
    meter.fuel -= old.length;
    this.#entries = entries;
  }
}

function emptyEntries(capacity: number): number[] {
  return new Array<number>(2 * capacity).fill(UNHASHED);
}

/** The first entry from `start` on that has this hash, or is empty. */
function probe(entries: readonly number[], hash: number, start: number): number {
  const mask = entries.length - 2;
  let at = start & mask;
  while (entries[at] !== hash && entries[at] !== UNHASHED) at = (at + 2) & mask;
  return at;
}

function insert(entries: number[], hash: number, slot: number): void {
  const at = probe(entries, UNHASHED, hash);
  entries[at] = hash;
  entries[at + 1] = slot;
}

function hashOfString(key: string): number {
  const length = lengthOf(key);
  if (length > LONGEST_HASHED) return UNHASHED;
  let hash = SEED ^ length;
  for (let offset = 0; offset < length; offset++) hash = Math.imul(hash ^ byteAt(key, offset), 0x01000193);
  return mixed(hash);
}

function hashOfNumber(key: number): number {
  return (key | 0) === key ? mixed(Math.imul(key ^ SEED, 0x9e3779b1)) : UNHASHED;
}

/** Odd, and small enough for V8 to hold unboxed on any platform. */
function mixed(hash: number): number {
  const product = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
  return (((product ^ (product >>> 16)) << 2) >> 2) | 1;
}
