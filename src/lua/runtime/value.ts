/**
 * How Lua values are held. Each value has exactly one form, so `===` decides all but mixed numeric equality:
 *
 * - nil is `undefined`, and a string is a JS string of one byte a character.
 * - An integer is a JS number while it is a safe integer (never -0), and a `bigint` beyond that.
 * - A float is a JS number unless that would read as an integer: then it is a `LuaFloat`.
 */
import type { LuaCoroutine } from "./coroutine.ts";
import type { LuaError } from "./errors.ts";
import type { Frame } from "./frame.ts";
import type { LuaTable } from "./table.ts";

export type LuaInteger = number | bigint;
export type LuaNumber = LuaInteger | LuaFloat;
export type LuaValue = undefined | boolean | string | LuaNumber | LuaTable | LuaFunction | LuaCoroutine | LuaUserdata;

/** One value stands for itself; none or several are an array, which nobody may change afterwards. */
export type Results = LuaValue | LuaValue[];

/** What a frame or a closure holds: a value, a shared variable, or a list such as `...`. */
export type Slot = LuaValue | Cell | LuaValue[];

export const NO_VALUES: LuaValue[] = [];

/** Something with identity, which a saved state refers to by id. */
export interface HeapObject {
  /** Zero until the object is saved or its address is shown. */
  id: number;
  /** The generation of the base that holds this object; complemented while a census visits it. */
  mark: number;
}

/** The write barrier. An object that is stored and unchanged tells its journal before it changes. */
export interface Journal {
  noteEdit(table: LuaTable, key: LuaValue, value: LuaValue): void;
  noteRewrite(object: LuaTable | Cell | LuaCoroutine): void;
}

export class LuaFloat {
  readonly value: number;

  constructor(value: number) {
    this.value = value;
  }

  get typeName(): string {
    return "number";
  }
}

/** A unique constant of the library, such as `json.null`. It is stored by name. */
export class LuaUserdata {
  readonly name: string;
  /** What `tostring` gives. */
  readonly text: string;

  constructor(name: string, text: string) {
    this.name = name;
    this.text = text;
  }

  get typeName(): string {
    return "userdata";
  }
}

/** A variable that closures share and that is assigned after its declaration. */
export class Cell implements HeapObject {
  value: LuaValue;
  journal: Journal | undefined = undefined;
  id = 0;
  mark = 0;

  constructor(value: LuaValue) {
    this.value = value;
  }

  set(value: LuaValue): void {
    if (this.journal !== undefined) this.journal.noteRewrite(this);
    this.value = value;
  }
}

export type Code = (this: LuaFunction, ...args: LuaValue[]) => Results;

/** What all closures of one function have in common, whether compiled or native. */
export interface Definition {
  readonly name: string;
  readonly isNative: boolean;
  /** Goes on from a saved frame, given the results of the call that it was waiting in. */
  resume(frame: Frame, input: Results): Results;
  /** Present on frames that catch errors. */
  readonly recover: ((frame: Frame, error: LuaError) => Results) | undefined;
  /** Where a frame stands, or nothing for a native. */
  placeOf(frame: Frame): Place | undefined;
}

export interface Place {
  readonly chunk: string;
  readonly line: number;
}

/** One class serves compiled and native functions, so that every call site sees a single hidden class. */
export class LuaFunction implements HeapObject {
  /** A Lua function's changes as better code is generated for it. */
  code: Code;
  readonly definition: Definition;
  readonly upvalues: Slot[];
  id = 0;
  mark = 0;

  constructor(code: Code, definition: Definition, upvalues: Slot[]) {
    this.code = code;
    this.definition = definition;
    this.upvalues = upvalues;
  }

  get typeName(): string {
    return "function";
  }
}

export function typeName(value: LuaValue): string {
  // V8 makes each of these tests one instruction, and a `switch` on `typeof` a call.
  if (typeof value === "object") return value.typeName;
  if (typeof value === "string") return "string";
  if (typeof value === "boolean") return "boolean";
  return value === undefined ? "nil" : "number";
}

export function isTruthy(value: LuaValue): boolean {
  return value !== undefined && value !== false;
}

export function firstOf(results: Results): LuaValue {
  return Array.isArray(results) ? results[0] : results;
}

export function listOf(results: Results): LuaValue[] {
  return Array.isArray(results) ? results : [results];
}

export function resultsOf(values: LuaValue[]): Results {
  return values.length === 1 ? values[0] : values;
}
