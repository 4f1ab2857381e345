import type { Cell } from "../../query/runner.ts";
import {
  type CFunctions,
  type Pointer,
  SQLITE_BLOB,
  SQLITE_FLOAT,
  SQLITE_INTEGER,
  SQLITE_TEXT,
  type Sqlite,
} from "./sqlite.ts";

/** Tells SQLite to copy what it is given. */
const TRANSIENT = -1;
const POINTER_BYTES = 4;
/** Up to this length a loop is quicker than a call to the browser's encoder or decoder. */
const SHORT_TEXT = 48;
export const MOST_BYTES_A_CHARACTER = 3;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Moves values into and out of SQLite's memory. */
export class Heap {
  readonly c: CFunctions;
  readonly #wasm: Sqlite["wasm"];
  #bytes: Uint8Array;

  constructor({ wasm }: Sqlite) {
    this.c = wasm.exports;
    this.#wasm = wasm;
    this.#bytes = wasm.heap8u();
  }

  /** A view is emptied when the memory grows. */
  get bytes(): Uint8Array {
    if (this.#bytes.length === 0) this.#bytes = this.#wasm.heap8u();
    return this.#bytes;
  }

  /** There must be room for `MOST_BYTES_A_CHARACTER`. Gives the length in bytes. */
  write(content: string | Uint8Array, at: Pointer): number {
    const { bytes } = this;
    if (typeof content !== "string") {
      bytes.set(content, at);
      return content.length;
    }
    if (content.length <= SHORT_TEXT) {
      let allBits = 0;
      for (let index = 0; index < content.length; index++) {
        const code = content.charCodeAt(index);
        bytes[at + index] = code;
        allBits |= code;
      }
      if (allBits < 0x80) return content.length;
    }
    return encoder.encodeInto(content, bytes.subarray(at, at + content.length * MOST_BYTES_A_CHARACTER)).written;
  }

  readText(at: Pointer, length: number): string {
    const { bytes } = this;
    if (length <= SHORT_TEXT) {
      const codes = new Array<number>(length);
      let allBits = 0;
      for (let index = 0; index < length; index++) {
        codes[index] = bytes[at + index];
        allBits |= codes[index];
      }
      if (allBits < 0x80) return String.fromCharCode(...codes);
    }
    return decoder.decode(bytes.subarray(at, at + length));
  }

  readBlob(at: Pointer, length: number): Uint8Array {
    return this.bytes.slice(at, at + length);
  }

  /** Lends a copy of the content for the length of one call. */
  lend<Result>(content: string | Uint8Array, use: (at: Pointer, length: number) => Result): Result {
    const encoded = typeof content === "string" ? encoder.encode(content) : content;
    // An allocation of nothing is a null pointer, which SQLite would take for NULL.
    const at = this.#wasm.alloc(encoded.length + 1);
    try {
      return use(at, this.write(encoded, at));
    } finally {
      this.#wasm.dealloc(at);
    }
  }

  /** Reads a `sqlite3_value`. Every integer is a `bigint`. */
  readValue(value: Pointer): Cell {
    const { c } = this;
    switch (c.sqlite3_value_type(value)) {
      case SQLITE_INTEGER:
        return c.sqlite3_value_int64(value);
      case SQLITE_FLOAT:
        return c.sqlite3_value_double(value);
      case SQLITE_TEXT:
        return this.readText(c.sqlite3_value_text(value), c.sqlite3_value_bytes(value));
      case SQLITE_BLOB:
        return this.readBlob(c.sqlite3_value_blob(value), c.sqlite3_value_bytes(value));
      default:
        return null;
    }
  }

  readValues(list: Pointer, count: number): Cell[] {
    const { peekPtr } = this.#wasm;
    return Array.from({ length: count }, (_, index) => this.readValue(peekPtr(list + index * POINTER_BYTES)));
  }

  /** A `number` is bound as a float. Gives SQLite's result code. */
  bind(statement: Pointer, position: number, cell: Cell): number {
    const { c } = this;
    if (cell === null) return c.sqlite3_bind_null(statement, position);
    if (typeof cell === "bigint") return c.sqlite3_bind_int64(statement, position, cell);
    if (typeof cell === "number") return c.sqlite3_bind_double(statement, position, cell);
    const bind = typeof cell === "string" ? c.sqlite3_bind_text : c.sqlite3_bind_blob;
    return this.lend(cell, (at, length) => bind(statement, position, at, length, TRANSIENT));
  }

  /** Answers for a function or a column of a virtual table. */
  giveResult(context: Pointer, cell: Cell): void {
    const { c } = this;
    if (cell === null) c.sqlite3_result_null(context);
    else if (typeof cell === "bigint") c.sqlite3_result_int64(context, cell);
    else if (typeof cell === "number") c.sqlite3_result_double(context, cell);
    else {
      const give = typeof cell === "string" ? c.sqlite3_result_text : c.sqlite3_result_blob;
      this.lend(cell, (at, length) => give(context, at, length, TRANSIENT));
    }
  }
}
