/**
 * Local type inference. A variable's type covers everything ever assigned to it in its function. Types are private to
 * the generated code: frames are always saved with ordinary values.
 */
import { childrenOf, type Expression, type FunctionIr, type Operator, type Statement } from "./ir.ts";

/**
 * - `int`: an integer so far below 2^53 that counting up from it cannot get there. It is always a JS number.
 * - `float`: held as a bare double, even when it is whole.
 * - `split`: any value, but most likely a number, held as `emit-numbers.ts` describes.
 */
export type Type = "int" | "float" | "split" | "string" | "boolean" | "table" | "function" | "any";

const MAX_INT = 2 ** 40;
const MAX_SMALL_STEP = 2 ** 10;
const MAX_PASSES = 8;
const COMPARISONS = ["==", "~=", "<", "<=", ">", ">="];

export interface FunctionTypes {
  readonly variables: readonly Type[];
  readonly upvalues: readonly Type[];
  /** The step of each numeric `for` whose step is a small constant, by the step's variable. */
  readonly smallSteps: ReadonlyMap<number, number>;
}

export function isUnboxed(type: Type): boolean {
  return type === "float" || type === "split";
}

/** The value of an integer constant whose type is `int`. */
export function smallConstant(expression: Expression): number | undefined {
  const value = expression.op === "integer" ? Number(expression.value) : Number.NaN;
  return Math.abs(value) <= MAX_INT ? value : undefined;
}

export function binaryType(operator: Operator, left: Type, right: Type, rightConstant: number | undefined): Type {
  const isNumber = (type: Type): boolean => type === "int" || type === "float";
  if (operator === "..") return [left, right].every((type) => type === "string" || isNumber(type)) ? "string" : "any";
  if (COMPARISONS.includes(operator)) return "boolean";
  if (!isNumber(left) || !isNumber(right)) return "split";
  if (operator === "/" || operator === "^") return "float";
  if (left === "float" || right === "float") return ["+", "-", "*", "//", "%"].includes(operator) ? "float" : "split";
  const isBounded = rightConstant !== undefined && rightConstant > 0 && rightConstant < 2 ** 32;
  return isBounded && ["%", "//", "&"].includes(operator) ? "int" : "split";
}

function unaryType(operator: "-" | "~" | "#", operand: Type): Type {
  if (operator === "#") return operand === "string" ? "int" : "any";
  return operator === "-" && (operand === "int" || operand === "float") ? operand : "split";
}

/** `captured` has the type of each upvalue where its closure is made. */
export function inferTypes(ir: FunctionIr, captured: readonly Type[]): FunctionTypes {
  const upvalues = ir.upvalues.map(({ isCell }, index): Type => {
    return isCell || captured[index] === "split" ? "any" : captured[index];
  });
  const inputs = ir.parameterCount + (ir.isVararg ? 1 : 0);
  // A variable has no type until something is assigned to it.
  const known: (Type | undefined)[] = [];
  // Those that are set by other means than an assignment must keep the ordinary form.
  const ordinary = new Set(
    ir.variables.flatMap(({ holds }, index) => (holds !== "value" || index < inputs ? [index] : [])),
  );
  const smallSteps = new Map<number, number>();
  let hasChanged = true;

  const typeOfVariable = (index: number): Type => (ordinary.has(index) ? "any" : (known[index] ?? "any"));

  const typeOf = (expression: Expression): Type => {
    switch (expression.op) {
      case "boolean":
      case "string":
      case "table":
      case "float":
        return expression.op;
      case "integer":
        return smallConstant(expression) === undefined ? "any" : "int";
      case "not":
        return "boolean";
      case "closure":
        return "function";
      case "variable":
        return typeOfVariable(expression.index);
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

  const keepOrdinary = (variable: number): void => {
    hasChanged ||= !ordinary.has(variable);
    ordinary.add(variable);
  };

  const visit = (statements: readonly Statement[]): void => {
    statements.forEach((statement, position) => {
      if (statement.op === "assign") flow(statement.variable, typeOf(statement.value));
      if (statement.op === "call" && statement.into !== "return")
        for (const index of statement.into) flow(index, "any");
      if (statement.op === "genericFor") {
        const { iterator, state, control, call } = statement;
        for (const index of [iterator, state, control, ...(call.into as number[])]) keepOrdinary(index);
      }
      if (statement.op === "openClosable") keepOrdinary(statement.variable);
      if (statement.op === "numericFor") {
        const { counter, limit, step } = statement;
        const before = statements[position - 1];
        const constant = before.op === "assign" && before.variable === step ? smallConstant(before.value) : undefined;
        if (constant && Math.abs(constant) <= MAX_SMALL_STEP) smallSteps.set(step, constant);
        for (const index of [counter, limit, step]) {
          if (typeOfVariable(index) !== "int" || !smallSteps.has(step) || typeOfVariable(counter) !== "int")
            keepOrdinary(index);
        }
      }
      for (const children of childrenOf(statement)) visit(children);
    });
  };

  for (let pass = 0; hasChanged; pass++) {
    if (pass === MAX_PASSES) for (const index of ir.variables.keys()) ordinary.add(index);
    hasChanged = false;
    visit(ir.body);
  }
  return { variables: ir.variables.map((_, index) => typeOfVariable(index)), upvalues, smallSteps };
}

function join(first: Type, second: Type): Type {
  if (first === second) return first;
  return isUnboxed(first) || isUnboxed(second) ? "split" : "any";
}
