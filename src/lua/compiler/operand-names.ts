import type * as ast from "../syntax/ast.ts";
import type { Expression, FunctionIr } from "./ir.ts";

/** What Lua's error messages call an operand, such as `local 'x'`; empty if they call it nothing. */
export function describeOperand(ir: FunctionIr, expression: Expression): string {
  switch (expression.op) {
    case "variable": {
      const { name, origin } = ir.variables[expression.index];
      return name === undefined ? (origin ?? "") : `local '${name}'`;
    }
    case "upvalue":
      return `upvalue '${ir.upvalues[expression.index].name}'`;
    case "string":
      return `constant '${expression.value}'`;
    case "index": {
      const { object, key, isMethod } = expression;
      if (key.op === "integer" && /^\d{1,3}$/.test(key.value) && Number(key.value) < 256) {
        return "field 'integer index'";
      }
      const isGlobal = object.op !== "index" && /^(local|upvalue) '_ENV'$/.test(describeOperand(ir, object));
      return `${isMethod ? "method" : isGlobal ? "global" : "field"} '${key.op === "string" ? key.value : "?"}'`;
    }
    default:
      return "";
  }
}

/** The name in a description. */
export function quotedName(description: string): string {
  return description === "" ? "?" : description.slice(description.indexOf("'") + 1, -1);
}

/** A name or a chain of fields as it is written, such as `cursors.effect`; empty for anything else. */
export function spelling(expression: ast.Expression): string {
  if (expression.kind === "name") return expression.name;
  if (expression.kind !== "index" || expression.key.kind !== "string") return "";
  return `${spelling(expression.object)}.${expression.key.value}`.slice(-80);
}
