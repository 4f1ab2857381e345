// Tells the machine's part of the schema from the application's.

import { LOCALS_VIEW } from "../query/locals.ts";
import { MATCHES_TABLE } from "../query/matches.ts";
import { foldCase } from "../query/sql-text.ts";
import { SCHEMA } from "../store/schema.ts";
import { sql } from "../store/sql.ts";
import type { Reader } from "../store/transaction.ts";
import { LATER_SCHEMA } from "./schema.ts";
import { asksForRollback, keywordsOf } from "./statement-text.ts";

interface Definition {
  type: string;
  name: string;
  table: string;
  text: string | null;
}

const CREATION = /\bCREATE (?:UNIQUE |VIRTUAL )?(?:TABLE|VIEW|INDEX|TRIGGER) (?:IF NOT EXISTS )?(\w+)/g;
const MACHINE_NAMES = new Set([...(SCHEMA + LATER_SCHEMA).matchAll(CREATION)].map(([, name]) => name));
/** A table with one of these names would hide a function that the machine selects from, or pass for its own. */
const RESERVED_NAME = new RegExp(
  `^(?:pragma_|cursor_|projection |(?:jsonb?_(?:each|tree)|${LOCALS_VIEW}|${MATCHES_TABLE})$)`,
);
/** The first search makes the former, and tracing the last. */
const MADE_ON_DEMAND = /^cursor_(?:search_(?:logs|errors)(?:_(?:data|idx|docsize|config))?|traces)$/;
const PROJECTION_INDEX = /^projection (\w+) \d+$/;

const selectDefinitions = sql<[], Definition>('SELECT type, name, tbl_name AS "table", sql AS text FROM sqlite_schema');
const selectParents = sql<[table: string], { name: string }>('SELECT "table" AS name FROM pragma_foreign_key_list(?)');
const selectShadows = sql<[], { name: string }>("SELECT name FROM pragma_table_list WHERE type = 'shadow'");

/** The schema at one moment. The names that it holds are in lower case. */
export class Catalog {
  /** Tables with a constraint or a trigger that would roll back more than its own statement. */
  readonly rollingBack = new Set<string>();
  /** The tables that each table's foreign keys refer to, for those that have any. */
  readonly parents = new Map<string, string[]>();
  /** Tables with a foreign key that SQLite checks only on committing. */
  readonly deferring: string[] = [];
  /** What the application has that it must not. */
  readonly faults = new Set<string>();
  readonly #projections = new Set<string>();

  constructor(reader: Reader) {
    const definitions = reader
      .use(selectDefinitions)
      .all()
      .map((each) => ({ ...each, name: foldCase(each.name), table: foldCase(each.table) }));
    for (const { name, table } of definitions) {
      const projection = table === "cursor_tuples" && PROJECTION_INDEX.exec(name)?.[1];
      if (projection) this.#projections.add(projection);
    }
    const own = definitions.filter(
      ({ table }) => !MACHINE_NAMES.has(table) && !this.#projections.has(table) && !MADE_ON_DEMAND.test(table),
    );
    for (const { name } of own) if (this.isMachines(name)) this.faults.add(nameIsTaken(name));
    // One of them may be hiding a function that the rest would ask.
    if (this.faults.size === 0) for (const definition of own) this.#examine(reader, definition);
  }

  isMachines(given: string): boolean {
    const name = foldCase(given);
    return MACHINE_NAMES.has(name) || this.#projections.has(name) || RESERVED_NAME.test(name);
  }

  #examine(reader: Reader, { type, name, table, text }: Definition): void {
    const keywords = keywordsOf(text ?? "");
    if (asksForRollback(keywords)) this.rollingBack.add(table);
    // A virtual table writes to these as the machine commits, when no authorizer is looking.
    if (type === "trigger" && namesOf(reader.use(selectShadows).all()).includes(table))
      this.faults.add(`the trigger ${name} is on ${table}, which belongs to a virtual table`);
    if (type !== "table" || !/\breferences\b/.test(keywords)) return;
    const parents = namesOf(reader.use(selectParents).all(name));
    this.parents.set(name, parents);
    if (/\bdeferred\b/.test(keywords)) this.deferring.push(name);
    for (const parent of parents.filter((each) => this.isMachines(each)))
      this.faults.add(`${name} may not have a foreign key to ${parent}, which belongs to the machine`);
  }
}

export function nameIsTaken(name: string): string {
  return `the name ${name} belongs to the machine`;
}

function namesOf(rows: { name: string }[]): string[] {
  return rows.map(({ name }) => foldCase(name));
}
