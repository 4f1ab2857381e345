/**
 * Arithmetic and bitwise operators. A fast path stands at its own site, so that V8 specialises it to the values seen
 * there, and falls back on the runtime's function, which is right for all values.
 */
import type { EmitContext, Emitted } from "./emit-context.ts";
import { allOf, FLOAT, INTEGER, ordinaryCode, type Parts, partsOf, splitByCalls } from "./emit-numbers.ts";
import { runtimeCall } from "./emit-operators.ts";
import type { BinaryExpression, UnaryExpression } from "./ir.ts";
import { binaryType, smallConstant } from "./types.ts";

const MAX_SAFE = Number.MAX_SAFE_INTEGER;

/**
 * Says that, if `guards` hold, an integer result is needed only modulo something. Hashes and random generators
 * multiply past 2^53 and then mask or divide; knowing this spares them a `bigint`.
 */
export interface Reduction {
  readonly guards: readonly string[];
  /** Code for the modulus; absent when only the low 32 bits are needed. */
  readonly modulus?: string;
}

/** The operands are atoms. */
export function emitArithmetic(
  context: EmitContext,
  node: BinaryExpression,
  left: Emitted,
  right: Emitted,
  reduction: Reduction | undefined,
): Emitted {
  const type = binaryType(node.operator, left.type, right.type, smallConstant(node.right));
  if (type === "float") return { code: `(${floatOperation(node, left.code, right.code)})`, type };
  if (type === "int") return { code: `(${boundedOperation(node, left.code, right.code)})`, type };
  if (!context.isInlining)
    return { code: runtimeCall(context, node, ordinaryCode(left), ordinaryCode(right)), type: "any" };

  const a = partsOf(context, left);
  const b = right.code === left.code ? a : partsOf(context, right);
  const result = context.splitScratch();
  const slow = fallBack(result, runtimeCall(context, node, a.ordinary, b.ordinary));
  const kind = [...new Set([a.kind, b.kind])].filter((part) => part !== INTEGER).join("|") || INTEGER;
  const integerPath = (path: { guards: readonly string[]; value: string }, otherwise: string): string =>
    `${allOf([kind === INTEGER ? "" : `(${kind})===0`, ...path.guards]) || "true"}?(${result}d=${path.value},${result}k=0):${otherwise}`;

  const { operator } = node;
  if (operator === "/" || operator === "^") {
    context.step(`${result}d=${floatOperation(node, a.double, b.double)},(${result}k=${kind}|${FLOAT})!==1&&${slow}`);
  } else if (operator === "+" || operator === "-" || operator === "*") {
    // Adding zero turns the -0 of `0 * -1` into the integer 0.
    const isTooLarge = `${operator === "*" ? `(${result}d+=0)` : `${result}d`}>${MAX_SAFE}||${result}d<${-MAX_SAFE}`;
    const overflow =
      operator === "*" && reduction !== undefined
        ? `(${integerPath(reducedProduct(result, a, b, reduction), slow)})`
        : slow;
    const computed = `${result}d=${a.double}${operator}${b.double}`;
    context.step(`${computed},(${result}k=${kind})!==1&&(${result}k!==0||${isTooLarge})&&${overflow}`);
  } else {
    context.step(integerPath(integerOperation(node, a.double, b.double, reduction), slow));
  }
  return { code: result, type: "split", isAtom: true };
}

/** Negation and complement. The operand is an atom. */
export function emitSignChange(
  context: EmitContext,
  node: UnaryExpression,
  operand: Emitted,
  reduction: Reduction | undefined,
): Emitted {
  const isNegation = node.operator === "-";
  const { code, type } = operand;
  if (isNegation && (type === "int" || type === "float"))
    return { code: `(${type === "int" ? "0" : ""}-${code})`, type };
  const call = `(${context.at(node.line, [node.operand])},${isNegation ? "negate" : "bitNot"}(${ordinaryCode(operand)}))`;
  if (!context.isInlining) return { code: call, type: "any" };
  const { kind, double } = partsOf(context, operand);
  const result = context.splitScratch();
  const slow = fallBack(result, call);
  if (isNegation) {
    context.step(`(${result}k=${kind})===0?${result}d=0-${double}:${kind}===1?${result}d=-${double}:${slow}`);
  } else {
    const [guards, value] = isLowBits(reduction)
      ? [reduction.guards, `~${double}>>>0`]
      : [[`${double}<${MAX_SAFE}`], `-1-${double}`];
    context.step(`${allOf([`${kind}===0`, ...guards])}?(${result}d=${value},${result}k=0):${slow}`);
  }
  return { code: result, type: "split", isAtom: true };
}

/** What an operator lets its operands drop, given the other operand as an atom and what its own result may drop. */
export function reductionFor(
  { operator }: BinaryExpression,
  side: "left" | "right",
  other: Emitted,
  outer: Reduction | undefined,
): Reduction | undefined {
  const { code, type } = other;
  const isInteger =
    type === "int" ? "" : type === "split" ? `${code}k===0` : type === "float" ? "false" : `isSafeInteger(${code})`;
  const double = type === "split" ? `${code}d` : code;
  if (operator === "%") return side === "left" ? { guards: [isInteger, `${double}>0`], modulus: double } : undefined;
  if (operator === "&" && !isLowBits(outer)) return { guards: [isInteger, `${double}>>>0===${double}`] };
  if (outer === undefined) return undefined;
  const isPassedOn =
    outer.modulus === undefined
      ? ["+", "-", "*", "&", "|", "~"].includes(operator)
      : operator === "+" || operator === "-";
  // Each sum could bring the true value nearer to wrapping at 2^63, where it would no longer be congruent.
  const isTooDeep = outer.modulus !== undefined && outer.guards.length > 2;
  return isPassedOn && !isTooDeep ? { ...outer, guards: [...outer.guards, isInteger] } : undefined;
}

function isLowBits(reduction: Reduction | undefined): reduction is Reduction {
  return reduction !== undefined && reduction.modulus === undefined;
}

function fallBack(result: string, call: string): string {
  return `(${result}o=${call},${splitByCalls(result, `${result}o`)})`;
}

function reducedProduct(
  result: string,
  a: Parts,
  b: Parts,
  { guards, modulus }: Reduction,
): { guards: readonly string[]; value: string } {
  if (modulus === undefined) return { guards, value: `imul(${a.double},${b.double})>>>0` };
  return {
    guards: [...guards, `(${result}d=+productModulo(${a.double},${b.double},${modulus}))>=0`],
    value: `${result}d`,
  };
}

function floatOperation({ operator, right: rightNode }: BinaryExpression, left: string, right: string): string {
  if (operator === "//") return `floor(${left}/${right})`;
  if (operator === "%") return `+floatModulo(${left},${right})`;
  if (operator !== "^") return `${left}${operator}${right}`;
  return smallConstant(rightNode) === 2 ? `${left}*${left}` : `+floatPower(${left},${right})`;
}

/** An `int` with a positive constant. */
function boundedOperation({ operator }: BinaryExpression, left: string, right: string): string {
  if (operator === "//") return `floor(${left}/${right})`;
  return operator === "&" ? `(${left}&${right})>>>0` : `${left}>=0?${left}%${right}:modulo(${left},${right})`;
}

function integerOperation(
  node: BinaryExpression,
  a: string,
  b: string,
  reduction: Reduction | undefined,
): { guards: readonly string[]; value: string } {
  const constant = smallConstant(node.right);
  const unless = (isKnown: (value: number) => boolean, guard: string): string =>
    constant !== undefined && isKnown(constant) ? "" : guard;
  const isPositive = unless((value) => value > 0, `${b}>0`);
  const isShort = unless((value) => value >= 0 && value < 32, `(${b}&31)===${b}`);
  const isLeftUnsigned = `${a}>>>0===${a}`;
  const isRightUnsigned = unless((value) => value >>> 0 === value, `${b}>>>0===${b}`);
  switch (node.operator) {
    case "//":
      return { guards: [isPositive], value: `floor(${a}/${b})` };
    case "%": {
      if (constant !== undefined && constant <= 2 ** 32 && Number.isInteger(Math.log2(constant))) {
        return { guards: [], value: `(${a}&${constant - 1})>>>0` };
      }
      // V8's `%` is quick only on what it knows to be 32-bit integers.
      const value = `${a}<=2147483647&&${b}<=2147483647?(${a}|0)%(${b}|0):${a}-floor(${a}/${b})*${b}`;
      return { guards: [isPositive, `${a}>=0`], value };
    }
    case ">>":
      return { guards: [isLeftUnsigned, isShort], value: `${a}>>>${b}` };
    case "<<":
      if (isLowBits(reduction)) return { guards: [...reduction.guards, isShort], value: `${a}<<${b}>>>0` };
      return { guards: [isShort, `${a}>=0&&${a}*(1<<${b}>>>0)<=${MAX_SAFE}`], value: `${a}*(1<<${b}>>>0)` };
    default: {
      const value = `(${a}${node.operator === "~" ? "^" : node.operator}${b})>>>0`;
      if (isLowBits(reduction)) return { guards: reduction.guards, value };
      return { guards: [node.operator === "&" ? "" : isLeftUnsigned, isRightUnsigned], value };
    }
  }
}
