/** The runtime's function for each operator, which is right for all values. */
import type { Operator, UnaryExpression } from "../compiler/ir.ts";
import { length } from "./access.ts";
import { add, divide, floorDivide, modulo, multiply, negate, power, subtract } from "./arithmetic.ts";
import { bitAnd, bitNot, bitOr, bitXor, shiftLeft, shiftRight } from "./bitwise.ts";
import { equals, lessOrEqual, lessThan } from "./compare.ts";
import { concat } from "./to-text.ts";
import type { LuaValue } from "./value.ts";

export const BINARY_OPERATORS: Record<Operator, (left: LuaValue, right: LuaValue) => LuaValue> = {
  "+": add,
  "-": subtract,
  "*": multiply,
  "/": divide,
  "//": floorDivide,
  "%": modulo,
  "^": power,
  "&": bitAnd,
  "|": bitOr,
  "~": bitXor,
  "<<": shiftLeft,
  ">>": shiftRight,
  "..": concat,
  "==": equals,
  "~=": (left, right) => !equals(left, right),
  "<": lessThan,
  "<=": lessOrEqual,
  ">": (left, right) => lessThan(right, left),
  ">=": (left, right) => lessOrEqual(right, left),
};

export const UNARY_OPERATORS: Record<UnaryExpression["operator"], (operand: LuaValue) => LuaValue> = {
  "-": negate,
  "~": bitNot,
  "#": length,
};
