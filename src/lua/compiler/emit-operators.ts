/** Comparison and length, and the runtime's function for every operator. All operands are atoms. */
import type { EmitContext, Emitted } from "./emit-context.ts";
import { choose, doubleCode, isNumberTest, ordinaryCode } from "./emit-numbers.ts";
import { isTableTest } from "./emit-tables.ts";
import type { BinaryExpression, Operator, UnaryExpression } from "./ir.ts";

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

export function runtimeCall(context: EmitContext, node: BinaryExpression, left: string, right: string): string {
  const operands = node.operator === ">" || node.operator === ">=" ? `${right},${left}` : `${left},${right}`;
  return `(${context.at(node.line, [node.left, node.right])},${RUNTIME_FUNCTIONS[node.operator]}(${operands}))`;
}

export function emitComparison(context: EmitContext, node: BinaryExpression, left: Emitted, right: Emitted): string {
  const operator = node.operator === "==" ? "===" : node.operator === "~=" ? "!==" : node.operator;
  const isIdentity = [node.left, node.right].some(({ op }) => op === "nil" || op === "boolean" || op === "string");
  if (isIdentity && operator.length === 3) return `(${ordinaryCode(left)}${operator}${ordinaryCode(right)})`;
  const slow = (): string => runtimeCall(context, node, ordinaryCode(left), ordinaryCode(right));
  const value = `${doubleCode(left)}${operator}${doubleCode(right)}`;
  return context.isInlining ? choose({ guards: [isNumberTest(left), isNumberTest(right)], value }, slow) : slow();
}

export function emitLength(context: EmitContext, node: UnaryExpression, operand: Emitted): Emitted {
  const { code, type } = operand;
  if (type === "string") return { code: `${code}.length`, type: "int" };
  const slow = `(${context.at(node.line, [node.operand])},length(${code}))`;
  if (!context.isInlining) return { code: slow, type: "any" };
  const array = context.scratch();
  const guards = [isTableTest(operand, array), `${code}.metatable===undefined`];
  return { code: choose({ guards, value: `${array}.length-1` }, () => slow), type: "any" };
}
