// The changesets of SQLite's session extension, read and written. The extension trusts its input, so what arrives is
// read here and never handed to it.
//
//   changeset = { "T" count key-byte{count} name 0 { change } }
//   change    = INSERT flag record | DELETE flag record | UPDATE flag record record
//   record    = field{count}
//   field     = 0 | (INTEGER | FLOAT) 8 bytes | (TEXT | BLOB) length bytes | NULL

import type { ExactValue } from "../store/driver.ts";
import { CursorsError } from "../values/errors.ts";

/** One value as a changeset spells it, with its type first. So equal values are equal bytes, and text stays exact. */
export type Field = Uint8Array;

/** An insert has no `before`, and a delete no `after`. */
export interface RowChange {
  before: Field[] | undefined;
  after: Field[] | undefined;
}

export interface TableChanges {
  name: string;
  /** For each column, its place in the primary key, from 1, or else 0. */
  keyPlaces: number[];
  changes: RowChange[];
}

const [TABLE, DELETE, INSERT, UPDATE] = [0x54, 9, 18, 23];
export const [ABSENT, INTEGER, FLOAT, TEXT, BLOB, NULL] = [0, 1, 2, 3, 4, 5];
const NUMBER_BYTES = 8;
const MAX_VARINT_BYTES = 5;
const ABSENT_FIELD = Uint8Array.of(ABSENT);

export const isAbsent = (field: Field): boolean => field[0] === ABSENT;
export const isNull = (field: Field): boolean => field[0] === NULL;
export const isText = (field: Field): boolean => field[0] === TEXT;

export function invalidChanges(problem: string): CursorsError {
  return new CursorsError("INVALID_CHANGES", `the mail is not a set of changes: ${problem}`);
}

class ByteReader {
  readonly #bytes: Uint8Array;
  #at = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  peek(): number | undefined {
    return this.#bytes[this.#at];
  }

  byte(): number {
    return this.#bytes[this.#skip(1)];
  }

  take(length: number): Uint8Array {
    return this.#bytes.subarray(this.#skip(length), this.#at);
  }

  varint(): number {
    if (this.peek() === 0x80) throw invalidChanges("a length is padded");
    for (let value = 0, count = 0; count < MAX_VARINT_BYTES; count++) {
      const byte = this.byte();
      value = value * 0x80 + (byte & 0x7f);
      if (byte < 0x80) return value;
    }
    throw invalidChanges("a length is too large");
  }

  name(): string {
    const start = this.#at;
    while (this.byte() !== 0);
    return new TextDecoder().decode(this.#bytes.subarray(start, this.#at - 1));
  }

  field(): Field {
    const start = this.#at;
    const type = this.byte();
    if (type > NULL) throw invalidChanges(`a value has the unknown type ${type}`);
    if (type === INTEGER || type === FLOAT) this.#skip(NUMBER_BYTES);
    else if (type === TEXT || type === BLOB) this.#skip(this.varint());
    const field = this.#bytes.subarray(start, this.#at);
    if (type === FLOAT && Number.isNaN(fromField(field))) throw invalidChanges("a value is NaN");
    return field;
  }

  #skip(length: number): number {
    if (length > this.#bytes.length - this.#at) throw invalidChanges("its changeset is cut short");
    this.#at += length;
    return this.#at - length;
  }
}

/** A field that an update leaves out of its `after` is taken from its `before`. */
export function readChangeset(bytes: Uint8Array): TableChanges[] {
  const reader = new ByteReader(bytes);
  const tables: TableChanges[] = [];
  while (reader.peek() !== undefined) {
    if (reader.byte() !== TABLE) throw invalidChanges("its changeset does not begin with a table");
    const keyPlaces = [...reader.take(reader.varint())];
    const table: TableChanges = { name: reader.name(), keyPlaces, changes: [] };
    while (reader.peek() !== undefined && reader.peek() !== TABLE) table.changes.push(readChange(reader, keyPlaces));
    tables.push(table);
  }
  return tables;
}

function readChange(reader: ByteReader, keyPlaces: number[]): RowChange {
  const [operation] = reader.take(2);
  if (![INSERT, UPDATE, DELETE].includes(operation)) throw invalidChanges(`a change has the unknown kind ${operation}`);
  const record = (): Field[] => keyPlaces.map(() => reader.field());
  const before = operation === INSERT ? undefined : record();
  const after = operation === DELETE ? undefined : record();
  return { before, after: after?.map((field, column) => (before && isAbsent(field) ? before[column] : field)) };
}

export function writeChangeset({ name, keyPlaces, changes }: TableChanges): Uint8Array {
  const header = [TABLE, ...varint(keyPlaces.length), ...keyPlaces, ...new TextEncoder().encode(name), 0];
  const parts: Uint8Array[] = [Uint8Array.from(header)];
  for (const { before, after } of changes) {
    parts.push(Uint8Array.of(before === undefined ? INSERT : after === undefined ? DELETE : UPDATE, 0));
    parts.push(...(before ?? []));
    parts.push(...(after ?? []).map((field, column) => (before && keyPlaces[column] > 0 ? ABSENT_FIELD : field)));
  }
  return joinBytes(parts);
}

/** There may be more parts than a call can have arguments. */
export function joinBytes(parts: readonly Uint8Array[]): Uint8Array {
  const joined = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
}

function varint(value: number): number[] {
  const bytes = [value & 0x7f];
  for (let rest = value >>> 7; rest > 0; rest >>>= 7) bytes.unshift((rest & 0x7f) | 0x80);
  return bytes;
}

const scratch = new Uint8Array(1 + NUMBER_BYTES);
const scratchView = new DataView(scratch.buffer, 1);

/** Text is given as its bytes. */
export function toField(value: Exclude<ExactValue, string>, isTextBytes: boolean): Field {
  if (value === null) return Uint8Array.of(NULL);
  if (value instanceof Uint8Array)
    return joinBytes([Uint8Array.of(isTextBytes ? TEXT : BLOB, ...varint(value.length)), value]);
  scratch[0] = typeof value === "bigint" ? INTEGER : FLOAT;
  if (typeof value === "bigint") scratchView.setBigInt64(0, value);
  else scratchView.setFloat64(0, value);
  return scratch.slice();
}

/** Text is given as its bytes. */
export function fromField(field: Field): Exclude<ExactValue, string> {
  if (isNull(field)) return null;
  if (field[0] === TEXT || field[0] === BLOB) {
    const reader = new ByteReader(field.subarray(1));
    return reader.take(reader.varint());
  }
  scratch.set(field);
  return field[0] === INTEGER ? scratchView.getBigInt64(0) : scratchView.getFloat64(0);
}
