/**
 * The syntax tree of Lua 5.4. Names and strings hold one byte a character.
 *
 * `start` and `end` are byte offsets into the source, `end` exclusive. `line` is the line that Lua reports when the
 * node fails at run time: its first line, unless the node says otherwise.
 */
export interface Span {
  line: number;
  start: number;
  end: number;
}

export interface Block extends Span {
  kind: "block";
  statements: Statement[];
  /** The line of the token that closes the block: `end`, `else`, `elseif`, `until` or the end of the source. */
  endLine: number;
}

/** A name being declared, a label, or the name of a method. */
export interface Identifier extends Span {
  kind: "identifier";
  name: string;
}

export type Expression =
  | NilLiteral
  | BooleanLiteral
  | IntegerLiteral
  | FloatLiteral
  | StringLiteral
  | VarargExpression
  | FunctionExpression
  | TableExpression
  | BinaryExpression
  | UnaryExpression
  | ParenthesizedExpression
  | NameExpression
  | IndexExpression
  | CallExpression
  | MethodCallExpression;

export interface NilLiteral extends Span {
  kind: "nil";
}

export interface BooleanLiteral extends Span {
  kind: "boolean";
  value: boolean;
}

export interface IntegerLiteral extends Span {
  kind: "integer";
  /** A `bigint` only beyond `Number.MAX_SAFE_INTEGER`. A hexadecimal numeral wraps, so it may be negative. */
  value: number | bigint;
}

export interface FloatLiteral extends Span {
  kind: "float";
  value: number;
}

export interface StringLiteral extends Span {
  kind: "string";
  value: string;
}

export interface VarargExpression extends Span {
  kind: "vararg";
}

export interface FunctionExpression extends Span {
  kind: "function";
  /** A method's implicit `self` is listed first. */
  parameters: Identifier[];
  isVararg: boolean;
  /** `body.endLine` is the function's last line. */
  body: Block;
}

export interface TableExpression extends Span {
  kind: "table";
  fields: TableField[];
}

export type TableField = PositionalField | KeyedField;

export interface PositionalField extends Span {
  kind: "positional";
  value: Expression;
}

/** `[key] = value`, or `name = value` with a string for its key. `line` is the value's last line. */
export interface KeyedField extends Span {
  kind: "keyed";
  key: Expression;
  value: Expression;
}

export type ArithmeticOperator = "+" | "-" | "*" | "/" | "//" | "%" | "^";
export type BitwiseOperator = "&" | "|" | "~" | "<<" | ">>";
export type ComparisonOperator = "==" | "~=" | "<" | "<=" | ">" | ">=";
export type BinaryOperator = ArithmeticOperator | BitwiseOperator | ComparisonOperator | ".." | "and" | "or";
export type UnaryOperator = "-" | "not" | "#" | "~";

/** `line` is the operator's; a comparison's is where its right operand ends. */
export interface BinaryExpression extends Span {
  kind: "binary";
  operator: BinaryOperator;
  left: Expression;
  right: Expression;
}

export interface UnaryExpression extends Span {
  kind: "unary";
  operator: UnaryOperator;
  operand: Expression;
}

/** Kept because parentheses cut a call or `...` down to one value. */
export interface ParenthesizedExpression extends Span {
  kind: "parenthesized";
  inner: Expression;
}

export interface NameExpression extends Span {
  kind: "name";
  name: string;
}

/** `object[key]`, or `object.name` with a string for its key. `line` is where the key ends. */
export interface IndexExpression extends Span {
  kind: "index";
  object: Expression;
  key: Expression;
}

export interface CallExpression extends Span {
  kind: "call";
  callee: Expression;
  arguments: Expression[];
}

/** A failed look-up of the method is reported at `method.line`. */
export interface MethodCallExpression extends Span {
  kind: "methodCall";
  object: Expression;
  method: Identifier;
  arguments: Expression[];
}

export type Statement =
  | LocalStatement
  | LocalFunctionStatement
  | FunctionStatement
  | AssignStatement
  | CallStatement
  | DoStatement
  | WhileStatement
  | RepeatStatement
  | IfStatement
  | NumericForStatement
  | GenericForStatement
  | ReturnStatement
  | BreakStatement
  | GotoStatement
  | LabelStatement;

export interface LocalName extends Identifier {
  attribute: "const" | "close" | undefined;
}

export interface LocalStatement extends Span {
  kind: "local";
  names: LocalName[];
  values: Expression[];
}

export interface LocalFunctionStatement extends Span {
  kind: "localFunction";
  name: Identifier;
  value: FunctionExpression;
}

export type AssignTarget = NameExpression | IndexExpression;

/** `function a.b:c() end` has the target `a.b.c`. */
export interface FunctionStatement extends Span {
  kind: "functionStatement";
  target: AssignTarget;
  isMethod: boolean;
  value: FunctionExpression;
}

export interface AssignStatement extends Span {
  kind: "assign";
  targets: AssignTarget[];
  values: Expression[];
  /** The statement's last line, where Lua reports a store that fails. */
  endLine: number;
}

export interface CallStatement extends Span {
  kind: "callStatement";
  call: CallExpression | MethodCallExpression;
}

export interface DoStatement extends Span {
  kind: "do";
  body: Block;
}

export interface WhileStatement extends Span {
  kind: "while";
  condition: Expression;
  body: Block;
}

export interface RepeatStatement extends Span {
  kind: "repeat";
  body: Block;
  condition: Expression;
}

export interface IfClause extends Span {
  kind: "clause";
  condition: Expression;
  body: Block;
}

export interface IfStatement extends Span {
  kind: "if";
  /** The `if` and each `elseif`. */
  clauses: IfClause[];
  otherwise: Block | undefined;
}

export interface NumericForStatement extends Span {
  kind: "numericFor";
  variable: Identifier;
  initial: Expression;
  limit: Expression;
  step: Expression | undefined;
  body: Block;
  /** The line of `do`, where Lua reports bounds that are not numbers. */
  doLine: number;
}

export interface GenericForStatement extends Span {
  kind: "genericFor";
  variables: Identifier[];
  values: Expression[];
  body: Block;
  /** The line on which `values` begin, where Lua reports the call of the iterator. */
  iteratorLine: number;
}

export interface ReturnStatement extends Span {
  kind: "return";
  values: Expression[];
}

export interface BreakStatement extends Span {
  kind: "break";
}

export interface GotoStatement extends Span {
  kind: "goto";
  label: Identifier;
}

export interface LabelStatement extends Span {
  kind: "label";
  label: Identifier;
}
