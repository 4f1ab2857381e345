import { allocate, spend } from "../runtime/meter.ts";

const PIECES_PER_RUN = 256;

/**
 * Builds a string from many pieces, and announces its size as it grows. V8 joins strings lazily, with a node for each
 * join that can outweigh the text many times, so every run of pieces is made flat.
 */
export class TextBuilder {
  #finished = "";
  #run = "";
  #pieces = 0;

  add(piece: string): void {
    if (piece === "") return;
    allocate(piece.length);
    spend(20);
    this.#run += piece;
    if (++this.#pieces % PIECES_PER_RUN !== 0) return;
    // Reading a character is what flattens it.
    this.#run.charCodeAt(0);
    this.#finished += this.#run;
    this.#run = "";
  }

  finish(): string {
    return this.#finished + this.#run;
  }
}
