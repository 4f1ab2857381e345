/**
 * The unboxed forms of numbers, and the ways between them and ordinary values.
 *
 * An ordinary float lives on V8's heap, and telling it from an integer takes a rounding. So a value that arithmetic
 * has made, or will use, is split over three JS variables: its kind, a double, and the value itself for when it is not
 * a number that a double can hold. The double stays in a register even on paths that have called a metamethod.
 */
import type { EmitContext, Emitted } from "./emit-context.ts";

/** Two kinds combine by `|` into the kind of their sum. Anything else has the kind 3. */
export const INTEGER = "0";
export const FLOAT = "1";

/** Code for the parts of an operand, each of which may be repeated. */
export interface Parts {
  readonly kind: string;
  readonly double: string;
  /** The operand in its ordinary form. */
  readonly ordinary: string;
}

/** `value` is the result whenever all of `guards` hold. An empty guard always holds. */
export interface FastPath {
  readonly guards: readonly string[];
  readonly value: string;
}

export function allOf(guards: readonly string[]): string {
  return [...new Set(guards)].filter((guard) => guard !== "").join("&&");
}

export function choose({ guards, value }: FastPath, otherwise: () => string): string {
  const test = allOf(guards);
  return test === "" ? `(${value})` : `(${test}?${value}:${otherwise()})`;
}

/** Whether an atom is a number that `doubleCode` gives exactly. */
export function isNumberTest({ code, type }: Emitted): string {
  if (type === "split") return `${code}k<2`;
  return type === "int" || type === "float" ? "" : `typeof ${code}==="number"`;
}

export function doubleCode({ code, type }: Emitted): string {
  return type === "split" ? `${code}d` : code;
}

/** The ordinary form, which is the only one that may leave the function. */
export function ordinaryCode({ code, type }: Emitted): string {
  if (type === "split") return `unsplit(${code}k,${code}d,${code}o)`;
  return type === "float" ? `float(${code})` : code;
}

/** The same, with the common cases in place. */
export function quickOrdinaryCode(value: Emitted): string {
  if (value.type !== "split") return ordinaryCode(value);
  const [kind, double] = [`${value.code}k`, `${value.code}d`];
  return `(${kind}===0||${kind}===1&&floor(${double})!==${double}?${double}:${ordinaryCode(value)})`;
}

/** Adds the step that finds an atom's kind, if that is not known. */
export function partsOf(context: EmitContext, atom: Emitted): Parts {
  const { code, type } = atom;
  const ordinary = ordinaryCode(atom);
  if (type === "int" || type === "float") return { kind: type === "int" ? INTEGER : FLOAT, double: code, ordinary };
  const name = type === "split" ? code : context.splitScratch();
  if (type !== "split") context.step(classify(context, name, code));
  return { kind: `${name}k`, double: `${name}d`, ordinary };
}

/** Assigns any value to a variable, in the variable's form. A `float` variable is given only floats. */
export function assignment(context: EmitContext, target: Emitted, value: Emitted): string {
  const name = target.code;
  if (target.type !== "split") return `${name}=${target.type === "float" ? value.code : quickOrdinaryCode(value)}`;
  if (value.type === "split") return ["k", "d", "o"].map((part) => `${name}${part}=${value.code}${part}`).join(",");
  if (value.type === "int" || value.type === "float") {
    return `${name}d=${value.code},${name}k=${value.type === "int" ? INTEGER : FLOAT}`;
  }
  return `${name}o=${value.code},${classify(context, name, `${name}o`)}`;
}

/** Splits an ordinary value by calls alone. The `+` tells V8 that the result is a number. */
export function splitByCalls(name: string, ordinary: string): string {
  return `${name}d=+doubleOf(${ordinary}),${name}k=kindOf(${ordinary})`;
}

function classify(context: EmitContext, name: string, ordinary: string): string {
  if (!context.isInlining) return splitByCalls(name, ordinary);
  const double = `${name}d`;
  const number = `${double}=+${ordinary},${name}k=(${double}|0)===${double}||isSafeInteger(${double})?0:1`;
  return `typeof ${ordinary}==="number"?(${number}):(${splitByCalls(name, ordinary)})`;
}
