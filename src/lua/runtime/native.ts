/**
 * Library functions. One takes Lua values and returns `Results`; with a rest parameter it can tell nil from nothing.
 * It throws an `ArgumentError` or a `libraryError`, and calls back into Lua through `callNow`.
 *
 * Saved states refer to natives by name, so a name is part of the stored format.
 */
import type { LuaError } from "./errors.ts";
import type { Frame } from "./frame.ts";
import { type Code, type Definition, LuaFunction, type LuaValue, type Results, type Slot } from "./value.ts";

/** For the few natives that leave a frame of their own on the stack. */
export interface Continuation {
  resume(frame: Frame, input: Results): Results;
  recover?(frame: Frame, error: LuaError): Results;
}

export interface LibraryModule {
  /** The global that holds the module's table; `_G` puts the fields among the globals. */
  readonly name: string;
  readonly fields: Readonly<Record<string, LuaValue>>;
  /** Fields that hold the running continuation's table of another module, by that module's name. */
  readonly links?: Readonly<Record<string, string>>;
  /** A hidden module is no global: natives reach its table with `libraryTable(name)`. */
  readonly isHidden?: boolean;
  /** A private table is bookkeeping, of which a forked state gets no copy. */
  readonly isPrivate?: boolean;
  /** Natives that are no field but can appear in a saved state, such as iterators. */
  readonly internals?: readonly LuaFunction[];
}

class NativeDefinition implements Definition {
  readonly name: string;
  readonly isNative = true;
  readonly resume: Definition["resume"];
  readonly recover: Definition["recover"];

  constructor(name: string, frames: Continuation | undefined) {
    this.name = name;
    this.resume = frames?.resume ?? passThrough;
    this.recover = frames?.recover;
  }

  placeOf(): undefined {
    return undefined;
  }
}

function passThrough(_frame: Frame, input: Results): Results {
  return input;
}

export function native(name: string, code: Code, frames?: Continuation): LuaFunction {
  return new LuaFunction(code, new NativeDefinition(name, frames), []);
}

/** A native that is never called, and exists only as a frame. */
export function continuation(name: string, frames: Continuation): LuaFunction {
  return native(name, () => undefined, frames);
}

/** Natives named `module.key`, by key. */
export function natives(module: string, codes: Readonly<Record<string, Code>>): Record<string, LuaFunction> {
  const prefix = module === "_G" ? "" : `${module}.`;
  return Object.fromEntries(Object.entries(codes).map(([key, code]) => [key, native(prefix + key, code)]));
}

/** A native with state, which it reads as `this.upvalues`. What changes must be a `Cell`, written with `set`. */
export function closeOver(template: LuaFunction, upvalues: Slot[]): LuaFunction {
  return new LuaFunction(template.code, template.definition, upvalues);
}

/** True of the library's own functions, which all continuations share, and false of closures. */
export function isSharedNative(callee: LuaFunction): boolean {
  return callee.definition.isNative && callee.upvalues.length === 0;
}
