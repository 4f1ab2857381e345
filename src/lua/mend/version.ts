import type { FunctionIr, ProgramIr } from "../compiler/ir.ts";
import { byteStringToText } from "../syntax/byte-text.ts";
import { type Local, Outline, type Speller } from "./outline.ts";

const LONGEST_PLAIN_TEXT = 120;

/** Why a state cannot be mended, and where in the source. */
export class Mismatch extends Error {
  override readonly name = "Mismatch";
  readonly chunk: string | undefined;
  readonly line: number | undefined;

  constructor(reason: string, place?: { chunk: string; line: number }) {
    super(byteStringToText(reason));
    this.chunk = place && byteStringToText(place.chunk);
    this.line = place?.line;
  }
}

/** A local, and the function that declares it. */
export interface Declaration {
  readonly owner: number;
  readonly local: Local;
}

/** One of the two programs that are being compared. */
export class Version implements Speller {
  readonly ir: ProgramIr;
  readonly functions: readonly FunctionIr[];
  readonly #outlines: Outline[] = [];
  readonly #environments = new Map<number, Local>();
  readonly #captured: Declaration[][] = [];
  readonly #numbers: Map<string, number>;

  /** Versions that are to be compared must share `numbers`. */
  constructor(ir: ProgramIr, numbers: Map<string, number> = new Map()) {
    this.ir = ir;
    this.functions = ir.functions;
    this.#numbers = numbers;
  }

  outline(index: number): Outline {
    this.#outlines[index] ??= new Outline(this.functions[index], this);
    return this.#outlines[index];
  }

  digestOf(index: number): string {
    return this.shorten(JSON.stringify(this.outline(index).entries.map(({ text }) => text)));
  }

  shorten(text: string): string {
    if (text.length <= LONGEST_PLAIN_TEXT) return text;
    const number = this.#numbers.get(text) ?? this.#numbers.size;
    this.#numbers.set(text, number);
    return `@${number}`;
  }

  /** What each upvalue of a function stands for. */
  capturedBy(index: number): readonly Declaration[] {
    const { parent, upvalues } = this.functions[index];
    this.#captured[index] ??= upvalues.map(({ from, index: source, name, isCell }): Declaration => {
      if (parent === undefined) {
        const local = { name, isCell, entry: -1, constant: undefined, isRepeated: false, isMentioned: true };
        this.#environments.set(index, local);
        return { owner: index, local };
      }
      if (from === "upvalue") return this.capturedBy(parent)[source];
      const { locals, entries } = this.outline(parent);
      const isOwnName = (local: Local): boolean =>
        local.name === name && entries[local.entry]?.closures.includes(index);
      return {
        owner: parent,
        local: (from === "self" ? [...locals.values()].find(isOwnName) : locals.get(source)) as Local,
      };
    });
    return this.#captured[index];
  }

  isEnvironment({ owner, local }: Declaration): boolean {
    return this.#environments.get(owner) === local;
  }

  /** Whether a continuation declares it once at most. The built-in modules, whose names are in brackets, run often. */
  isSingle({ owner, local }: Declaration): boolean {
    const { parent, chunk } = this.functions[owner];
    return parent === undefined && !local.isRepeated && !this.ir.chunks[chunk].module?.startsWith("[");
  }

  /** At a point of a function, or else where the function begins. */
  mismatch(reason: string, index: number, point?: number): Mismatch {
    const { chunk, line, points } = this.functions[index];
    return new Mismatch(reason, {
      chunk: this.ir.chunks[chunk].name,
      line: point === undefined ? line : points[point - 1].line,
    });
  }
}
