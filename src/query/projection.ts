// A projection is a view over `live_tuples`, with a partial index on `cursor_tuples` for each capture. It holds no rows
// of its own, so SQLite keeps it right whichever process writes. An index serves the view only while both spell the
// pattern's conditions alike.

import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import { CursorsError } from "../values/errors.ts";
import { printJson } from "../values/json.ts";
import { isScalar, type Pattern, PatternVariable } from "../values/pattern.ts";
import { LOCALS_VIEW } from "./locals.ts";
import { MATCHES_TABLE } from "./matches.ts";
import { foldCase, quoteName, quoteText } from "./sql-text.ts";

const NAME = /^[a-z_]\w{0,63}$/i;
/** A view would hide the table-valued function of its name. */
const RESERVED_NAME = new RegExp(
  `^(?:sqlite_|pragma_|cursor_|jsonb?_|(?:dbstat|${LOCALS_VIEW}|${MATCHES_TABLE})$)`,
  "i",
);
/** Each is tested for every tuple written, and SQLite nests them a thousand deep at most. */
const MAX_CONDITIONS = 200;

const selectDefinition = sql<[name: string], { sql: string }>(
  "SELECT sql FROM sqlite_schema WHERE name = ? COLLATE NOCASE",
);
const selectIndexes = sql<[glob: string], { name: string }>(
  "SELECT name FROM sqlite_schema WHERE type = 'index' AND name GLOB ?",
);

interface Plan {
  conditions: string[];
  /** The JSON path at which each capture first stands. */
  paths: Map<string, string>;
}

/** Makes the projection, or redefines the one of that name. */
export function project(transaction: Transaction, name: string, pattern: Pattern, scope: string): void {
  checkName(name);
  const plan: Plan = { conditions: [`scope = ${quoteText(scope)}`], paths: new Map() };
  addPart(plan, pattern, "$");
  checkPlan(plan);
  const condition = plan.conditions.join(" AND ");
  const columns = [...plan.paths].map(([capture, path]) => `tuple ->> ${path} AS ${quoteName(capture)}`);
  const view = `CREATE VIEW ${quoteName(name)} AS SELECT ${columns.join(", ")} FROM live_tuples WHERE ${condition}`;
  const present = transaction.use(selectDefinition).get(name);
  if (present?.sql === view) return;
  if (present !== undefined && !unproject(transaction, name)) {
    throw new CursorsError("INVALID_ARGUMENT", `the database already has a ${name}, which is not a projection`);
  }
  execute(transaction, view);
  for (const [position, path] of [...plan.paths.values()].entries()) {
    const index = quoteName(indexPrefix(name) + position);
    execute(
      transaction,
      `CREATE INDEX ${index} ON cursor_tuples (tuple ->> ${path}) WHERE status = 'live' AND ${condition}`,
    );
  }
}

/** False if there is no such projection. */
export function unproject(transaction: Transaction, name: string): boolean {
  checkName(name);
  const indexes = transaction.use(selectIndexes).all(`${indexPrefix(name)}*`);
  if (indexes.length === 0) return false;
  for (const index of indexes) execute(transaction, `DROP INDEX ${quoteName(index.name)}`);
  execute(transaction, `DROP VIEW IF EXISTS ${quoteName(name)}`);
  return true;
}

/** Equal values are stored as equal JSON, so `->`, which gives that text, compares them with their types. */
function addPart(plan: Plan, part: Pattern, jsonPath: string): void {
  const path = quoteText(jsonPath);
  if (part instanceof PatternVariable) {
    const earlier = part.name === undefined ? undefined : plan.paths.get(part.name);
    if (earlier !== undefined) plan.conditions.push(`tuple -> ${path} = tuple -> ${earlier}`);
    else if (jsonPath.endsWith('"')) plan.conditions.push(`json_type(tuple, ${path}) <> ''`);
    if (part.name !== undefined) plan.paths.set(part.name, earlier ?? path);
  } else if (isScalar(part) || (Array.isArray(part) && part.length === 0)) {
    plan.conditions.push(`tuple -> ${path} = ${quoteText(printJson(isScalar(part) ? part : []))}`);
  } else if (Array.isArray(part)) {
    plan.conditions.push(`json_array_length(tuple, ${path}) = ${part.length}`);
    for (const [index, item] of part.entries()) addPart(plan, item, `${jsonPath}[${index}]`);
  } else {
    for (const [key, field] of Object.entries(part)) addPart(plan, field, `${jsonPath}.${JSON.stringify(key)}`);
  }
}

function checkName(name: unknown): void {
  if (typeof name === "string" && NAME.test(name) && !RESERVED_NAME.test(name)) return;
  throw new CursorsError(
    "INVALID_ARGUMENT",
    `the name of a projection must be up to 64 letters, digits and underscores, begin with no digit, and be none ` +
      `that SQLite or the machine keeps for itself (got ${JSON.stringify(name)})`,
  );
}

function checkPlan({ conditions, paths }: Plan): void {
  const captures = [...paths.keys()];
  let problem: string | undefined;
  if (captures.length === 0) problem = "must have a capture, to be its column";
  else if (captures.length + conditions.length > MAX_CONDITIONS) problem = `may have ${MAX_CONDITIONS} parts at most`;
  else if (new Set(captures.map(foldCase)).size < captures.length) problem = "has captures that differ only in case";
  else if (captures.some((capture) => capture.includes("\0"))) problem = "has a NUL in the name of a capture";
  if (problem !== undefined) throw new CursorsError("INVALID_PATTERN", `the pattern of a projection ${problem}`);
}

function indexPrefix(name: string): string {
  return `projection ${foldCase(name)} `;
}

function execute(transaction: Transaction, text: string): void {
  transaction.use(sql(text)).run();
}
