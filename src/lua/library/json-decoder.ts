/** Reads JSON straight from bytes into tables, since `JSON.parse` would round big integers and spend no fuel. */
import { MAX_VALUE_DEPTH } from "../../values/value.ts";
import { libraryError } from "../runtime/errors.ts";
import { allocate, spend } from "../runtime/meter.ts";
import { textToNumber } from "../runtime/number-text.ts";
import { ELEMENT_BYTES, LuaTable } from "../runtime/table.ts";
import type { LuaValue } from "../runtime/value.ts";
import { byteStringToTextStrict, textToByteString } from "../syntax/byte-text.ts";
import { byteAt, isDigit } from "../syntax/characters.ts";
import { BYTE_ORDER_MARK } from "../syntax/diagnostic.ts";
import { substring } from "./substring.ts";
import { importField, importList, importNumber } from "./value-rules.ts";

const [QUOTE, BACKSLASH, COMMA, COLON, MINUS, PLUS, DOT, ZERO, EXPONENT] = codesOf('"\\,:-+.0e');
const [OPEN_LIST, CLOSE_LIST, OPEN_MAP, CLOSE_MAP] = codesOf("[]{}");
const ESCAPE = /["\\/bfnrt]|u[\da-fA-F]{4}/y;

function codesOf(characters: string): number[] {
  return [...characters].map((character) => character.charCodeAt(0));
}

export function decodeJson(text: string): LuaValue {
  spend(4 * text.length);
  return new JsonDecoder(text).document();
}

class JsonDecoder {
  readonly #text: string;
  readonly #length: number;
  #position: number;

  constructor(text: string) {
    this.#text = text;
    this.#length = text.length;
    this.#position = text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0;
  }

  document(): LuaValue {
    const value = this.#value(0);
    if (this.#peekPastSpace() >= 0) this.#refuse("expected the end of the text");
    return value;
  }

  #value(depth: number): LuaValue {
    const code = this.#peekPastSpace();
    spend(40);
    if (code === QUOTE) return this.#string();
    if (code === MINUS || isDigit(code)) return this.#number();
    if (code === OPEN_LIST || code === OPEN_MAP) {
      if (depth === MAX_VALUE_DEPTH) this.#refuse(`nested more than ${MAX_VALUE_DEPTH} deep`);
      this.#position++;
      return code === OPEN_LIST ? this.#list(depth + 1) : this.#map(depth + 1);
    }
    if (this.#acceptWord("true")) return true;
    if (this.#acceptWord("false")) return false;
    return this.#acceptWord("null") ? undefined : this.#refuse("expected a value");
  }

  #list(depth: number): LuaTable {
    const array: LuaValue[] = [undefined];
    if (this.#accept(CLOSE_LIST)) return importList(array);
    do {
      allocate(ELEMENT_BYTES);
      array.push(this.#value(depth));
    } while (this.#accept(COMMA));
    return this.#accept(CLOSE_LIST) ? importList(array) : this.#refuse("expected ',' or ']'");
  }

  #map(depth: number): LuaTable {
    const map = new LuaTable();
    if (this.#accept(CLOSE_MAP)) return map;
    do {
      if (this.#peekPastSpace() !== QUOTE) this.#refuse("expected a key in double quotes");
      const key = this.#string();
      if (!this.#accept(COLON)) this.#refuse("expected ':'");
      importField(map, key, this.#value(depth));
    } while (this.#accept(COMMA));
    return this.#accept(CLOSE_MAP) ? map : this.#refuse("expected ',' or '}'");
  }

  #string(): string {
    const text = this.#text;
    const start = this.#position;
    let hasEscapes = false;
    let allBits = 0;
    let end = start + 1;
    for (let code = this.#codeAt(end); code !== QUOTE; code = this.#codeAt(++end)) {
      allBits |= code;
      if (code < 0x20) this.#refuse(code < 0 ? "unfinished string" : "unescaped control character", end);
      if (code !== BACKSLASH) continue;
      hasEscapes = true;
      spend(30);
      ESCAPE.lastIndex = ++end;
      if (!ESCAPE.test(text)) this.#refuse("invalid escape", end - 1);
    }
    this.#position = end + 1;
    if (hasEscapes || allBits >= 0x80) {
      spend(200 + 10 * (end - start));
      const quoted = byteStringToTextStrict(text.slice(start, end + 1)) ?? this.#refuse("string is not UTF-8", start);
      if (hasEscapes) {
        allocate(quoted.length);
        return textToByteString(JSON.parse(quoted));
      }
    }
    return substring(text, start + 1, end);
  }

  #number(): LuaValue {
    const start = this.#position;
    this.#acceptNext(MINUS);
    if (!this.#acceptNext(ZERO)) this.#digits();
    const wholeEnd = this.#position;
    if (this.#acceptNext(DOT)) this.#digits();
    if ((this.#codeAt(this.#position) | 0x20) === EXPONENT) {
      this.#position++;
      if (!this.#acceptNext(PLUS)) this.#acceptNext(MINUS);
      this.#digits();
    }
    const numeral = this.#text.slice(start, this.#position);
    if (this.#position === wholeEnd) return textToNumber(numeral);
    spend(100);
    const value = Number(numeral);
    return Number.isFinite(value) ? importNumber(value) : this.#refuse("number too large", start);
  }

  #digits(): void {
    const start = this.#position;
    while (isDigit(this.#codeAt(this.#position))) this.#position++;
    if (this.#position === start) this.#refuse("expected a digit");
  }

  #codeAt(position: number): number {
    return position < this.#length ? byteAt(this.#text, position) : -1;
  }

  #peekPastSpace(): number {
    let code = this.#codeAt(this.#position);
    while (code === 0x20 || code === 0x0a || code === 0x0d || code === 0x09) code = this.#codeAt(++this.#position);
    return code;
  }

  #accept(code: number): boolean {
    if (this.#peekPastSpace() !== code) return false;
    this.#position++;
    return true;
  }

  #acceptNext(code: number): boolean {
    if (this.#codeAt(this.#position) !== code) return false;
    this.#position++;
    return true;
  }

  #acceptWord(word: string): boolean {
    if (!this.#text.startsWith(word, this.#position)) return false;
    this.#position += word.length;
    return true;
  }

  #refuse(problem: string, position = this.#position): never {
    let line = 1;
    let lineStart = 0;
    for (let index = 0; index < position; index++) {
      if (this.#text[index] !== "\n") continue;
      line++;
      lineStart = index + 1;
    }
    throw libraryError(`json.decode: ${problem} at line ${line}, column ${position - lineStart + 1}`);
  }
}
