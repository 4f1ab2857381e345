import { CursorsError } from "../values/errors.ts";
import { printJson } from "../values/json.ts";
import { canonical, isValueMap, setField, type Value } from "../values/value.ts";
import type { Cell, QueryAnswer, QueryRequest, Row } from "./runner.ts";
import { invalidQuery } from "./sql-text.ts";

const MAX_SQL_LENGTH = 1_000_000;

/** Checks a statement and its parameters as a caller gave them. */
export function readStatement(sql: unknown, given: unknown): Pick<QueryRequest, "sql" | "parameters"> {
  if (typeof sql !== "string") throw invalidQuery("the query must be SQL text");
  if (sql.length > MAX_SQL_LENGTH) throw invalidQuery(`the query is longer than ${MAX_SQL_LENGTH} characters`);
  requireNoNul(sql, "the query");
  const values = canonical(given ?? [], "params");
  if (Array.isArray(values)) return { sql, parameters: values.map(toCell) };
  if (!isValueMap(values)) throw invalidQuery("params must be a list for ?, or a map for :name");
  return { sql, parameters: Object.fromEntries(Object.entries(values).map(([name, value]) => [name, toCell(value)])) };
}

function toCell(value: Value): Cell {
  if (typeof value === "boolean" || Number.isSafeInteger(value)) return BigInt(value as boolean | number);
  if (typeof value === "string") requireNoNul(value, "a text parameter");
  return Array.isArray(value) || isValueMap(value) ? printJson(value) : value;
}

/** SQLite would take it for the end of the text. */
function requireNoNul(text: string, what: string): void {
  if (text.includes("\0")) throw invalidQuery(`${what} must not contain a NUL character`);
}

/** Throws the answer's error, or gives its rows by column name. */
export function rowsOf(answer: Exclude<QueryAnswer, { unlisted: string }>): Row[] {
  if ("error" in answer) throw new CursorsError(answer.error.code, answer.error.message);
  const names = distinctNames(answer.columns);
  return answer.rows.map((cells) => {
    const row: Row = {};
    for (const [index, cell] of cells.entries()) setField(row, names[index], canonical(cell, "a cell") as Cell);
    return row;
  });
}

/** A second `id` becomes `id:1`, as in SQLite's own subqueries, so that no column is lost. */
function distinctNames(columns: readonly string[]): string[] {
  const names = new Set<string>();
  for (const column of columns) {
    let name = column;
    for (let count = 1; names.has(name); count++) name = `${column}:${count}`;
    names.add(name);
  }
  return [...names];
}
