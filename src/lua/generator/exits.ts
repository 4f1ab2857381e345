/**
 * The ways out of generated code. All of them end in one call, with the live variables as they are held.
 *
 * V8 throws away optimised code when it reaches a call that has never run, but a jump costs it nothing. So an exit
 * only breaks out to a tail, which copies one variable and breaks to the tail of those below it.
 */
import type { Type } from "./types.ts";

/** Each tail nests the body one block deeper, and the engine's parser recurses. */
const MAX_TAILS = 200;

export interface Exit {
  /**
   * - `retry`: a guard has failed, and the interpreter goes on from `pc`.
   * - `results`: the same after a call, unless its results are `UNWIND`.
   * - `save`: the stack is unwinding.
   * - `tail`: it is unwinding through a tail call, whose callee stands in for the results.
   */
  readonly kind: "retry" | "results" | "save" | "tail";
  readonly pc: number;
  readonly point: number;
  /** What it passes, in order. The rest of what it passes are the results. */
  readonly variables: readonly { readonly slot: number; readonly type: Type }[];
  readonly resultCount: number;
  /** How many times it was taken because a guard failed. */
  failureCount: number;
}

export class Exits {
  readonly all: Exit[] = [];
  /** The most parts that any exit passes. */
  width = 0;
  /** The code of each, from the outermost in. Tail 0 is the call. */
  readonly #tails: string[] = [""];
  readonly #numbers = new Map<string, number>();

  /** A statement that leaves with these parts. */
  jump(parts: readonly string[]): string {
    let tail = 0;
    let copies = "";
    this.width = Math.max(this.width, parts.length);
    for (const [position, part] of parts.entries()) {
      const copy = `e${position}=${part};`;
      const code = `${copy}break T${tail}`;
      if (this.#tails.length < MAX_TAILS && !this.#numbers.has(code))
        this.#numbers.set(code, this.#tails.push(code) - 1);
      const shared = copies === "" ? this.#numbers.get(code) : undefined;
      if (shared === undefined) copies += copy;
      else tail = shared;
    }
    return copies === "" ? `break T${tail};` : `{${copies}break T${tail}}`;
  }

  /** Puts the tails around a body that never falls off its end. */
  around(body: string, call: string): string {
    if (this.all.length === 0) return body;
    return this.#tails.reduceRight((inner, code, tail) => `T${tail}:{${inner}}${tail === 0 ? call : code}`, body);
  }
}
