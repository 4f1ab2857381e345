import type { Expression, FunctionIr, Statement } from "../compiler/ir.ts";
import { describeOperand, quotedName } from "../compiler/operand-names.ts";
import { ArgumentError, OperationError, UnclosableError } from "./errors.ts";
import { meter } from "./meter.ts";
import { raise, saveFrame, toLuaError } from "./unwind.ts";
import { type LuaFunction, NO_VALUES, type Results } from "./value.ts";

const THROW_FUEL = 3000;

/** A place that can fail, with what the message may need. */
export interface Site {
  readonly line: number;
  /** Expressions, or what to call them. */
  readonly operands: readonly (Expression | string)[];
  readonly argumentCount?: number;
}

/** An instruction or an expression that can fail. */
type Fallible = Extract<Expression | Statement, { op: FallibleOp }>;
type FallibleOp = "index" | "binary" | "unary" | "store" | "call" | "openClosable" | "close";

export function siteOf(ir: FunctionIr, node: Fallible): Site {
  switch (node.op) {
    case "index":
    case "store":
      return { line: node.line, operands: [node.object] };
    case "binary":
      return { line: node.line, operands: [node.left, node.right] };
    case "unary":
      return { line: node.line, operands: [node.operand] };
    case "openClosable":
      return { line: node.line, operands: [ir.variables[node.variable].name ?? "(for state)"] };
    case "close":
      return { line: ir.points[node.point - 1].line, operands: ["metamethod 'close'"], argumentCount: 2 };
    case "call": {
      const argumentCount = node.list.values.length + (node.list.rest === undefined ? 0 : 1);
      return { line: ir.points[node.point - 1].line, operands: [node.callee], argumentCount };
    }
  }
}

export function siteAt(line: number): Site {
  return { line, operands: [] };
}

/** Turns an exception into unwinding, so that it is thrown only once however many frames it leaves. */
export function fail(thrown: unknown, callee: LuaFunction, ir: FunctionIr, site: Site = siteAt(ir.line)): Results {
  const { line, operands, argumentCount } = site;
  const error = toLuaError(thrown);
  const names = operands.map((operand) => (typeof operand === "string" ? operand : describeOperand(ir, operand)));
  const [name = ""] = names;
  meter.fuel -= THROW_FUEL;
  if (error instanceof OperationError) error.complete(names, argumentCount !== undefined);
  if (error instanceof ArgumentError) error.complete(quotedName(name), name.startsWith("method"), argumentCount ?? 0);
  if (error instanceof UnclosableError) error.complete(name);
  raise(error);
  return saveFrame(callee, -line, NO_VALUES);
}
