import { byteStringToText, codePointToByteString } from "./byte-text.ts";
import { isDigit, isHexDigit, isLineBreak, isSpace } from "./characters.ts";
import { CompileError, makeDiagnostic } from "./diagnostic.ts";

const BACKSLASH = 0x5c;
const QUOTED_BYTES = 60;
const ESCAPES = new Map(
  Object.entries({ a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v", "\\": "\\", '"': '"', "'": "'" }),
);

/** A place in source that keeps count of lines, and reads the strings and comments that can span them. */
export class Scanner {
  readonly source: string;
  readonly chunkName: string;
  position = 0;
  line = 1;

  constructor(source: string, chunkName: string) {
    this.source = source;
    this.chunkName = chunkName;
  }

  error(start: number, end: number, message: string, hint?: string): CompileError {
    return new CompileError([makeDiagnostic(this.source, this.chunkName, start, end, message, hint)]);
  }

  /** Source as a message quotes it. */
  quote(start: number, end: number): string {
    const text = byteStringToText(this.source.slice(start, Math.min(end, start + QUOTED_BYTES)));
    return end - start > QUOTED_BYTES ? `'${text}...'` : `'${text}'`;
  }

  peek(ahead = 0): number {
    return this.source.charCodeAt(this.position + ahead);
  }

  skipSpace(): void {
    for (let code = this.peek(); isSpace(code); code = this.peek()) {
      if (isLineBreak(code)) this.#skipLineBreak();
      else this.position++;
    }
  }

  skipRestOfLine(): void {
    while (this.position < this.source.length && !isLineBreak(this.peek())) this.position++;
  }

  /** How many `=` the long bracket that opens here has, or -1 if none does. */
  longBracketLevel(): number {
    if (this.source[this.position] !== "[") return -1;
    let level = 0;
    while (this.source[this.position + level + 1] === "=") level++;
    return this.source[this.position + level + 1] === "[" ? level : -1;
  }

  readLongBracket(level: number, what: "string" | "comment"): string {
    const start = this.position;
    const closer = `]${"=".repeat(level)}]`;
    const end = this.source.indexOf(closer, start + closer.length);
    if (end < 0) {
      const message = `unfinished long ${what} (starting at line ${this.line}) near <eof>`;
      throw this.error(start, start + closer.length, message, `close it with ${closer}`);
    }
    this.position += closer.length;
    if (isLineBreak(this.peek())) this.#skipLineBreak();
    const content = this.source.slice(this.position, end).replace(/\r\n|\n\r|\n|\r/g, () => {
      this.line++;
      return "\n";
    });
    this.position = end + closer.length;
    return content;
  }

  readQuotedString(): string {
    const start = this.position;
    const delimiter = this.source.charCodeAt(this.position++);
    let value = "";
    let runStart = this.position;
    for (let code = this.peek(); code !== delimiter; code = this.peek()) {
      if (code === BACKSLASH) {
        value += this.source.slice(runStart, this.position) + this.#readEscape(start);
        runStart = this.position;
      } else if (isLineBreak(code) || this.position >= this.source.length) {
        const near = isLineBreak(code) ? this.quote(start, this.position) : "<eof>";
        const hint = "close the quote on this line, or write [[ ]] around text of several lines";
        throw this.error(start, this.position, `unfinished string near ${near}`, hint);
      } else {
        this.position++;
      }
    }
    return value + this.source.slice(runStart, this.position++);
  }

  #skipLineBreak(): void {
    const next = this.peek(1);
    this.position += isLineBreak(next) && next !== this.peek() ? 2 : 1;
    this.line++;
  }

  #readEscape(stringStart: number): string {
    const start = this.position++;
    const refuse = (problem: string, hint?: string): never => {
      const end = Math.min(this.position + 1, this.source.length);
      throw this.error(start, end, `${problem} near ${this.quote(stringStart, end)}`, hint);
    };
    if (this.position >= this.source.length) return "";
    if (isLineBreak(this.peek())) {
      this.#skipLineBreak();
      return "\n";
    }
    if (isDigit(this.peek())) {
      while (this.position < start + 4 && isDigit(this.peek())) this.position++;
      const code = Number(this.source.slice(start + 1, this.position));
      return code > 0xff ? refuse("decimal escape too large") : String.fromCharCode(code);
    }
    const letter = this.source[this.position];
    if (!ESCAPES.has(letter) && !"xuz".includes(letter)) {
      refuse("invalid escape sequence", "write \\\\ for a backslash; patterns escape with %, as in %d and %.");
    }
    this.position++;
    if (letter === "x") return String.fromCharCode(this.#readHexDigit(refuse) * 16 + this.#readHexDigit(refuse));
    if (letter === "u") return codePointToByteString(this.#readCodePoint(refuse));
    if (letter === "z") this.skipSpace();
    return ESCAPES.get(letter) ?? "";
  }

  #readHexDigit(refuse: (problem: string) => never): number {
    if (!isHexDigit(this.peek())) refuse("hexadecimal digit expected");
    return Number.parseInt(this.source[this.position++], 16);
  }

  #readCodePoint(refuse: (problem: string) => never): number {
    if (this.source[this.position] !== "{") refuse("missing '{'");
    this.position++;
    let codePoint = this.#readHexDigit(refuse);
    while (isHexDigit(this.peek())) {
      if (codePoint >= 2 ** 27) refuse("UTF-8 value too large");
      codePoint = codePoint * 16 + this.#readHexDigit(refuse);
    }
    if (this.source[this.position] !== "}") refuse("missing '}'");
    this.position++;
    return codePoint;
  }
}
