/**
 * A shape lists a table's keys, other than those of its array part, in the order in which they were first set.
 *
 * Records with the same keys share one shape, which never changes. Any other table owns a private shape and changes
 * it in place. Which of the two a table has depends on what else ran in this process, so nothing that a program can
 * observe may depend on it.
 */
import { KeyIndex } from "./key-index.ts";
import type { LuaValue } from "./value.ts";

const MAX_SHARED_KEYS = 64;
const MAX_SHARED_SHAPES = 20_000;
const MAX_SCANNED_KEYS = 8;
/** Keys computed at run time are usually data, and would fill the tree with shapes that are used once. */
const MAX_COMPUTED_KEYS = 24;
const MAX_COMPUTED_BRANCHES = 64;
const MAX_COMPUTED_KEY_BYTES = 40;
const UNCACHED = -1;

let lastShapeId = 0;
let branchingShapes: Shape[] = [];
let sharedShapeCount = 0;

export class Shape {
  /** What inline caches compare. It changes whenever the slot of any string key does. */
  id = UNCACHED;
  /** Slot 0 belongs to no key and always holds nil, so a missing key needs no test of its own. */
  readonly keys: LuaValue[];
  readonly isShared: boolean;
  /** The slots of `__index` and `__newindex`, which every access to a missing key asks for. */
  indexSlot = 0;
  newIndexSlot = 0;
  hasNumberKeys = false;
  #index: KeyIndex | undefined = undefined;
  #branches: Map<string, Shape> | undefined = undefined;

  constructor(keys: LuaValue[], isShared: boolean) {
    this.keys = keys;
    this.isShared = isShared;
    for (let slot = 1; slot < keys.length; slot++) this.#notice(keys[slot], slot);
  }

  slotOf(key: LuaValue): number {
    if (typeof key === "string") return this.slotOfString(key);
    if (this.isShared) return 0;
    return this.keys.length > MAX_SCANNED_KEYS ? this.#indexed().find(key) : Math.max(0, this.keys.indexOf(key));
  }

  slotOfString(key: string): number {
    const { keys } = this;
    if (keys.length > MAX_SCANNED_KEYS) return this.#indexed().findString(key);
    for (let slot = 1; slot < keys.length; slot++) if (keys[slot] === key) return slot;
    return 0;
  }

  /** A key that is written has often just been read, and need not be hashed again. */
  slotToWrite(key: LuaValue): number {
    const index = this.#index;
    if (typeof key === "string" && index !== undefined && index.lastSlot !== 0 && this.keys[index.lastSlot] === key)
      return index.lastSlot;
    return this.slotOf(key);
  }

  #indexed(): KeyIndex {
    this.#index ??= new KeyIndex(this.keys);
    return this.#index;
  }

  cacheId(): number {
    if (this.id === UNCACHED) this.id = ++lastShapeId;
    return this.id;
  }

  /** The shape with one more key. `isSpelledOut` says that the key stands in a program's source. */
  with(key: LuaValue, isSpelledOut: boolean): Shape {
    if (this.isShared) {
      const shared = typeof key === "string" ? this.#branch(key, isSpelledOut) : undefined;
      return shared ?? new Shape([...this.keys, key], false);
    }
    this.id = UNCACHED;
    this.#index?.add(key, this.keys.length);
    this.#notice(key, this.keys.length);
    this.keys.push(key);
    return this;
  }

  /** Retires the slot of a number that now belongs to the array part. Only private shapes hold numbers. */
  retire(slot: number): void {
    this.keys[slot] = undefined;
  }

  #notice(key: LuaValue, slot: number): void {
    if (typeof key !== "string") this.hasNumberKeys ||= typeof key === "number";
    else if (key === "__index") this.indexSlot = slot;
    else if (key === "__newindex") this.newIndexSlot = slot;
  }

  #branch(key: string, isSpelledOut: boolean): Shape | undefined {
    const known = this.#branches?.get(key);
    if (known !== undefined) return known;
    if (this.keys.length > (isSpelledOut ? MAX_SHARED_KEYS : MAX_COMPUTED_KEYS)) return undefined;
    const isCrowded = (this.#branches?.size ?? 0) >= MAX_COMPUTED_BRANCHES * (this === EMPTY_SHAPE ? 16 : 1);
    if (!isSpelledOut && (isCrowded || key.length > MAX_COMPUTED_KEY_BYTES)) return undefined;

    if (++sharedShapeCount > MAX_SHARED_SHAPES) Shape.#forgetBranches();
    if (this.#branches === undefined) {
      this.#branches = new Map();
      branchingShapes.push(this);
    }
    const ownKey = interned(key);
    const shape = new Shape([...this.keys, ownKey], true);
    this.#branches.set(ownKey, shape);
    return shape;
  }

  /** Bounds the tree. Shapes in use stay valid; they are only no longer found. */
  static #forgetBranches(): void {
    for (const shape of branchingShapes) shape.#branches = undefined;
    branchingShapes = [];
    sharedShapeCount = 0;
  }
}

export const EMPTY_SHAPE: Shape = new Shape([undefined], true);

/** The shape with these distinct keys, given from slot 1 on. It is shared unless there are very many. */
export function shapeOf(keys: readonly string[]): Shape {
  return keys.reduce((shape, key) => shape.with(key, true), EMPTY_SHAPE);
}

/** The engine's own copy of a string, which it compares by address and which holds on to no larger string. */
export function interned(text: string): string {
  const holder: Record<string, true> = Object.create(null);
  holder[text] = true;
  return Object.keys(holder)[0];
}
