/**
 * The intermediate form of a program. It is plain JSON and, with the saved state, it is the stored format: the
 * JavaScript is generated from it at load and may change in any release.
 *
 * Every call is a statement of its own, so a function can be left and entered again only between statements, at its
 * numbered points. Variables take slots like a stack, so what is live at a point is exactly the first `slotCount`
 * slots: the locals in scope, and the temporaries still to be used. Strings of Lua's hold one byte a character.
 */
import type { ArithmeticOperator, BitwiseOperator, ComparisonOperator } from "../syntax/ast.ts";

export const COMPILER_VERSION = 1;
export const PROFILE = "lua-5.4-sandbox";

export interface ProgramIr {
  compilerVersion: number;
  /** The program first, then each module that it imports. */
  chunks: ChunkIr[];
  functions: FunctionIr[];
  /** The effects that the source names. */
  effectNames: string[];
  /** The capabilities of a `--! needs:` comment, if there is one. */
  declaredNeeds?: string[];
  /** The globals that only the program's top level can reach, and of which a child therefore needs no copy. */
  topLevelGlobals: string[];
  /** Whether the source names any of the calls that join a child. */
  mayJoin: boolean;
}

export interface ChunkIr {
  name: string;
  /** The name by which it is imported. */
  module?: string;
  source: string;
  function: number;
}

export interface FunctionIr {
  /** Names it by where it is nested and what it is assigned to, never by line. */
  path: string;
  /** Names it in a traceback. */
  title: string;
  chunk: number;
  /** The function that makes its closures; absent for a chunk, whose one upvalue is `_ENV`. */
  parent?: number;
  line: number;
  /** The parameters are the first variables, followed by `...` if it takes that. */
  parameterCount: number;
  isVararg: boolean;
  upvalues: Upvalue[];
  variables: Variable[];
  /** Point n is `points[n - 1]`. They are numbered in the order in which they stand. */
  points: Point[];
  body: Statement[];
}

/** A variable that is never assigned after its declaration is captured by value; any other, as a shared cell. */
export interface Upvalue {
  name: string;
  isCell: boolean;
  /** Where the parent has it. `self` is the closure being made, as in a recursive local function. */
  from: "variable" | "upvalue" | "self";
  index: number;
}

export interface Variable {
  /** Absent for a temporary. */
  name?: string;
  /** What error messages call a temporary that holds a copy of something named. */
  origin?: string;
  slot: number;
  holds: "value" | "cell" | "list";
  /** It occupies its slot at these points, inclusive. */
  firstPoint: number;
  lastPoint: number;
}

export interface Point {
  /** What happens there, and which such place in the function it is. */
  name: string;
  line: number;
  slotCount: number;
  /** Marks the call of a `__close` handler. */
  isClose?: true;
}

export type Operator = ArithmeticOperator | BitwiseOperator | ComparisonOperator | "..";

export type Expression =
  | { op: "nil" }
  | { op: "boolean"; value: boolean }
  /** Numbers are text, as JSON has neither 64-bit integers nor infinities. */
  | { op: "integer"; value: string }
  | { op: "float"; value: string }
  | { op: "string"; value: string }
  | { op: "variable"; index: number }
  | { op: "upvalue"; index: number }
  /** One value of a variable that holds a list, from 0. */
  | { op: "element"; list: number; index: number }
  | { op: "closure"; function: number }
  | TableExpression
  | IndexExpression
  | BinaryExpression
  | UnaryExpression
  | { op: "not"; operand: Expression }
  | { op: "and" | "or"; left: Expression; right: Expression };

/** Items are evaluated in order. One without a key takes the next index. */
export interface TableExpression {
  op: "table";
  items: { key?: string; value: Expression }[];
}

export interface IndexExpression {
  op: "index";
  object: Expression;
  key: Expression;
  line: number;
  isMethod?: true;
}

export interface BinaryExpression {
  op: "binary";
  operator: Operator;
  left: Expression;
  right: Expression;
  line: number;
}

export interface UnaryExpression {
  op: "unary";
  operator: "-" | "~" | "#";
  operand: Expression;
  line: number;
}

/** Single values, then perhaps all of a variable that holds a list. */
export interface ValueList {
  values: Expression[];
  rest?: number;
}

export type Statement =
  | { op: "assign"; variable: number; value: Expression }
  | { op: "assignUpvalue"; upvalue: number; value: Expression }
  /** Makes a new cell for a variable, from the value in its slot. */
  | { op: "box"; variable: number; from: number }
  | { op: "store"; object: Expression; key: Expression; value: Expression; line: number }
  /** Adds a constructor's positional values to its table. */
  | { op: "fill"; table: number; firstIndex: number; list: ValueList }
  | CallStatement
  | { op: "return"; list: ValueList }
  | IfStatement
  | LoopStatement
  | NumericForStatement
  | GenericForStatement
  | { op: "break" }
  /** The scope of the labels in it. */
  | { op: "block"; body: Statement[] }
  /** A label that is reached from below has a point, as any loop has. */
  | { op: "label"; label: number; point?: number }
  | { op: "goto"; label: number }
  /** Where a function is entered. */
  | { op: "enter"; point: number }
  | { op: "openClosable"; variable: number; line: number }
  | { op: "close"; variable: number; point: number };

export interface CallStatement {
  op: "call";
  point: number;
  callee: Expression;
  list: ValueList;
  /** The variables that take its results: one each, or all of them if it holds a list. */
  into: number[] | "return";
}

export interface IfStatement {
  op: "if";
  clauses: { before: Statement[]; condition: Expression; body: Statement[] }[];
  otherwise: Statement[];
}

/** Runs until a `break`. Each turn of every loop begins at the loop's point. */
export interface LoopStatement {
  op: "loop";
  point: number;
  body: Statement[];
}

/** `counter`, `limit` and `step` are variables that hold the three values as they were written. */
export interface NumericForStatement {
  op: "numericFor";
  point: number;
  line: number;
  counter: number;
  limit: number;
  step: number;
  body: Statement[];
}

export interface GenericForStatement {
  op: "genericFor";
  point: number;
  iterator: number;
  state: number;
  control: number;
  call: CallStatement;
  body: Statement[];
}

/** The statement lists directly inside a statement, in order. */
export function childrenOf(statement: Statement): Statement[][] {
  switch (statement.op) {
    case "if":
      return [...statement.clauses.flatMap(({ before, body }) => [before, body]), statement.otherwise];
    case "genericFor":
      return [[statement.call], statement.body];
    case "loop":
    case "numericFor":
    case "block":
      return [statement.body];
    default:
      return [];
  }
}

/** The variables that occupy the slots at a point, by slot. */
export function variablesAt(ir: FunctionIr, point: number): Variable[] {
  const bySlot: Variable[] = [];
  for (const variable of ir.variables) {
    if (variable.firstPoint <= point && point <= variable.lastPoint) bySlot[variable.slot] = variable;
  }
  return bySlot;
}
