/**
 * Later passes recurse over the tree, so its height is bounded here: the parser's own recursion by `MAX_NESTING`, and
 * the chains that it builds in a loop (`a + b + c`, `a.b.c`, `f()()`) by `MAX_CHAIN_LINKS` along any one path.
 */
import type * as Ast from "./ast.ts";
import type { Lexer, Token } from "./lexer.ts";

const MAX_NESTING = 200;
const MAX_CHAIN_LINKS = 1000;

const PRECEDENCE_LEVELS: Ast.BinaryOperator[][] = [
  ["or"],
  ["and"],
  ["<", ">", "<=", ">=", "~=", "=="],
  ["|"],
  ["~"],
  ["&"],
  ["<<", ">>"],
  [".."],
  ["+", "-"],
  ["*", "/", "//", "%"],
  ["^"],
];
const PRECEDENCE = new Map<Token, number>(
  PRECEDENCE_LEVELS.flatMap((operators, level) => operators.map((operator) => [operator, level + 1] as const)),
);
const COMPARISON_PRECEDENCE = PRECEDENCE.get("<");
/** Only `^` binds tighter than a unary operator. */
const UNARY_PRECEDENCE = PRECEDENCE_LEVELS.length - 1;

export abstract class ExpressionParser {
  protected readonly lexer: Lexer;
  #nesting = 0;
  /** The most links on any path down from what has been parsed at this level of nesting. */
  #links = 0;

  constructor(lexer: Lexer) {
    this.lexer = lexer;
  }

  protected abstract block(): Ast.Block;

  /** Returns what `leave` must be given. */
  protected enter(): number {
    if (++this.#nesting > MAX_NESTING) {
      throw this.lexer.errorNear(`too many nested levels (limit is ${MAX_NESTING})`, "move a part into a local");
    }
    const outerLinks = this.#links;
    this.#links = 0;
    return outerLinks;
  }

  protected leave(outerLinks: number): void {
    this.#nesting--;
    this.#links = Math.max(this.#links, outerLinks);
  }

  #addLink(): void {
    if (++this.#links > MAX_CHAIN_LINKS) {
      throw this.lexer.errorNear(`expression too long (limit is ${MAX_CHAIN_LINKS} links)`, "move a part into a local");
    }
  }

  protected identifier(): Ast.Identifier {
    const { text: name, line, start, position: end } = this.lexer;
    this.lexer.expect("<name>");
    return { kind: "identifier", name, line, start, end };
  }

  /** explist ::= exp {',' exp} */
  protected expressionList(): Ast.Expression[] {
    const expressions = [this.expression()];
    while (this.lexer.accept(",")) expressions.push(this.expression());
    return expressions;
  }

  /** exp ::= (simpleexp | unop exp) {binop exp}, taking only operators that bind tighter than `floor` */
  protected expression(floor = 0): Ast.Expression {
    const { lexer } = this;
    const outerLinks = this.enter();
    let left = this.#operand();
    for (;;) {
      const precedence = PRECEDENCE.get(lexer.token) ?? 0;
      if (precedence <= floor) break;
      const operator = lexer.token as Ast.BinaryOperator;
      const operatorLine = lexer.line;
      lexer.advance();
      const right = this.expression(operator === ".." || operator === "^" ? precedence - 1 : precedence);
      const line = precedence === COMPARISON_PRECEDENCE ? lexer.previousLine : operatorLine;
      left = { kind: "binary", operator, left, right, line, start: left.start, end: right.end };
      this.#addLink();
    }
    this.leave(outerLinks);
    return left;
  }

  /** simpleexp ::= nil | false | true | Numeral | String | '...' | functiondef | tableconstructor | suffixedexp */
  #operand(): Ast.Expression {
    const { lexer } = this;
    const { token, startLine: line, start, position: end } = lexer;
    switch (token) {
      case "-":
      case "not":
      case "#":
      case "~": {
        lexer.advance();
        const operand = this.expression(UNARY_PRECEDENCE);
        return { kind: "unary", operator: token, operand, line, start, end: operand.end };
      }
      case "<number>": {
        const { kind, value } = lexer.numeral;
        lexer.advance();
        return kind === "float" ? { kind, value, line, start, end } : { kind, value, line, start, end };
      }
      case "<string>":
        return this.#string();
      case "nil":
      case "...":
        lexer.advance();
        return { kind: token === "nil" ? "nil" : "vararg", line, start, end };
      case "true":
      case "false":
        lexer.advance();
        return { kind: "boolean", value: token === "true", line, start, end };
      case "{":
        return this.#table();
      case "function":
        lexer.advance();
        return this.functionBody(lexer.line, start, []);
      default:
        return this.suffixedExpression();
    }
  }

  #string(): Ast.StringLiteral {
    const { text: value, startLine: line, start, position: end } = this.lexer;
    this.lexer.advance();
    return { kind: "string", value, line, start, end };
  }

  #nameAsKey(): Ast.StringLiteral {
    const { name: value, line, start, end } = this.identifier();
    return { kind: "string", value, line, start, end };
  }

  /** funcbody ::= '(' [parlist] ')' block end */
  protected functionBody(line: number, start: number, parameters: Ast.Identifier[]): Ast.FunctionExpression {
    const { lexer } = this;
    let isVararg = false;
    lexer.expect("(");
    if (lexer.token !== ")") {
      do {
        if (lexer.accept("...")) isVararg = true;
        else if (lexer.token === "<name>") parameters.push(this.identifier());
        else throw lexer.errorNear("<name> or '...' expected");
      } while (!isVararg && lexer.accept(","));
    }
    lexer.expect(")");
    const body = this.block();
    lexer.expectCloser("end", "function", line);
    return { kind: "function", parameters, isVararg, body, line, start, end: lexer.previousEnd };
  }

  /** suffixedexp ::= primaryexp {'.' Name | '[' exp ']' | ':' Name args | args} */
  protected suffixedExpression(): Ast.Expression {
    const { lexer } = this;
    const { line, start } = lexer;
    let object = this.#primaryExpression();
    for (;;) {
      switch (lexer.token) {
        case ".":
          object = this.fieldOf(object);
          continue;
        case "[": {
          const key = this.#bracketedKey();
          object = { kind: "index", object, key, line: lexer.previousLine, start, end: lexer.previousEnd };
          break;
        }
        case ":": {
          lexer.advance();
          const method = this.identifier();
          const values = this.#arguments(line);
          object = { kind: "methodCall", object, method, arguments: values, line, start, end: lexer.previousEnd };
          break;
        }
        case "(":
        case "{":
        case "<string>":
          object = {
            kind: "call",
            callee: object,
            arguments: this.#arguments(line),
            line,
            start,
            end: lexer.previousEnd,
          };
          break;
        default:
          return object;
      }
      this.#addLink();
    }
  }

  /** ('.' | ':') Name */
  protected fieldOf(object: Ast.Expression): Ast.IndexExpression {
    this.lexer.advance();
    const key = this.#nameAsKey();
    this.#addLink();
    return { kind: "index", object, key, line: key.line, start: object.start, end: key.end };
  }

  protected name(): Ast.NameExpression {
    const { text: name, line, start, position: end } = this.lexer;
    this.lexer.expect("<name>");
    return { kind: "name", name, line, start, end };
  }

  /** primaryexp ::= Name | '(' exp ')' */
  #primaryExpression(): Ast.Expression {
    const { lexer } = this;
    const { token, line, start } = lexer;
    if (token === "<name>") return this.name();
    if (!lexer.accept("(")) throw lexer.errorNear("unexpected symbol");
    const inner = this.expression();
    lexer.expectCloser(")", "(", line);
    return { kind: "parenthesized", inner, line, start, end: lexer.previousEnd };
  }

  #bracketedKey(): Ast.Expression {
    this.lexer.advance();
    const key = this.expression();
    this.lexer.expect("]");
    return key;
  }

  /** args ::= '(' [explist] ')' | tableconstructor | String */
  #arguments(line: number): Ast.Expression[] {
    const { lexer } = this;
    const { token } = lexer;
    if (token === "<string>") return [this.#string()];
    if (token === "{") return [this.#table()];
    if (!lexer.accept("(")) throw lexer.errorNear("function arguments expected");
    const values = lexer.token === ")" ? [] : this.expressionList();
    lexer.expectCloser(")", "(", line);
    return values;
  }

  /** tableconstructor ::= '{' [field {sep field} [sep]] '}' */
  #table(): Ast.TableExpression {
    const { lexer } = this;
    const { line, start } = lexer;
    const fields: Ast.TableField[] = [];
    lexer.advance();
    while (lexer.token !== "}") {
      fields.push(this.#field());
      if (!lexer.accept(",") && !lexer.accept(";")) break;
    }
    lexer.expectCloser("}", "{", line);
    return { kind: "table", fields, line, start, end: lexer.previousEnd };
  }

  /** field ::= '[' exp ']' '=' exp | Name '=' exp | exp */
  #field(): Ast.TableField {
    const { lexer } = this;
    const { token, startLine: line, start } = lexer;
    if (token !== "[" && !(token === "<name>" && lexer.isBeforeAssignment())) {
      return { kind: "positional", value: this.expression(), line, start, end: lexer.previousEnd };
    }
    const key = token === "[" ? this.#bracketedKey() : this.#nameAsKey();
    lexer.expect("=");
    return { kind: "keyed", key, value: this.expression(), line: lexer.previousLine, start, end: lexer.previousEnd };
  }
}
