/** The run-time values of what the IR spells out. */
import type { Expression, TableExpression } from "../compiler/ir.ts";
import { cached } from "../library/bounded-cache.ts";
import { float, integer } from "../runtime/numbers.ts";
import { interned, type Shape, shapeOf } from "../runtime/shape.ts";
import type { LuaValue } from "../runtime/value.ts";

export type Literal = Extract<Expression, { op: "nil" | "boolean" | "integer" | "float" | "string" }>;

const internedOften = cached(interned);

export function isLiteral(node: Expression): node is Literal {
  return (
    node.op === "nil" || node.op === "boolean" || node.op === "integer" || node.op === "float" || node.op === "string"
  );
}

export function literalValue(node: Literal): LuaValue {
  switch (node.op) {
    case "nil":
      return undefined;
    case "boolean":
      return node.value;
    case "integer":
      return Number.isSafeInteger(Number(node.value)) ? Number(node.value) : integer(BigInt(node.value));
    case "float":
      return float(Number(node.value));
    case "string":
      return internedOften(node.value);
  }
}

export function shapeOfItems(items: TableExpression["items"]): Shape {
  return shapeOf(items.flatMap(({ key }) => (key === undefined ? [] : [key])));
}
