import { isDigit, isHexDigit, isNamePart, isNameStart } from "./characters.ts";
import { BYTE_ORDER_MARK, type CompileError } from "./diagnostic.ts";
import { hintAt } from "./hints.ts";
import { type Numeral, parseNumeral } from "./numerals.ts";
import { Scanner } from "./scanner.ts";

// biome-ignore format: a list of words reads best as a paragraph
const KEYWORDS = [
  "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "goto", "if", "in", "local", "nil", "not",
  "or", "repeat", "return", "then", "true", "until", "while",
] as const;

// biome-ignore format: longest first, so that the first to match is the right one
const SYMBOLS = [
  "...", "..", "::", "<<", ">>", "//", "==", "~=", "<=", ">=",
  "+", "-", "*", "/", "%", "^", "#", "&", "~", "|", "<", ">", "=", "(", ")", "{", "}", "[", "]", ";", ":", ",", ".",
] as const;

export type Token =
  (typeof KEYWORDS)[number] | (typeof SYMBOLS)[number] | "<name>" | "<string>" | "<number>" | "<unknown>" | "<eof>";

const KEYWORD_TOKENS = new Map<string, Token>(KEYWORDS.map((keyword) => [keyword, keyword]));
const SYMBOLS_BY_FIRST_BYTE = Array.from({ length: 256 }, (_, code) =>
  SYMBOLS.filter((symbol) => symbol.charCodeAt(0) === code),
);
const MINUS = 0x2d;
const DOT = 0x2e;

/** Holds one token at a time in its own fields, so that reading one allocates next to nothing. */
export class Lexer extends Scanner {
  token: Token = "<eof>";
  /** The token's first byte and line; `position` and `line` are where it ends. */
  start = 0;
  startLine = 1;
  /** The value of a name or a string. */
  text = "";
  numeral: Numeral = { kind: "integer", value: 0 };
  previousEnd = 0;
  previousLine = 1;

  constructor(source: string, chunkName: string) {
    super(source, chunkName);
    if (/^(?:\xff\xfe|\xfe\xff|[ -~]\0[ -~]\0|\0[ -~]\0[ -~])/.test(source)) {
      throw this.error(0, 1, "the source is UTF-16 text, which Lua cannot read", "save the file as UTF-8");
    }
    if (source.startsWith("\x1bLua")) {
      throw this.error(0, 1, "the source is a precompiled chunk", "give the Lua text that it was compiled from");
    }
    if (source.startsWith(BYTE_ORDER_MARK)) this.position = BYTE_ORDER_MARK.length;
    if (source[this.position] === "#") this.skipRestOfLine();
    this.advance();
  }

  advance(): void {
    this.previousEnd = this.position;
    this.previousLine = this.line;
    this.#skipSpaceAndComments();
    this.start = this.position;
    this.startLine = this.line;
    this.token = this.#readToken();
  }

  /** Whether the token after this one is `=`. */
  isBeforeAssignment(): boolean {
    const { position, line } = this;
    this.#skipSpaceAndComments();
    const isAssignment = this.source[this.position] === "=" && this.source[this.position + 1] !== "=";
    this.position = position;
    this.line = line;
    return isAssignment;
  }

  accept(token: Token): boolean {
    if (this.token !== token) return false;
    this.advance();
    return true;
  }

  expect(token: Token): void {
    if (!this.accept(token))
      throw this.errorNear(`${token.length > 1 && token[0] === "<" ? token : `'${token}'`} expected`);
  }

  expectCloser(closer: Token, opener: Token, openerLine: number): void {
    if (this.token !== closer && openerLine !== this.line) {
      throw this.errorNear(`'${closer}' expected (to close '${opener}' at line ${openerLine})`);
    }
    this.expect(closer);
  }

  errorNear(problem: string, hint?: string): CompileError {
    if (this.token === "<eof>") {
      // The end of the source is often a blank line, so point just past the last thing written.
      const end = this.previousEnd;
      return this.error(end, end, `${problem} near <eof>`, hint ?? hintAt(this.source, end));
    }
    const code = this.source.charCodeAt(this.start);
    const near = code < 0x20 || code > 0x7e ? `'<\\${code}>'` : this.quote(this.start, this.position);
    return this.error(this.start, this.position, `${problem} near ${near}`, hint ?? hintAt(this.source, this.start));
  }

  #malformed(problem: string): CompileError {
    return this.error(this.start, this.position, `${problem} near ${this.quote(this.start, this.position)}`);
  }

  #skipSpaceAndComments(): void {
    for (this.skipSpace(); this.peek() === MINUS && this.peek(1) === MINUS; this.skipSpace()) {
      this.position += 2;
      const level = this.longBracketLevel();
      if (level < 0) this.skipRestOfLine();
      else this.readLongBracket(level, "comment");
    }
  }

  #readToken(): Token {
    if (this.position >= this.source.length) return "<eof>";
    const code = this.peek();
    if (isNameStart(code)) return this.#readWord();
    if (isDigit(code) || (code === DOT && isDigit(this.peek(1)))) return this.#readNumeral();
    const character = this.source[this.position];
    if (character === '"' || character === "'") {
      this.text = this.readQuotedString();
      return "<string>";
    }
    if (character === "[") return this.#readBracket();
    for (const symbol of SYMBOLS_BY_FIRST_BYTE[code]) {
      if (symbol.length === 1 || this.source.startsWith(symbol, this.position)) {
        this.position += symbol.length;
        return symbol;
      }
    }
    this.position++;
    return "<unknown>";
  }

  #readWord(): Token {
    while (isNamePart(this.peek())) this.position++;
    this.text = this.source.slice(this.start, this.position);
    return KEYWORD_TOKENS.get(this.text) ?? "<name>";
  }

  #readBracket(): Token {
    const level = this.longBracketLevel();
    if (level >= 0) {
      this.text = this.readLongBracket(level, "string");
      return "<string>";
    }
    if (this.source[++this.position] !== "=") return "[";
    while (this.source[this.position] === "=") this.position++;
    throw this.#malformed("invalid long string delimiter");
  }

  /** Takes all that could belong to a numeral, so that `3x` is one malformed number rather than two tokens. */
  #readNumeral(): Token {
    if (this.peek() === DOT) this.position++;
    const isHexadecimal = this.source[this.position] === "0" && (this.peek(1) | 0x20) === 0x78;
    const exponentMark = (isHexadecimal ? "p" : "e").charCodeAt(0);
    if (isHexadecimal) this.position += 2;
    for (let code = this.peek(); ; code = this.peek()) {
      if ((code | 0x20) === exponentMark) this.position += this.peek(1) === MINUS || this.peek(1) === 0x2b ? 2 : 1;
      else if (isHexDigit(code) || code === DOT) this.position++;
      else break;
    }
    if (isNameStart(this.peek())) this.position++;
    const numeral = parseNumeral(this.source.slice(this.start, this.position));
    if (numeral === undefined) throw this.#malformed("malformed number");
    this.numeral = numeral;
    return "<number>";
  }
}
