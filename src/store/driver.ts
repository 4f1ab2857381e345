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
  /** Loaded when it is first needed. Left out where no application shares the connection. */
  loadApplicationDriver?(): Promise<ApplicationDriver>;
  /** A driver may keep the file open until the statements that it prepared are collected as garbage. */
  close(): void;
}

/** Is asked about each action as a statement compiles: SQLite's code for it, its two details, and where it stands. */
export type Authorizer = (
  action: number,
  first: string | null,
  second: string | null,
  database: string | null,
  trigger: string | null,
) => boolean;

/** Every integer is a `bigint`, and every `number` a float. */
export type ExactValue = SqlValue | bigint;

export type ExactStatement = (parameters: ExactValue[] | Record<string, ExactValue>) => {
  columns: string[];
  rows: ExactValue[][];
};

/** What the application's own SQL needs of the machine's connection. */
export interface ApplicationDriver {
  /**
   * Is asked about whatever compiles while it is set. SQLite compiles all of a connection's statements again when its
   * authorizer changes, so the driver installs one for good, which consults this.
   */
  guard: Authorizer | undefined;
  /** The statement must not be run once the schema has changed. */
  prepare(sql: string): ExactStatement;
  /** Begins a session of SQLite's session extension on one table. */
  record(table: string): { changeset(): Uint8Array; close(): void };
}

/** For a driver that fetches rows as lists. Generated code gives all the rows of a statement one fast shape. */
export function rowMaker(columns: readonly string[]): (cells: unknown) => object {
  const fields = columns.map((name, index) => `${JSON.stringify(name)}: cells[${index}]`);
  return new Function("cells", `return { ${fields} };`) as (cells: unknown) => object;
}

export function defineStableId(driver: Driver): void {
  driver.defineFunction("cursor_stable_id", (...parts) => stableId(...parts.map((part) => canonical(part, "a part"))));
}
