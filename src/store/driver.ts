import { stableId } from "../values/stable-id.ts";
import { canonical } from "../values/value.ts";

export type SqlValue = null | number | string | Uint8Array;

/** Parameters are positional, which binds about twice as fast as by name. */
export interface Statement<Parameters extends SqlValue[] = SqlValue[], Row = unknown> {
  /** Returns how many rows changed. */
  run(...parameters: Parameters): number;
  /** The first row, by column name. With no row to return it is the cheapest way to run a statement. */
  get(...parameters: Parameters): Row | undefined;
  all(...parameters: Parameters): Row[];
}

/**
 * One synchronous connection to SQLite: all that a host must supply for storage.
 * Whatever SQLite refuses is thrown as an error that carries its result code in `errcode`.
 */
export interface Driver {
  exec(sql: string): void;
  prepare(sql: string): Statement;
  isInTransaction(): boolean;
  /** Registers a function as deterministic and direct-only, with any number of arguments. */
  defineFunction(name: string, implementation: (...parts: (SqlValue | bigint)[]) => SqlValue): void;
  /** A driver may keep the file open until the statements that it prepared are collected as garbage. */
  close(): void;
}

/** For a driver that fetches rows as lists. Generated code gives all the rows of a statement one fast shape. */
export function rowMaker(columns: readonly string[]): (cells: unknown) => object {
  const fields = columns.map((name, index) => `${JSON.stringify(name)}: cells[${index}]`);
  return new Function("cells", `return { ${fields} };`) as (cells: unknown) => object;
}

export function defineStableId(driver: Driver): void {
  driver.defineFunction("cursor_stable_id", (...parts) => stableId(...parts.map((part) => canonical(part, "a part"))));
}
