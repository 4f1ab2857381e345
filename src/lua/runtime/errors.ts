/** What is thrown inside the VM. None of it extends `Error`: a JS stack is slow to capture and is never shown. */
import type { LuaValue, Place } from "./value.ts";

export interface TraceEntry {
  readonly name: string;
  /** Absent for a native function. */
  readonly place: Place | undefined;
}

export class LuaError {
  value: LuaValue;
  /** How many frames up stands the function whose position is still to be put before the message; 0 for none. */
  level: number;
  /** The frames that the error has left for good, innermost first. */
  readonly trace: TraceEntry[] = [];

  constructor(value: LuaValue, level: number) {
    this.value = value;
    this.level = level;
  }
}

/** An error from a library function. It gets the position of the call. */
export function libraryError(message: string): LuaError {
  return new LuaError(message, 1);
}

/**
 * A library function's complaint about an argument. Whoever called it completes the message, since only the caller
 * knows the name that it used, whether it was a method call, and how many arguments it passed.
 */
export class ArgumentError extends LuaError {
  readonly position: number;
  /** With `found`, the type that was expected; otherwise the whole complaint. */
  readonly detail: string;
  readonly found: string | undefined;
  /** Set by a caller whose argument count is not known before it runs. */
  argumentCount: number | undefined = undefined;
  isComplete = false;

  constructor(position: number, detail: string, found?: string) {
    super(detail, 1);
    this.position = position;
    this.detail = detail;
    this.found = found;
  }

  complete(name: string, isMethod: boolean, argumentCount: number): void {
    if (this.isComplete) return;
    this.isComplete = true;
    const found = this.position > (this.argumentCount ?? argumentCount) ? "no value" : this.found;
    const complaint = this.found === undefined ? this.detail : `${this.detail} expected, got ${found}`;
    const position = isMethod ? this.position - 1 : this.position;
    this.value =
      position === 0
        ? `calling '${name}' on bad self (${complaint})`
        : `bad argument #${position} to '${name}' (${complaint})`;
  }
}

export const NO_OPERAND = -1;
export const CALLEE = -2;

/**
 * A failed operator, index or call. The code that ran it adds its position and the name of the operand at fault.
 * As in Lua, one that fails inside a library function gets neither.
 */
export class OperationError extends LuaError {
  readonly #operand: number;
  readonly #before: string;
  readonly #after: string;
  #isComplete = false;

  constructor(before: string, operand: number = NO_OPERAND, after = "") {
    super(before + after, 0);
    this.#operand = operand;
    this.#before = before;
    this.#after = after;
  }

  complete(operandNames: readonly string[], isCall: boolean): void {
    if (this.#isComplete) return;
    this.#isComplete = true;
    if (isCall && this.#operand !== CALLEE) return;
    const name = operandNames[isCall ? 0 : this.#operand];
    this.value = name ? `${this.#before} (${name})${this.#after}` : this.#before + this.#after;
    this.level = 1;
  }

  /** Leaves the message as it is, whatever code it passes through. */
  seal(): void {
    this.#isComplete = true;
  }
}

/** A `<close>` variable was given a value without `__close`. The code that declared it knows its name. */
export class UnclosableError extends LuaError {
  constructor() {
    super(undefined, 1);
  }

  complete(name: string): void {
    this.value ??= `variable '${name}' got a non-closable value`;
  }
}

export type Limit = "fuel" | "memory";

/** A limit was reached. Nothing in Lua can catch this. */
export class LimitError extends LuaError {
  readonly limit: Limit;

  constructor(limit: Limit, message: string) {
    super(message, 1);
    this.limit = limit;
  }
}

/** Abandons a step that cannot pause. It is no `LuaError`, so it leaves every frame and handler unseen. */
export class Overrun {}
