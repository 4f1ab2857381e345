import type { Authorizer, Driver } from "../store/driver.ts";
import type { Cell, QueryRequest } from "./runner.ts";

export type { Authorizer };

/** A table whose rows are made as they are read. */
export interface VirtualTable {
  columns: readonly string[];
  /** Hidden columns after the others, which a query may fill as the arguments of a function. */
  parameters: readonly string[];
  /** Columns of text by which rows can be found without making the rest, the most telling first. */
  keys: readonly string[];
  /** `given` has what the query asks of the parameters and keys. SQLite tests the keys again. */
  rows(given: Partial<Record<string, Cell>>): Generator<Cell[]>;
}

/** What a connection must offer, besides storage, to run users' queries. */
export interface QueryDriver extends Driver {
  setAuthorizer(authorizer: Authorizer | undefined): void;
  /** Defines a deterministic function of one argument that stored views may call. It hides a built-in one. */
  replaceFunction(name: string, implementation: (argument: Cell) => Cell): void;
  /** Left out where SQLite's binding has no virtual tables. */
  defineTable?(name: string, table: VirtualTable): void;
  /** Runs the statement as its rows are asked for. Every integer, bound or read, is a `bigint`. */
  select(sql: string, parameters: QueryRequest["parameters"]): { columns: string[]; rows: Iterable<Cell[]> };
}
