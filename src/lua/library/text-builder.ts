import { allocate, spend } from "../runtime/meter.ts";
import { lengthOf } from "../syntax/characters.ts";
import { flatCopy } from "./substring.ts";

const PIECES_PER_RUN = 256;

/** Builds a string from many pieces and announces its size as it grows. It holds on to no piece for long. */
export class TextBuilder {
  #finished = "";
  #run = "";
  #pieces = 0;

  add(piece: string): void {
    const length = lengthOf(piece);
    if (length === 0) return;
    allocate(length);
    spend(25);
    this.#run += piece;
    if (++this.#pieces % PIECES_PER_RUN === 0) this.finish();
  }

  finish(): string {
    this.#finished += flatCopy(this.#run);
    this.#run = "";
    return this.#finished;
  }
}
