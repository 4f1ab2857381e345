/** Reads the format of `string.pack` an option at a time. Native sizes are those of a 64-bit little-endian machine. */
import { ArgumentError, libraryError } from "../runtime/errors.ts";
import { spend } from "../runtime/meter.ts";
import { byteAt, isDigit } from "../syntax/characters.ts";

export type OptionKind = "signed" | "unsigned" | "float" | "fixed" | "counted" | "terminated" | "padding" | "none";

const NATIVE_ALIGNMENT = 8;
const MAX_INTEGER_BYTES = 16;
export const MAX_PACKED_BYTES = 2 ** 31 - 1;

const OPTIONS = new Map(
  Object.entries<[kind: OptionKind, size: number]>({
    b: ["signed", 1],
    B: ["unsigned", 1],
    h: ["signed", 2],
    H: ["unsigned", 2],
    i: ["signed", 4],
    I: ["unsigned", 4],
    l: ["signed", 8],
    L: ["unsigned", 8],
    j: ["signed", 8],
    J: ["unsigned", 8],
    T: ["unsigned", 8],
    f: ["float", 4],
    d: ["float", 8],
    n: ["float", 8],
    c: ["fixed", -1],
    s: ["counted", 8],
    z: ["terminated", 0],
    x: ["padding", 1],
  }),
);

export class PackFormat {
  kind: OptionKind = "none";
  size = 0;
  /** The bytes that go before the option to align it. */
  padding = 0;
  isLittleEndian = true;
  readonly #text: string;
  #position = 0;
  #maxAlignment = 1;

  constructor(text: string) {
    this.#text = text;
  }

  /** Moves to the next option, which will stand at `offset`; false after the last. */
  advance(offset: number): boolean {
    if (this.#isAtEnd()) return false;
    spend(80);
    const isAlignmentOnly = this.#readOption() === "X";
    if (isAlignmentOnly) {
      if (!this.#isAtEnd()) this.#readOption();
      if (this.kind === "fixed" || this.size === 0) throw new ArgumentError(1, "invalid next option for option 'X'");
    }
    const alignment = this.kind === "fixed" ? 1 : Math.max(1, Math.min(this.size, this.#maxAlignment));
    if ((alignment & (alignment - 1)) !== 0) throw new ArgumentError(1, "format asks for alignment not power of 2");
    this.padding = -offset & (alignment - 1);
    if (isAlignmentOnly) [this.kind, this.size] = ["none", 0];
    return true;
  }

  #isAtEnd(): boolean {
    return this.#position >= this.#text.length || this.#text[this.#position] === "\0";
  }

  #readOption(): string {
    const letter = this.#text[this.#position++];
    const option = OPTIONS.get(letter);
    this.kind = option?.[0] ?? "none";
    this.size = option?.[1] ?? 0;
    if (letter === "i" || letter === "I" || letter === "s") this.size = this.#readIntegerSize(this.size);
    else if (letter === "c") this.size = this.#readNumber(this.size);
    else if (letter === "!") this.#maxAlignment = this.#readIntegerSize(NATIVE_ALIGNMENT);
    else if (letter === "<" || letter === "=" || letter === ">") this.isLittleEndian = letter !== ">";
    else if (this.kind === "none" && !" X".includes(letter)) throw libraryError(`invalid format option '${letter}'`);
    if (this.size < 0) throw libraryError("missing size for format option 'c'");
    return letter;
  }

  #readNumber(fallback: number): number {
    const start = this.#position;
    let number = 0;
    while (!this.#isAtEnd() && isDigit(byteAt(this.#text, this.#position)) && number * 10 + 9 <= MAX_PACKED_BYTES) {
      spend(5);
      number = number * 10 + Number(this.#text[this.#position++]);
    }
    return this.#position === start ? fallback : number;
  }

  #readIntegerSize(fallback: number): number {
    const size = this.#readNumber(fallback);
    if (size >= 1 && size <= MAX_INTEGER_BYTES) return size;
    throw libraryError(`integral size (${size}) out of limits [1,${MAX_INTEGER_BYTES}]`);
  }
}
