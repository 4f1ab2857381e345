// SQLite's authorizer cannot confine a query to some tables. It is not told of columns that USING or NATURAL JOIN
// compares, and it reports a read inside a view exactly as one inside a WITH clause of the same name.
// So a confined query is first compiled in an empty database, where each listed relation is a bare table with the same
// columns and every other is a view that cannot compile. What compiles there names nothing else in the real one.

import type { Driver } from "../store/driver.ts";
import { messageOf } from "../values/errors.ts";
import { MATCHES_TABLE } from "./matches.ts";
import { foldCase, quoteName } from "./sql-text.ts";

const SELECT_NAMES = `
  SELECT name FROM pragma_table_list
  UNION SELECT name FROM pragma_module_list WHERE name NOT GLOB 'json*' AND name NOT GLOB 'pragma_*'`;

/** Gives a table or view that `sql` names and `listed` lacks, if any. It leaves its tables in `empty`. */
export function findUnlisted(real: Driver, empty: Driver, sql: string, listed: readonly string[]): string | undefined {
  const text = foldCase(sql).replace(/(sqlite_(?:temp_)?)master/g, "$1schema");
  const unlisted: string[] = [];
  for (const name of new Set(namesOf(real, SELECT_NAMES).map(foldCase))) {
    if (name.startsWith("sqlite_")) {
      // Nothing can be made under a name of SQLite's own, but no quoting can disguise one either.
      if (text.includes(name) && !listed.includes(name)) return name;
    } else if (listed.includes(name)) {
      if (name === MATCHES_TABLE) continue;
      const columns = namesOf(real, "SELECT name FROM pragma_table_xinfo(?) WHERE hidden <> 1", name);
      empty.exec(`CREATE TABLE ${quoteName(name)} (${columns.map(quoteName).join(", ")})`);
    } else {
      empty.exec(`CREATE VIEW ${quoteName(name)} AS SELECT * FROM "unlisted ${unlisted.push(name) - 1}"`);
    }
  }
  try {
    empty.prepare(sql);
    return undefined;
  } catch (thrown) {
    const message = messageOf(thrown);
    const name =
      unlisted[Number(/no such table: main\.unlisted (\d+)$/.exec(message)?.[1])] ??
      unlisted.find((each) => foldCase(message) === `'${each}' is not a function`);
    if (name === undefined) throw thrown;
    return name;
  }
}

function namesOf(driver: Driver, sql: string, ...parameters: string[]): string[] {
  return (driver.prepare(sql).all(...parameters) as { name: string }[]).map((row) => row.name);
}
