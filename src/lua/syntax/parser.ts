import type * as Ast from "./ast.ts";
import { ExpressionParser } from "./expression-parser.ts";
import { Lexer, type Token } from "./lexer.ts";

/** Parses a chunk, given as a byte string. Throws a `CompileError` at the first fault of syntax. */
export function parse(source: string, chunkName: string): Ast.Block {
  const lexer = new Lexer(source, chunkName);
  const chunk = new Parser(lexer).block();
  lexer.expect("<eof>");
  return chunk;
}

function endsBlock(token: Token): boolean {
  return token === "end" || token === "else" || token === "elseif" || token === "until" || token === "<eof>";
}

class Parser extends ExpressionParser {
  /** block ::= {stat} [retstat] */
  block(): Ast.Block {
    const { lexer } = this;
    const { startLine: line, start } = lexer;
    const statements: Ast.Statement[] = [];
    while (!endsBlock(lexer.token)) {
      if (lexer.accept(";")) continue;
      const outerLinks = this.enter();
      const statement = this.#statement();
      this.leave(outerLinks);
      statements.push(statement);
      if (statement.kind === "return") break;
    }
    return { kind: "block", statements, endLine: lexer.line, line, start, end: lexer.start };
  }

  #statement(): Ast.Statement {
    const { lexer } = this;
    const { line, start } = lexer;
    switch (lexer.token) {
      case "if":
        return this.#if(line, start);
      case "for":
        return this.#for(line, start);
      case "function":
        return this.#function(line, start);
      case "local":
        return this.#local(line, start);
      case "do":
        return { kind: "do", body: this.#doBlock("do", line), line, start, end: lexer.previousEnd };
      case "while": {
        lexer.advance();
        const condition = this.expression();
        return { kind: "while", condition, body: this.#doBlock("while", line), line, start, end: lexer.previousEnd };
      }
      case "repeat": {
        lexer.advance();
        const body = this.block();
        lexer.expectCloser("until", "repeat", line);
        return { kind: "repeat", body, condition: this.expression(), line, start, end: lexer.previousEnd };
      }
      case "return":
        return this.#return(line, start);
      case "break":
        lexer.advance();
        return { kind: "break", line, start, end: lexer.previousEnd };
      case "goto":
        lexer.advance();
        return { kind: "goto", label: this.identifier(), line, start, end: lexer.previousEnd };
      case "::": {
        lexer.advance();
        const label = this.identifier();
        lexer.expect("::");
        return { kind: "label", label, line, start, end: lexer.previousEnd };
      }
      default:
        return this.#assignmentOrCall(line, start);
    }
  }

  /** do block end */
  #doBlock(opener: Token, line: number): Ast.Block {
    this.lexer.expect("do");
    const body = this.block();
    this.lexer.expectCloser("end", opener, line);
    return body;
  }

  /** retstat ::= return [explist] [';'] */
  #return(line: number, start: number): Ast.ReturnStatement {
    const { lexer } = this;
    lexer.advance();
    const values = endsBlock(lexer.token) || lexer.token === ";" ? [] : this.expressionList();
    lexer.accept(";");
    return { kind: "return", values, line, start, end: lexer.previousEnd };
  }

  /** if exp then block {elseif exp then block} [else block] end */
  #if(line: number, start: number): Ast.IfStatement {
    const { lexer } = this;
    const clauses = [this.#clause()];
    while (lexer.token === "elseif") clauses.push(this.#clause());
    const otherwise = lexer.accept("else") ? this.block() : undefined;
    lexer.expectCloser("end", "if", line);
    return { kind: "if", clauses, otherwise, line, start, end: lexer.previousEnd };
  }

  #clause(): Ast.IfClause {
    const { lexer } = this;
    const { line, start } = lexer;
    lexer.advance();
    const condition = this.expression();
    lexer.expect("then");
    return { kind: "clause", condition, body: this.block(), line, start, end: lexer.previousEnd };
  }

  /** for Name '=' exp ',' exp [',' exp] do block end | for namelist in explist do block end */
  #for(line: number, start: number): Ast.NumericForStatement | Ast.GenericForStatement {
    const { lexer } = this;
    lexer.advance();
    const variable = this.identifier();
    if (lexer.accept("=")) {
      const initial = this.expression();
      lexer.expect(",");
      const limit = this.expression();
      const step = lexer.accept(",") ? this.expression() : undefined;
      const doLine = lexer.line;
      const body = this.#doBlock("for", line);
      return { kind: "numericFor", variable, initial, limit, step, body, doLine, line, start, end: lexer.previousEnd };
    }
    if (lexer.token !== "," && lexer.token !== "in") throw lexer.errorNear("'=' or 'in' expected");
    const variables = [variable];
    while (lexer.accept(",")) variables.push(this.identifier());
    lexer.expect("in");
    const iteratorLine = lexer.line;
    const values = this.expressionList();
    const body = this.#doBlock("for", line);
    return { kind: "genericFor", variables, values, body, iteratorLine, line, start, end: lexer.previousEnd };
  }

  /** function Name {'.' Name} [':' Name] funcbody */
  #function(line: number, start: number): Ast.FunctionStatement {
    const { lexer } = this;
    lexer.advance();
    let target: Ast.AssignTarget = this.name();
    while (lexer.token === ".") target = this.fieldOf(target);
    const isMethod = lexer.token === ":";
    const parameters: Ast.Identifier[] = [];
    if (isMethod) {
      parameters.push({ kind: "identifier", name: "self", line: lexer.line, start: lexer.start, end: lexer.position });
      target = this.fieldOf(target);
    }
    const value = this.functionBody(line, start, parameters);
    return { kind: "functionStatement", target, isMethod, value, line, start, end: value.end };
  }

  /** local function Name funcbody | local Name attrib {',' Name attrib} ['=' explist] */
  #local(line: number, start: number): Ast.LocalStatement | Ast.LocalFunctionStatement {
    const { lexer } = this;
    lexer.advance();
    if (lexer.accept("function")) {
      const name = this.identifier();
      const value = this.functionBody(lexer.line, start, []);
      return { kind: "localFunction", name, value, line, start, end: value.end };
    }
    const names: Ast.LocalName[] = [];
    do names.push(Object.assign(this.identifier(), { attribute: this.#attribute() }));
    while (lexer.accept(","));
    const values = lexer.accept("=") ? this.expressionList() : [];
    return { kind: "local", names, values, line, start, end: lexer.previousEnd };
  }

  /** attrib ::= ['<' Name '>'] */
  #attribute(): Ast.LocalName["attribute"] {
    if (!this.lexer.accept("<")) return undefined;
    const { name, start, end } = this.identifier();
    this.lexer.expect(">");
    if (name === "const" || name === "close") return name;
    throw this.lexer.error(start, end, `unknown attribute '${name}'`, "the attributes are <const> and <close>");
  }

  /** varlist '=' explist | functioncall */
  #assignmentOrCall(line: number, start: number): Ast.AssignStatement | Ast.CallStatement {
    const { lexer } = this;
    const first = this.suffixedExpression();
    if (lexer.token !== "=" && lexer.token !== ",") {
      if (first.kind !== "call" && first.kind !== "methodCall") throw lexer.errorNear("syntax error");
      return { kind: "callStatement", call: first, line, start, end: first.end };
    }
    const targets = [this.#asTarget(first)];
    while (lexer.accept(",")) {
      const outerLinks = this.enter();
      targets.push(this.#asTarget(this.suffixedExpression()));
      this.leave(outerLinks);
    }
    lexer.expect("=");
    const values = this.expressionList();
    return { kind: "assign", targets, values, endLine: lexer.previousLine, line, start, end: lexer.previousEnd };
  }

  #asTarget(expression: Ast.Expression): Ast.AssignTarget {
    if (expression.kind === "name" || expression.kind === "index") return expression;
    throw this.lexer.errorNear("syntax error");
  }
}
