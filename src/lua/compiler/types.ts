/**
 * Local type inference. A variable's type covers everything ever assigned to it in its function. Types are private to
 * the generated code: frames are always saved with ordinary values.
 */
import { childrenOf, type Expression, type FunctionIr, type Operator, type Statement } from "./ir.ts";

/**
 * - `int`: an integer so far below 2^53 that counting up from it cannot get there. It is always a JS number.
 * - `integer`: any integer, so perhaps a `bigint`.
 * - `float`: held as a bare double, even when it is whole.
 * - `floaty`: a float unless a metamethod gave something else. A JS number is a float, and an integer is a `bigint`.
 */
export type Type = "int" | "integer" | "float" | "floaty" | "string" | "boolean" | "table" | "function" | "any";

const MAX_INT = 2 ** 40;
const MAX_SMALL_STEP = 2 ** 10;
const MAX_PASSES = 8;

export interface FunctionTypes {
  readonly variables: readonly Type[];
  readonly upvalues: readonly Type[];
  /** The step of each numeric `for` whose step is a small constant, by the step's variable. */
  readonly smallSteps: ReadonlyMap<number, number>;
}

export function isIntegral(type: Type): boolean {
  return type === "int" || type === "integer";
}

export function isNumeric(type: Type): boolean {
  return isIntegral(type) || type === "float";
}

export function isUnboxed(type: Type): boolean {
  return type === "float" || type === "floaty";
}

/** The value of an integer constant whose type is `int`. */
export function smallConstant(expression: Expression): number | undefined {
  const value = expression.op === "integer" ? Number(expression.value) : Number.NaN;
  return Math.abs(value) <= MAX_INT ? value : undefined;
}

export function binaryType(operator: Operator, left: Type, right: Type, rightConstant: number | undefined): Type {
  const areNumeric = isNumeric(left) && isNumeric(right);
  const isBounding = rightConstant !== undefined && rightConstant > 0;
  switch (operator) {
    case "/":
    case "^":
      return areNumeric ? "float" : "floaty";
    case "+":
    case "-":
    case "*":
    case "%":
    case "//":
      if (isUnboxed(left) || isUnboxed(right)) return areNumeric ? "float" : "floaty";
      if (!areNumeric) return "any";
      return isBounding && (operator === "%" || (operator === "//" && left === "int")) ? "int" : "integer";
    case "&":
    case "|":
    case "~":
    case "<<":
    case ">>":
      if (!areNumeric) return "any";
      return isBounding && operator === "&" ? "int" : "integer";
    case "..":
      return [left, right].every((type) => type === "string" || isNumeric(type)) ? "string" : "any";
    default:
      return "boolean";
  }
}

export function unaryType(operator: "-" | "~" | "#", operand: Type): Type {
  if (operator === "#") return operand === "string" ? "int" : "any";
  if (operator === "~") return isNumeric(operand) ? "integer" : "any";
  return isNumeric(operand) || operand === "floaty" ? operand : "any";
}

/** `captured` has the type of each upvalue where its closure is made. */
export function inferTypes(ir: FunctionIr, captured: readonly Type[]): FunctionTypes {
  const upvalues = ir.upvalues.map(({ isCell }, index): Type => {
    return isCell || captured[index] === "floaty" ? "any" : captured[index];
  });
  const inputs = ir.parameterCount + (ir.isVararg ? 1 : 0);
  // A variable has no type until something is assigned to it.
  const known = ir.variables.map(({ holds }, index): Type | undefined => {
    return holds !== "value" || index < inputs ? "any" : undefined;
  });
  const smallSteps = new Map<number, number>();
  let hasChanged = true;

  const typeOf = (expression: Expression): Type => {
    switch (expression.op) {
      case "boolean":
      case "string":
      case "table":
      case "float":
        return expression.op;
      case "integer":
        return smallConstant(expression) === undefined ? "integer" : "int";
      case "not":
        return "boolean";
      case "closure":
        return "function";
      case "variable":
        return known[expression.index] ?? "any";
      case "upvalue":
        return upvalues[expression.index];
      case "unary":
        return unaryType(expression.operator, typeOf(expression.operand));
      case "binary": {
        const { operator, left, right } = expression;
        return binaryType(operator, typeOf(left), typeOf(right), smallConstant(right));
      }
      default:
        return "any";
    }
  };

  const flow = (variable: number, type: Type): void => {
    const joined = join(known[variable] ?? type, type);
    hasChanged ||= joined !== known[variable];
    known[variable] = joined;
  };

  const visit = (statements: readonly Statement[]): void => {
    statements.forEach((statement, position) => {
      if (statement.op === "assign") flow(statement.variable, typeOf(statement.value));
      if (statement.op === "call" && statement.into !== "return")
        for (const index of statement.into) flow(index, "any");
      if (statement.op === "genericFor") {
        for (const index of [statement.iterator, statement.state, statement.control]) flow(index, "any");
      }
      if (statement.op === "numericFor") {
        const { counter, limit, step } = statement;
        const before = statements[position - 1];
        const constant = before.op === "assign" && before.variable === step ? smallConstant(before.value) : undefined;
        if (constant && Math.abs(constant) <= MAX_SMALL_STEP) smallSteps.set(step, constant);
        const isWhole = isIntegral(known[counter] ?? "any") && isIntegral(known[step] ?? "any");
        flow(counter, !isWhole ? "any" : smallSteps.has(step) ? "int" : "integer");
        for (const index of [limit, step]) if (!isIntegral(known[index] ?? "any")) flow(index, "any");
      }
      for (const children of childrenOf(statement)) visit(children);
    });
  };

  for (let pass = 0; hasChanged; pass++) {
    if (pass === MAX_PASSES) known.fill("any");
    hasChanged = false;
    visit(ir.body);
  }
  return { variables: known.map((type) => type ?? "any"), upvalues, smallSteps };
}

function join(first: Type, second: Type): Type {
  if (first === second) return first;
  if (isIntegral(first) && isIntegral(second)) return "integer";
  return isUnboxed(first) && isUnboxed(second) ? "floaty" : "any";
}
