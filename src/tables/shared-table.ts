// Reads and writes the rows of a table as fields. Text crosses the driver as its bytes, since a driver would cut it
// at a NUL or mend its encoding.

import { foldCase, quoteName } from "../query/sql-text.ts";
import type { ExactValue } from "../store/driver.ts";
import { sql } from "../store/sql.ts";
import { CursorsError } from "../values/errors.ts";
import type { ApplicationSql } from "./application-sql.ts";
import type { Catalog } from "./catalog.ts";
import { type Field, FLOAT, fromField, joinBytes, TEXT, toField } from "./changeset.ts";
import { HIDDEN_TABLE } from "./statement-text.ts";

export interface Column {
  name: string;
  /** Its place in the primary key, from 1, or else 0. */
  keyPlace: number;
  isNullable: number;
}

const selectTable = sql<[name: string], { name: string; type: string }>(
  "SELECT name, type FROM pragma_table_list(?) WHERE schema = 'main'",
);
/** Generated columns are left out, as a session leaves them. */
const selectColumns = sql<[table: string], Column>(
  'SELECT name, pk AS keyPlace, NOT "notnull" AS isNullable FROM pragma_table_info(?)',
);
const selectCollated = sql<[table: string], { name: string }>(`
  SELECT c.name FROM pragma_index_list(?) i, pragma_index_xinfo(i.name) c
  WHERE i.origin = 'pk' AND c.key AND upper(c.coll) <> 'BINARY'`);

const described = new WeakMap<Catalog, Map<string, SharedTable>>();

export function requireApplications(catalog: Catalog, name: string): void {
  if (!catalog.isMachines(name) && !/^sqlite_/i.test(name) && !HIDDEN_TABLE.test(name)) return;
  throw new CursorsError("TABLE_RESERVED", `${name} belongs to the machine, and is never shared`);
}

export function unfit(name: string, problem: string): CursorsError {
  return new CursorsError("TABLE_UNFIT", `the table ${name} ${problem}`);
}

/** Throws unless the table is one that can be shared. */
export function describeTable({ catalog, transaction }: ApplicationSql, name: string): SharedTable {
  const known = described.get(catalog) ?? new Map<string, SharedTable>();
  described.set(catalog, known);
  let table = known.get(name);
  if (table !== undefined) return table;
  requireApplications(catalog, name);
  const found = transaction.use(selectTable).get(name);
  if (found === undefined) throw unfit(name, "does not exist");
  if (found.type !== "table") throw unfit(name, `is not an ordinary table (its type is ${found.type})`);
  const columns = transaction.use(selectColumns).all(name);
  if (!columns.some(({ keyPlace }) => keyPlace > 0)) throw unfit(name, "has no PRIMARY KEY to tell its rows by");
  const collated = transaction.use(selectCollated).get(name);
  if (collated !== undefined) throw unfit(name, `has a collation on its key ${collated.name}, so a row has many keys`);
  table = new SharedTable(found.name, columns);
  known.set(name, table);
  return table;
}

/** Each field takes two parameters, its type and its value. A driver may bind a whole float as an integer. */
function valueAt(column: number): string {
  const [type, value] = [`?${2 * column + 1}`, `?${2 * column + 2}`];
  return `CASE ${type} WHEN ${TEXT} THEN CAST(${value} AS TEXT) WHEN ${FLOAT} THEN CAST(${value} AS REAL) ELSE ${value} END`;
}

const parametersOf = (fields: readonly Field[]): ExactValue[] =>
  fields.flatMap((field) => [field[0], fromField(field)]);

/** A row is a field for each of `columns`, which may be only some of the table's. */
export class SharedTable {
  readonly name: string;
  readonly columns: readonly Column[];
  /** The columns of the key, in its order. */
  readonly #keyColumns: number[];
  readonly #statements: Record<"select" | "insert" | "update" | "delete" | "findNullKey", string>;

  constructor(name: string, columns: readonly Column[]) {
    this.name = name;
    this.columns = columns;
    this.#keyColumns = [...columns.keys()]
      .filter((column) => columns[column].keyPlace > 0)
      .sort((left, right) => columns[left].keyPlace - columns[right].keyPlace);
    const table = quoteName(name);
    const names = columns.map((column) => quoteName(column.name));
    const whereKey = (parameterOf: (column: number, place: number) => number): string =>
      this.#keyColumns
        .map((column, place) => `${names[column]} = ${valueAt(parameterOf(column, place))}`)
        .join(" AND ");
    const byKey = whereKey((_, place) => place);
    const cells = names.map(
      (each) => `typeof(${each}) = 'text', iif(typeof(${each}) = 'text', CAST(${each} AS BLOB), ${each})`,
    );
    const settings = names.flatMap((each, column) =>
      columns[column].keyPlace > 0 ? [] : `${each} = ${valueAt(column)}`,
    );
    const nullTests = this.#keyColumns.flatMap((column) =>
      columns[column].isNullable ? `${names[column]} IS NULL` : [],
    );
    this.#statements = {
      select: `SELECT ${cells} FROM ${table} WHERE ${byKey}`,
      insert: `INSERT INTO ${table} (${names}) VALUES (${names.map((_, column) => valueAt(column))})`,
      update: settings.length === 0 ? "" : `UPDATE ${table} SET ${settings} WHERE ${whereKey((column) => column)}`,
      delete: `DELETE FROM ${table} WHERE ${byKey}`,
      findNullKey: nullTests.length === 0 ? "" : `SELECT 1 FROM ${table} WHERE ${nullTests.join(" OR ")} LIMIT 1`,
    };
  }

  /** The same table, seen through a sender's columns. It may have more here, but not fewer, and the same key. */
  narrowTo(names: readonly string[], keyPlaces: readonly number[]): SharedTable {
    const columns = names.map((name) => {
      const column = this.columns.find((each) => foldCase(each.name) === foldCase(name));
      if (column === undefined) throw unfit(this.name, `has no column ${name}, which the sender's has`);
      return column;
    });
    const keyLength = keyPlaces.filter((place) => place > 0).length;
    if (keyLength !== this.#keyColumns.length || columns.some(({ keyPlace }, column) => keyPlace !== keyPlaces[column]))
      throw unfit(this.name, "has another PRIMARY KEY than the sender's");
    const isSame = this.columns.every((column, index) => column === columns[index]);
    return isSame ? this : new SharedTable(this.name, columns);
  }

  /** The same bytes on every body, whatever the order of its columns. */
  identify(row: readonly Field[]): Uint8Array {
    return joinBytes(this.#keyOf(row));
  }

  /** The present row that has this one's key. */
  read(application: ApplicationSql, row: readonly Field[]): Field[] | undefined {
    const [cells] = application.execute(this.#statements.select, parametersOf(this.#keyOf(row))).rows;
    return (
      cells && this.columns.map((_, column) => toField(cells[2 * column + 1] as Uint8Array, cells[2 * column] === 1n))
    );
  }

  write(application: ApplicationSql, row: readonly Field[], isPresent: boolean): void {
    const text = isPresent ? this.#statements.update : this.#statements.insert;
    if (text !== "") application.execute(text, parametersOf(row));
  }

  delete(application: ApplicationSql, row: readonly Field[]): void {
    application.execute(this.#statements.delete, parametersOf(this.#keyOf(row)));
  }

  /** A session passes over such a row without a word. */
  requireNoNullKey(application: ApplicationSql): void {
    const text = this.#statements.findNullKey;
    if (text !== "" && application.execute(text, []).rows.length > 0)
      throw unfit(this.name, "has a row with NULL in its PRIMARY KEY, which cannot be shared");
  }

  #keyOf(row: readonly Field[]): Field[] {
    return this.#keyColumns.map((column) => row[column]);
  }
}
