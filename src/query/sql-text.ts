// SQLite compiles the first statement of a text and ignores the rest, and binds NULL to a parameter that is given no
// value. Either would be a silently wrong answer, so the text is looked over first.

import { CursorsError } from "../values/errors.ts";
import type { QueryRequest } from "./runner.ts";

const COMMENT = String.raw`--[^\n]*|/\*[^]*?(?:\*/|$)`;
const QUOTED = "'[^']*'?|\"[^\"]*\"?|`[^`]*`?|\\[[^\\]]*\\]?";
const TOKEN = new RegExp(String.raw`${COMMENT}|(${QUOTED}|\?\d*|[:@]?[\w$\u0080-\ufefe\uff00-\uffff]+|\S)`, "g");
const READING_WORD = /^(?:select|with|values|explain)$/i;

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function quoteText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** SQLite's names ignore the case of ASCII letters, and of no others. */
export function foldCase(name: string): string {
  return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

export function denied(problem: string): CursorsError {
  return new CursorsError("QUERY_DENIED", `not authorized: ${problem}`);
}

export const ONLY_SELECT = "queries are read-only, and may only SELECT";

/** The second would show the pages that hold the first. */
export const SECRET_TABLE = /body_secrets|sqlite_dbpage/i;
export const KEY_IS_SECRET = "a query may not read the body's private key";

export function invalidQuery(message: string): CursorsError {
  return new CursorsError("INVALID_QUERY", message);
}

/** Throws unless the text is one statement that reads, with a value for each of its parameters. */
export function checkText({ sql, parameters }: QueryRequest): void {
  const tokens = [...sql.matchAll(TOKEN)].flatMap(([, token]) => token ?? []);
  while (tokens.at(-1) === ";") tokens.pop();
  if (tokens.length === 0) throw invalidQuery("the query is empty");
  if (!READING_WORD.test(tokens[0])) throw denied(`${ONLY_SELECT}; this begins with ${tokens[0].slice(0, 40)}`);
  if (tokens.includes(";")) throw denied("a query must be a single statement");
  // The authorizer is not told of a column that USING compares.
  if (SECRET_TABLE.test(sql)) throw denied(KEY_IS_SECRET);

  let count = 0;
  for (const token of tokens) {
    if (token[0] === "?") count = token === "?" ? count + 1 : Math.max(count, Number(token.slice(1)));
    else if (/^[:@$]./.test(token) && !Object.hasOwn(parameters, token) && !isNamedIn(parameters, token.slice(1))) {
      throw invalidQuery(`the query's parameter ${token} was given no value by name`);
    }
  }
  const given = Array.isArray(parameters) ? parameters.length : 0;
  if (given !== count) throw invalidQuery(`the query has ${count} ? parameters, but the list of values has ${given}`);
}

function isNamedIn(parameters: QueryRequest["parameters"], name: string): boolean {
  return !Array.isArray(parameters) && Object.hasOwn(parameters, name);
}
