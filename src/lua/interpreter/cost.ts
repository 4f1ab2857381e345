/**
 * The fuel that Lua code is charged in advance: on entering a function and on each turn of a loop, for the
 * dearest path to the next such charge. The runtime's slow paths charge for themselves.
 */
import type { Expression, Statement, ValueList } from "../compiler/ir.ts";

const CALL_FUEL = 4;
const CLOSURE_FUEL = 16;
const TABLE_FUEL = 24;
const POWER_FUEL = 20;

export function fuelOf(statements: readonly Statement[]): number {
  let fuel = 0;
  for (const statement of statements) fuel += statementFuel(statement);
  return fuel;
}

function statementFuel(statement: Statement): number {
  switch (statement.op) {
    case "assign":
    case "assignUpvalue":
      return expressionFuel(statement.value);
    case "store":
      return 2 + listFuel({ values: [statement.object, statement.key, statement.value] });
    case "fill":
      return TABLE_FUEL + 4 * statement.list.values.length + listFuel(statement.list);
    case "return":
      return listFuel(statement.list);
    case "call":
      return CALL_FUEL + expressionFuel(statement.callee) + listFuel(statement.list);
    case "box":
      return CLOSURE_FUEL;
    case "block":
      return fuelOf(statement.body);
    case "if": {
      let tests = 0;
      let dearest = fuelOf(statement.otherwise);
      for (const { before, condition, body } of statement.clauses) {
        tests += fuelOf(before) + expressionFuel(condition);
        dearest = Math.max(dearest, fuelOf(body));
      }
      return tests + dearest;
    }
    default:
      return 1;
  }
}

function listFuel({ values }: ValueList): number {
  return values.reduce((fuel, value) => fuel + expressionFuel(value), values.length >> 2);
}

function expressionFuel(expression: Expression): number {
  switch (expression.op) {
    case "closure":
      return CLOSURE_FUEL;
    case "table":
      return TABLE_FUEL + expression.items.length + listFuel({ values: expression.items.map(({ value }) => value) });
    case "index":
      return 1 + expressionFuel(expression.object) + expressionFuel(expression.key);
    case "binary": {
      const own = expression.operator === "^" ? POWER_FUEL : ["/", "//", "%"].includes(expression.operator) ? 3 : 1;
      return own + expressionFuel(expression.left) + expressionFuel(expression.right);
    }
    case "and":
    case "or":
      return 1 + expressionFuel(expression.left) + expressionFuel(expression.right);
    case "unary":
    case "not":
      return 1 + expressionFuel(expression.operand);
    default:
      return 0;
  }
}
