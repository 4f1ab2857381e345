// What the application's SQL may do on the machine's connection. An action that is not listed is denied.

import { foldCase } from "../query/sql-text.ts";
import type { Authorizer } from "../store/driver.ts";
import { type Catalog, nameIsTaken } from "./catalog.ts";
import { asksForRollback, HIDDEN_TABLE, keywordsOf } from "./statement-text.ts";

/** By SQLite's code. */
const ACTIONS: Readonly<Record<number, string>> = {
  1: "create on",
  2: "create",
  7: "create on",
  8: "create",
  9: "write",
  10: "drop from",
  11: "drop",
  16: "drop from",
  17: "drop",
  18: "write",
  19: "pragma",
  20: "read",
  21: "compute",
  22: "transact",
  23: "write",
  26: "alter",
  27: "compute",
  29: "create",
  30: "drop",
  31: "compute",
  32: "transact",
  33: "compute",
};
const SCHEMA_ACTION = /^(?:create|drop|alter)/;
/** They only describe. Sessions and virtual tables ask some of them by themselves. */
const DESCRIBING_PRAGMA = /^(?:table_(?:x?info|list)|index_(?:x?info|list)|foreign_key_list|data_version)$/;

const NO_ROLLBACK = "ROLLBACK would undo other callers' work too; use ABORT, or throw";
const NOT_ALLOWED = "a transaction may not use ATTACH, DETACH, ANALYZE or temporary tables, views and triggers";

const isHidden = (name: string): string => `${name} is not open to the application`;

export interface Setting {
  catalog: Catalog;
  /** In lower case. */
  sharedTables: ReadonlySet<string>;
  sql: string;
}

export function problemWithText(sql: string): string | undefined {
  const hidden = HIDDEN_TABLE.exec(sql);
  if (hidden !== null) return isHidden(hidden[0]);
  return /rollback/i.test(sql) && asksForRollback(keywordsOf(sql)) ? NO_ROLLBACK : undefined;
}

export function changesSchema(action: number): boolean {
  return SCHEMA_ACTION.test(ACTIONS[action] ?? "");
}

export function problemWithAction(setting: Setting, ...details: Parameters<Authorizer>): string | undefined {
  const [action, first, second, database, trigger] = details;
  const [name, other] = [foldCase(first ?? ""), foldCase(second ?? "")];
  const { catalog, sharedTables } = setting;
  const unlessMachines = (table: string): string | undefined =>
    catalog.isMachines(table) ? `${table} belongs to the machine, and can only be read` : undefined;
  const unlessShared = (table: string): string | undefined =>
    sharedTables.has(table) ? `${table} is shared, so it can only gain columns; unshare it first` : undefined;

  switch (ACTIONS[action]) {
    case "compute":
      return undefined;
    case "read":
      // Dropping or renaming a table reads SQLite's own, but a trigger or a view has no cause to.
      return HIDDEN_TABLE.test(name) && (trigger !== null || !name.startsWith("sqlite_")) ? isHidden(name) : undefined;
    case "write":
      if (trigger !== null && name.startsWith("sqlite_")) return isHidden(name);
      // SQLite asks to delete from a table that is being dropped.
      if (catalog.rollingBack.has(name) && !/^\s*drop\b[^;]*;?\s*$/i.test(setting.sql))
        return `${name} has a constraint or a trigger that says ROLLBACK, and ${NO_ROLLBACK}`;
      return unlessMachines(name);
    case "create":
      if (database === "temp") return NOT_ALLOWED;
      return catalog.isMachines(name) ? nameIsTaken(name) : undefined;
    case "create on":
    case "drop from":
      return unlessMachines(other);
    case "drop":
      return unlessMachines(name) ?? unlessShared(name);
    case "alter":
      return (
        unlessMachines(other) ?? (/\b(?:rename|drop)\b/.test(keywordsOf(setting.sql)) ? unlessShared(other) : undefined)
      );
    case "pragma":
      return DESCRIBING_PRAGMA.test(name) || (name === "page_size" && second === null)
        ? undefined
        : `a transaction may not use the pragma ${name}`;
    case "transact":
      return "the machine begins and ends the transaction; throw to undo it";
    default:
      return NOT_ALLOWED;
  }
}
