/** What the interpreter has seen a function do. It only grows, and nothing that a program can observe depends on it. */
import type { Expression, Statement } from "../compiler/ir.ts";
import type { Shape } from "../runtime/shape.ts";
import { LuaTable } from "../runtime/table.ts";
import { type Definition, LuaFloat, LuaFunction, type LuaValue, type Slot } from "../runtime/value.ts";
import { vm } from "../runtime/vm.ts";

/** The kinds of value, as bits. No value is of two. */
export const Kind = {
  NIL: 1,
  BOOLEAN: 2,
  /** From 0 up to 2^31. */
  SMALL: 4,
  /** From -2^31 up to 0. */
  NEGATIVE: 8,
  /** From 2^31 up to 2^32. */
  UNSIGNED: 16,
  /** Any other safe integer. */
  SAFE: 32,
  BIG: 64,
  BARE_FLOAT: 128,
  BOXED_FLOAT: 256,
  STRING: 512,
  TABLE: 1024,
  FUNCTION: 2048,
  LIST: 4096,
  OTHER: 8192,
} as const;

const LONGEST_ROUTE = 9;

export function kindOf(value: Slot): number {
  if (typeof value === "number") {
    if ((value | 0) === value) return value < 0 ? Kind.NEGATIVE : Kind.SMALL;
    if (value >>> 0 === value) return Kind.UNSIGNED;
    return Number.isSafeInteger(value) ? Kind.SAFE : Kind.BARE_FLOAT;
  }
  if (typeof value === "string") return Kind.STRING;
  if (typeof value === "boolean") return Kind.BOOLEAN;
  if (typeof value === "bigint") return Kind.BIG;
  if (value === undefined) return Kind.NIL;
  if (value instanceof LuaTable) return Kind.TABLE;
  if (value instanceof LuaFunction) return Kind.FUNCTION;
  if (value instanceof LuaFloat) return Kind.BOXED_FLOAT;
  return Array.isArray(value) ? Kind.LIST : Kind.OTHER;
}

/** Something that was the same every time is kept, until it is replaced by this. */
export type Constant<Seen> = Seen | undefined | typeof VARIED;
export const VARIED = null;

export function noted<Seen>(before: Constant<Seen>, now: Seen | typeof VARIED): Constant<Seen> {
  return before === undefined || before === now ? now : VARIED;
}

/** How one place has read or written tables. */
export class Access {
  shape: Constant<Shape> = undefined;
  slot: Constant<number> = undefined;
  /** The shapes that a read passed: the table's, then those of each metatable and its `__index` in turn. */
  route: Constant<Shape[]> = undefined;
  /** Whether the table itself lacked the key, and whether it then had a metatable. */
  hasMissed = false;
  hasInherited = false;
  hasLeftArray = false;

  noteField(object: LuaValue, name: string): void {
    if (!(object instanceof LuaTable)) return;
    const { shape } = object;
    const slot = this.slot && shape === this.shape ? this.slot : shape.slotOfString(name);
    this.shape = noted(this.shape, shape.isShared ? shape : VARIED);
    this.slot = noted(this.slot, slot === 0 ? VARIED : slot);
    if (object.slots[slot] === undefined) this.#noteMiss(object);
  }

  /** Follows `noteField`. */
  noteRoute(object: LuaValue, name: string): void {
    const before = this.route;
    const isOwn = object instanceof LuaTable && this.shape !== VARIED && !this.hasMissed;
    if (before === VARIED || (isOwn && before?.length === 1)) return;
    const route = routeTo(object, name);
    const isSame = route?.length === before?.length && route?.every((shape, index) => shape === before?.[index]);
    this.route = route !== undefined && (before === undefined || isSame) ? route : VARIED;
  }

  noteElement(object: LuaValue, key: LuaValue): void {
    if (!(object instanceof LuaTable) || (typeof key === "number" && object.array[key] !== undefined)) return;
    this.hasLeftArray = true;
    if (object.get(key) === undefined) this.#noteMiss(object);
  }

  #noteMiss(table: LuaTable): void {
    this.hasMissed = true;
    this.hasInherited ||= table.metatable !== undefined;
  }
}

/** A string's route starts at its metatable. There is none unless the field is found, and by way of shared shapes. */
function routeTo(object: LuaValue, name: string): Shape[] | undefined {
  const route: Shape[] = [];
  let current = object;
  while (route.length < LONGEST_ROUTE) {
    let metatable: LuaTable | undefined;
    if (current instanceof LuaTable) {
      route.push(current.shape);
      if (current.get(name) !== undefined) return route.every(({ isShared }) => isShared) ? route : undefined;
      metatable = current.metatable;
    } else if (typeof current === "string" && route.length === 0) {
      metatable = vm.world.stringMetatable;
    }
    if (metatable === undefined) break;
    route.push(metatable.shape);
    current = metatable.slots[metatable.shape.indexSlot];
  }
  return undefined;
}

/** Of an expression, or of a statement that stores or calls. */
export class Observation {
  /** Of its value, or of what a call returned. */
  kinds = 0;
  access: Access | undefined = undefined;
  /** A definition is remembered, and never a closure, which would keep a continuation's objects alive. */
  callee: Constant<Definition> = undefined;
  /** Whether a call has yielded or waited. */
  hasSuspended = false;
}

/** Of an instruction. */
export const Trait = { HAS_RUN: 1, CALLS_METAMETHODS: 2 } as const;

export class Profile {
  /** By variable: the kinds that it has held. */
  readonly variables: Uint16Array;
  /** By `pc`. */
  readonly traits: Uint8Array;
  /** By `pc`: how many times code was generated again because its guards there kept failing. */
  readonly failures: Uint8Array;
  readonly #observations = new Map<Expression | Statement, Observation>();

  constructor(variableCount: number, instructionCount: number) {
    this.variables = new Uint16Array(variableCount);
    this.traits = new Uint8Array(instructionCount);
    this.failures = new Uint8Array(instructionCount);
  }

  of(node: Expression | Statement): Observation {
    let observation = this.#observations.get(node);
    if (observation === undefined) {
      observation = new Observation();
      this.#observations.set(node, observation);
    }
    return observation;
  }

  accessOf(node: Expression | Statement): Access {
    const observation = this.of(node);
    observation.access ??= new Access();
    return observation.access;
  }
}
