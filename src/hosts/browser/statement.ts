import { rowMaker, type SqlValue, type Statement } from "../../store/driver.ts";
import { type Heap, MOST_BYTES_A_CHARACTER } from "./heap.ts";
import { type Pointer, SQLITE_BLOB, SQLITE_FLOAT, SQLITE_INTEGER, SQLITE_TEXT } from "./sqlite.ts";

export const SQLITE_ROW = 100;
export const SQLITE_DONE = 101;
/** Tells SQLite to use what it is given in place. */
const STATIC = 0;
export const SCRATCH_BYTES = 2 ** 16;

/** What the statements of one connection share. */
export interface Connection {
  readonly database: Pointer;
  readonly heap: Heap;
  /** Holds the parameters of the statement that is running. None of the machine's runs another. */
  readonly scratch: Pointer;
  columnsOf(statement: Pointer): string[];
  errorOf(resultCode: number): Error;
}

/** One of the machine's own statements. Their integers are all safe, so they are read as numbers. */
export class WasmStatement implements Statement {
  readonly #connection: Connection;
  readonly #pointer: Pointer;
  readonly #cells: SqlValue[];
  #nameCells: ((cells: unknown) => object) | undefined;

  constructor(connection: Connection, pointer: Pointer) {
    this.#connection = connection;
    this.#pointer = pointer;
    this.#cells = new Array(connection.heap.c.sqlite3_column_count(pointer)).fill(null);
  }

  run(...parameters: SqlValue[]): number {
    const { heap, database } = this.#connection;
    this.#execute(parameters, Number.POSITIVE_INFINITY);
    return heap.c.sqlite3_changes(database);
  }

  get(...parameters: SqlValue[]): unknown {
    return this.#execute(parameters, 1)?.[0];
  }

  all(...parameters: SqlValue[]): unknown[] {
    return this.#execute(parameters, Number.POSITIVE_INFINITY) ?? [];
  }

  #execute(parameters: SqlValue[], mostRows: number): unknown[] | undefined {
    const { c } = this.#connection.heap;
    let rows: unknown[] | undefined;
    let resultCode: number;
    try {
      this.#bind(parameters);
      do {
        resultCode = c.sqlite3_step(this.#pointer);
        if (resultCode !== SQLITE_ROW) break;
        rows ??= [];
      } while (rows.push(this.#readRow()) < mostRows);
      if (resultCode !== SQLITE_ROW && resultCode !== SQLITE_DONE) throw this.#connection.errorOf(resultCode);
    } finally {
      resultCode = c.sqlite3_reset(this.#pointer);
    }
    // A statement that writes and returns rows commits only now.
    if (resultCode !== 0) throw this.#connection.errorOf(resultCode);
    return rows;
  }

  #bind(parameters: SqlValue[]): void {
    const { heap, scratch } = this.#connection;
    const { c } = heap;
    const statement = this.#pointer;
    let free = scratch;
    for (let position = 1; position <= parameters.length; position++) {
      const value = parameters[position - 1];
      let resultCode: number;
      if (typeof value === "number") {
        if ((value | 0) === value) resultCode = c.sqlite3_bind_int(statement, position, value);
        else resultCode = heap.bind(statement, position, Number.isSafeInteger(value) ? BigInt(value) : value);
      } else if (value === null || free + value.length * MOST_BYTES_A_CHARACTER > scratch + SCRATCH_BYTES) {
        resultCode = heap.bind(statement, position, value);
      } else {
        const length = heap.write(value, free);
        resultCode =
          typeof value === "string"
            ? c.sqlite3_bind_text(statement, position, free, length, STATIC)
            : c.sqlite3_bind_blob(statement, position, free, length, STATIC);
        free += length;
      }
      if (resultCode !== 0) throw this.#connection.errorOf(resultCode);
    }
  }

  #readRow(): object {
    const cells = this.#cells;
    for (let column = 0; column < cells.length; column++) cells[column] = this.#readCell(column);
    this.#nameCells ??= rowMaker(this.#connection.columnsOf(this.#pointer));
    const row = this.#nameCells(cells);
    cells.fill(null);
    return row;
  }

  #readCell(column: number): SqlValue {
    const { heap } = this.#connection;
    const { c } = heap;
    const statement = this.#pointer;
    switch (c.sqlite3_column_type(statement, column)) {
      case SQLITE_INTEGER:
      case SQLITE_FLOAT:
        return c.sqlite3_column_double(statement, column);
      case SQLITE_TEXT:
        return heap.readText(c.sqlite3_column_text(statement, column), c.sqlite3_column_bytes(statement, column));
      case SQLITE_BLOB:
        return heap.readBlob(c.sqlite3_column_blob(statement, column), c.sqlite3_column_bytes(statement, column));
      default:
        return null;
    }
  }
}
