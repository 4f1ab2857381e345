/**
 * Arithmetic, bitwise and comparison operators. A fast path stands at its own site, so that V8 specialises it to the
 * values seen there, and falls back on the runtime's function, which is right for all values.
 */
import type { EmitContext, Emitted } from "./emit-context.ts";
import type { BinaryExpression, Operator, UnaryExpression } from "./ir.ts";
import { binaryType, isIntegral, isNumeric, isUnboxed, smallConstant, unaryType } from "./types.ts";

const RUNTIME_FUNCTIONS: Record<Operator, string> = {
  "+": "add",
  "-": "subtract",
  "*": "multiply",
  "/": "divide",
  "//": "floorDivide",
  "%": "modulo",
  "^": "power",
  "&": "bitAnd",
  "|": "bitOr",
  "~": "bitXor",
  "<<": "shiftLeft",
  ">>": "shiftRight",
  "..": "concat",
  "==": "equals",
  "~=": "!equals",
  "<": "lessThan",
  "<=": "lessOrEqual",
  ">": "lessThan",
  ">=": "lessOrEqual",
};

const MAX_SAFE = Number.MAX_SAFE_INTEGER;

/** `value` is the result whenever all of `guards` hold. An empty guard always holds. */
export interface FastPath {
  readonly guards: readonly string[];
  readonly value: string;
}

export function choose({ guards, value }: FastPath, otherwise: () => string): string {
  const tests = [...new Set(guards)].filter((guard) => guard !== "");
  return tests.length === 0 ? `(${value})` : `(${tests.join("&&")}?${value}:${otherwise()})`;
}

export function isNumberTest({ code, type }: Emitted): string {
  return type === "int" || type === "float" ? "" : `typeof ${code}==="number"`;
}

/** The operands are atoms. */
export function emitBinary(context: EmitContext, node: BinaryExpression, left: Emitted, right: Emitted): Emitted {
  const { operator } = node;
  const constant = smallConstant(node.right);
  const type = binaryType(operator, left.type, right.type, constant);
  const slow = (): string => runtimeCall(context, node, context.boxed(left), context.boxed(right));
  if (type === "boolean") return { code: comparison(context, node, left, right, slow), type };
  if (isUnboxed(type)) {
    const [first, second] = [left, right].map((operand) => asDouble(context, operand));
    const fast = { guards: [first.guard, second.guard], value: floatOperation(node, first.code, second.code) };
    return { code: choose(fast, () => `toFloaty(${slow()})`), type };
  }
  const isPlain = context.isInlining && !isUnboxed(left.type) && !isUnboxed(right.type);
  const fast = isPlain ? fastPath(context, operator, left, right, constant) : undefined;
  return { code: fast === undefined ? slow() : choose(fast, slow), type };
}

export function runtimeCall(context: EmitContext, node: BinaryExpression, left: string, right: string): string {
  const operands = node.operator === ">" || node.operator === ">=" ? `${right},${left}` : `${left},${right}`;
  return `(${context.at(node.line, [node.left, node.right])},${RUNTIME_FUNCTIONS[node.operator]}(${operands}))`;
}

export function emitUnary(context: EmitContext, node: UnaryExpression, operand: Emitted): Emitted {
  const { code } = operand;
  const type = unaryType(node.operator, operand.type);
  const name = node.operator === "#" ? "length" : node.operator === "-" ? "negate" : "bitNot";
  const slow = (): string => `(${context.at(node.line, [node.operand])},${name}(${context.boxed(operand)}))`;
  if (isUnboxed(type)) {
    return { code: choose({ guards: [isNumberTest(operand)], value: `-${code}` }, () => `toFloaty(${slow()})`), type };
  }
  if (node.operator === "#" && operand.type === "string") return { code: `${code}.length`, type };
  if (!context.isInlining || node.operator === "~") return { code: slow(), type };
  if (node.operator === "-")
    return { code: choose({ guards: [isNumberTest(operand)], value: `0-${code}` }, slow), type };
  const array = context.scratch();
  const guards = [`(${array}=${code}?.array)!==undefined`, `${code}.metatable===undefined`];
  return { code: choose({ guards, value: `${array}.length-1` }, slow), type };
}

function asDouble(context: EmitContext, operand: Emitted): { guard: string; code: string } {
  const { code, type } = operand;
  if (type === "int" || isUnboxed(type)) return { guard: isNumberTest(operand), code };
  if (type === "integer") return { guard: "", code: `(${isNumberTest(operand)}?${code}:Number(${code}))` };
  // Unwrapping here keeps whole floats off the slow path, whose result V8 would have to box.
  const double = context.scratch();
  return { guard: `typeof(${double}=${isNumberTest(operand)}?${code}:doubleOrNil(${code}))==="number"`, code: double };
}

function floatOperation({ operator, right: rightNode }: BinaryExpression, left: string, right: string): string {
  if (operator === "//") return `floor(${left}/${right})`;
  if (operator === "%") return `floatModulo(${left},${right})`;
  if (operator !== "^") return `${left}${operator}${right}`;
  return smallConstant(rightNode) === 2 ? `${left}*${left}` : `floatPower(${left},${right})`;
}

function comparison(
  context: EmitContext,
  node: BinaryExpression,
  left: Emitted,
  right: Emitted,
  slow: () => string,
): string {
  const { operator } = node;
  const value = `${left.code}${operator === "==" ? "===" : operator === "~=" ? "!==" : operator}${right.code}`;
  const isIdentity = [node.left, node.right].some(({ op }) => op === "nil" || op === "boolean" || op === "string");
  if (isIdentity && (operator === "==" || operator === "~=")) return `(${value})`;
  return context.isInlining ? choose({ guards: [isNumberTest(left), isNumberTest(right)], value }, slow) : slow();
}

function fastPath(
  context: EmitContext,
  operator: Operator,
  left: Emitted,
  right: Emitted,
  constant: number | undefined,
): FastPath | undefined {
  const [a, b] = [left.code, right.code];
  const numbers = [isNumberTest(left), isNumberTest(right)];
  const isWhole = ({ code, type }: Emitted): string => (isIntegral(type) ? "" : `isSafeInteger(${code})`);
  const isUnsigned = (operand: Emitted): string =>
    operand === right && constant !== undefined && constant >>> 0 === constant
      ? ""
      : `${operand.code}>>>0===${operand.code}`;
  switch (operator) {
    case "+":
    case "-":
    case "*":
      return sumOrProduct(context, operator, left, right);
    case "%":
    case "//": {
      const isPositive = constant !== undefined && constant > 0 ? "" : `${b}>0`;
      // V8's `%` is quick only for 32-bit operands; the runtime has a quicker way for the rest.
      if (operator === "%") {
        return { guards: [...numbers, `(${a}&2147483647)===${a}`, isWhole(right), isPositive], value: `${a}%${b}` };
      }
      return { guards: [...numbers, isWhole(left), isWhole(right), isPositive], value: `floor(${a}/${b})` };
    }
    case "&":
    case "|":
    case "~": {
      const isMask = operator === "&" && isUnsigned(right) === "";
      const guards = [...numbers, isMask ? isWhole(left) : isUnsigned(left), isUnsigned(right)];
      return { guards, value: `(${a}${operator === "~" ? "^" : operator}${b})>>>0` };
    }
    case "<<":
    case ">>": {
      if (constant === undefined || constant < 0 || constant > 31) return undefined;
      if (operator === ">>") return { guards: [...numbers, isUnsigned(left)], value: `${a}>>>${constant}` };
      const fits = constant <= 21 ? "" : `${a}<${2 ** (53 - constant)}`;
      return { guards: [...numbers, isUnsigned(left), fits], value: `${a}*${2 ** constant}` };
    }
    default:
      return undefined;
  }
}

/** A result needs no boxing if it is fractional, or if it and both operands are safe integers. */
function sumOrProduct(context: EmitContext, operator: "+" | "-" | "*", left: Emitted, right: Emitted): FastPath {
  const result = context.scratch();
  // Adding zero turns the -0 of `0 * -1` into the integer 0.
  const computed = `${result}=${left.code}${operator}${right.code}${operator === "*" ? "+0" : ""}`;
  const unknown = [left, right].filter(({ type }) => !isIntegral(type));
  const whole = unknown.map(({ code }) => `(${code}|0)===${code}`);
  const cannotOverflow = operator !== "*" && [left, right].every(({ type }) => type !== "integer");
  if (!cannotOverflow) whole.push(`${result}<=${MAX_SAFE}&&${result}>=${-MAX_SAFE}`);
  if (whole.length === 0) return { guards: [], value: `${left.code}${operator}${right.code}` };
  const fractional = isNumeric(left.type) && isNumeric(right.type) ? "" : `||floor(${result})!==${result}`;
  const guard = `(${computed},${whole.join("&&")}${fractional})`;
  return { guards: [isNumberTest(left), isNumberTest(right), guard], value: result };
}
