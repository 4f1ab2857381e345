/** Chooses the code of an operator by the types of its operands. While speculating, that code runs no metamethod. */
import type { BinaryExpression, Operator, UnaryExpression } from "../compiler/ir.ts";
import { Kind } from "../interpreter/profile.ts";
import { BINARY_OPERATORS, UNARY_OPERATORS } from "../runtime/operators.ts";
import { siteOf } from "../runtime/site.ts";
import { arithmetic, negation, type Operand, withSign } from "./arithmetic.ts";
import { bitwise } from "./bits.ts";
import type { Context } from "./context.ts";
import { box, convert, halvesOf } from "./convert.ts";
import {
  ANY,
  BOOLEAN,
  intLiteral,
  isDouble,
  isInteger,
  isNumeric,
  LENGTH,
  STRING,
  typeOfKinds,
  type Value,
} from "./types.ts";

const COMPARISONS: Partial<Record<Operator, string>> = {
  "==": "===",
  "~=": "!==",
  "<": "<",
  "<=": "<=",
  ">": ">",
  ">=": ">=",
};
const BITWISE: readonly Operator[] = ["&", "|", "~", "<<", ">>"];

export function emitBinary(context: Context, node: BinaryExpression, left: Operand, right: Operand): Value {
  const { operator } = node;
  const comparison = COMPARISONS[operator];
  const isEquality = operator === "==" || operator === "~=";
  if (isEquality && [node.left, node.right].some(({ op }) => op === "nil" || op === "boolean" || op === "string")) {
    return context.compute(BOOLEAN, `${left.code}${comparison}${right.code}`);
  }
  const known = context.isSpeculating
    ? byTypes(context, node, settled(context, left), settled(context, right))
    : undefined;
  if (known !== undefined) return known;
  const operands = `${box(context, left)},${box(context, right)}`;
  if (context.isSpeculating) {
    const test = isEquality
      ? "lacksEqualityHandler"
      : operator === ".."
        ? "areTexts"
        : comparison
          ? "areOrdered"
          : "areNumbers";
    context.guard(`${test}(${operands})`);
  }
  context.at(siteOf(context.ir, node));
  return context.compute(comparison ? BOOLEAN : ANY, `${context.constant(BINARY_OPERATORS[operator])}(${operands})`);
}

export function emitUnary(context: Context, node: UnaryExpression, given: Operand): Value {
  const { operator } = node;
  const operand = settled(context, given);
  if (operator === "#" && operand.tag === "string") return context.compute(LENGTH, lengthOfString(operand.code));
  if (context.isSpeculating) {
    if (operator === "#" && operand.tag === "table") {
      context.guard(`${operand.code}.metatable===undefined||hasRawLength(${operand.code})`);
      return context.compute(LENGTH, `${operand.code}.array.length-1`);
    }
    let known: Value | undefined;
    if (operator === "-" && isNumeric(operand)) known = negation(context, operand, context.kindsOf(node));
    if (operator === "~" && isInteger(operand)) known = bitwise(context, "~", operand, intLiteral(-1));
    if (known !== undefined) return known;
  }
  const ordinary = box(context, operand);
  if (context.isSpeculating) context.guard(`${operator === "#" ? "hasRawLength" : "isNumber"}(${ordinary})`);
  context.at(siteOf(context.ir, node));
  return context.compute(ANY, `${context.constant(UNARY_OPERATORS[operator])}(${ordinary})`);
}

/** As `lengthOf`. */
export function lengthOfString(code: string): string {
  return `(""+${code}).length`;
}

/** Guards a value of unknown type to the type that it has always had. */
export function settled(context: Context, operand: Operand): Operand {
  const { tag, kinds } = operand;
  const seen = typeOfKinds(kinds);
  const isNarrower = tag === "any" || (tag === "number" && isDouble(seen));
  return context.isSpeculating && isNarrower ? { ...convert(context, operand, seen, kinds), kinds } : operand;
}

/** The same, and an integer that has always been safe leaves its halves. */
export function exactly(context: Context, operand: Operand): Operand {
  const value = settled(context, operand);
  const { kinds } = value;
  const seen = typeOfKinds(kinds);
  return context.isSpeculating && isInteger(value) && seen.tag === "int"
    ? { ...convert(context, value, seen), kinds }
    : value;
}

function byTypes(context: Context, node: BinaryExpression, first: Operand, second: Operand): Value | undefined {
  const { operator } = node;
  if (BITWISE.includes(operator)) {
    if (!isInteger(first) || !isInteger(second)) return undefined;
    const isShift = operator === "<<" || operator === ">>";
    if (isShift && (second.kinds & Kind.NEGATIVE) !== 0) return undefined;
    const left = operator === ">>" ? withSign(context, exactly(context, first)) : first;
    return bitwise(context, operator, left, isShift ? exactly(context, second) : second);
  }
  const needsRange = operator === "%" || operator === "//";
  const [left, right] = [first, second].map((value) =>
    needsRange || value.tag === "wide" ? exactly(context, value) : value,
  );
  if (operator === "..") {
    if (![left, right].every(({ tag }) => tag === "string" || tag === "int")) return undefined;
    context.at(siteOf(context.ir, node));
    const [a, b] = [left, right].map(({ tag, code }) => (tag === "int" ? `""+${code}` : code));
    return context.compute(STRING, `joinTexts(${a},${b})`);
  }
  const comparison = COMPARISONS[operator];
  if (comparison !== undefined) return compare(context, comparison, left, right);
  return isNumeric(left) && isNumeric(right)
    ? arithmetic(context, operator, left, right, context.kindsOf(node))
    : undefined;
}

function compare(context: Context, symbol: string, left: Value, right: Value): Value | undefined {
  const direct = `${left.code}${symbol}${right.code}`;
  if (isDouble(left) && isDouble(right)) return context.compute(BOOLEAN, direct);
  if (isInteger(left) && isInteger(right)) {
    const [a, b] = [halvesOf(context, left), halvesOf(context, right)];
    return context.compute(BOOLEAN, `(${a.extra}-${b.extra})*${2 ** 32}+((${a.code}>>>0)-(${b.code}>>>0))${symbol}0`);
  }
  if (left.tag === "string" && right.tag === "string") {
    context.emit(`meter.fuel-=${lengthOfString(left.code)}>>${symbol.length === 3 ? 4 : 1};`);
    return context.compute(BOOLEAN, direct);
  }
  if (symbol.length !== 3 || left.tag !== "table" || right.tag !== "table") return undefined;
  context.guard(
    `${left.code}.metatable===undefined&&${right.code}.metatable===undefined||lacksEqualityHandler(${left.code},${right.code})`,
  );
  return context.compute(BOOLEAN, direct);
}
