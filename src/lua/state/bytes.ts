/** The numbers and strings of the stored form. */
import { bytesToByteString } from "../syntax/byte-text.ts";
import { byteAt } from "../syntax/characters.ts";
import { DamagedStateError } from "./format.ts";

const KEPT_BUFFER_BYTES = 1 << 16;
const word = new DataView(new ArrayBuffer(8));
const wordBytes = new Uint8Array(word.buffer);

export class ByteWriter {
  readonly #kept = new Uint8Array(KEPT_BUFFER_BYTES);
  #buffer = this.#kept;
  #length = 0;

  reset(): void {
    this.#buffer = this.#kept;
    this.#length = 0;
  }

  finish(): Uint8Array {
    const bytes = this.#buffer.slice(0, this.#length);
    this.reset();
    return bytes;
  }

  natural(value: number): void {
    this.#reserve(8);
    let rest = value;
    for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) this.#buffer[this.#length++] = (rest & 0x7f) | 0x80;
    this.#buffer[this.#length++] = rest;
  }

  float(value: number): void {
    word.setFloat64(0, value, true);
    this.#word();
  }

  wide(value: bigint): void {
    word.setBigInt64(0, value, true);
    this.#word();
  }

  string(text: string): void {
    this.natural(text.length);
    this.#reserve(text.length);
    const buffer = this.#buffer;
    const start = this.#length;
    const { length } = text;
    for (let index = 0; index < length; index++) buffer[start + index] = byteAt(text, index);
    this.#length += length;
  }

  #word(): void {
    this.#reserve(8);
    for (let index = 0; index < 8; index++) this.#buffer[this.#length++] = wordBytes[index];
  }

  #reserve(count: number): void {
    if (this.#length + count <= this.#buffer.length) return;
    const larger = new Uint8Array(2 * this.#length + count);
    larger.set(this.#buffer.subarray(0, this.#length));
    this.#buffer = larger;
  }
}

export class ByteReader {
  readonly #bytes: Uint8Array;
  #position = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  get isAtEnd(): boolean {
    return this.#position === this.#bytes.length;
  }

  natural(): number {
    let value = 0;
    for (let scale = 1; scale <= 2 ** 49; scale *= 0x80) {
      const byte = this.#bytes[this.#skip(1)];
      value += (byte & 0x7f) * scale;
      if (byte < 0x80 && Number.isSafeInteger(value)) return value;
    }
    throw new DamagedStateError("a number is too large");
  }

  /** A count of things that each take at least a byte, so that a damaged one cannot ask for much memory. */
  count(): number {
    const count = this.natural();
    if (count > this.#bytes.length - this.#position) throw new DamagedStateError("it ends too soon");
    return count;
  }

  float(): number {
    return this.#word().getFloat64(0, true);
  }

  wide(): bigint {
    return this.#word().getBigInt64(0, true);
  }

  string(): string {
    const start = this.#skip(this.natural());
    return bytesToByteString(this.#bytes.subarray(start, this.#position));
  }

  #word(): DataView {
    const start = this.#skip(8);
    for (let index = 0; index < 8; index++) wordBytes[index] = this.#bytes[start + index];
    return word;
  }

  #skip(count: number): number {
    const start = this.#position;
    this.#position += count;
    if (this.#position > this.#bytes.length) throw new DamagedStateError("it ends too soon");
    return start;
  }
}
