import type { Driver } from "../store/driver.ts";
import type { Authorizer } from "./query-driver.ts";
import { KEY_IS_SECRET, ONLY_SELECT, SECRET_TABLE } from "./sql-text.ts";

const SQLITE_PRAGMA = 19;
const SQLITE_READ = 20;
const SQLITE_SELECT = 21;
const SQLITE_FUNCTION = 31;
const SQLITE_RECURSIVE = 33;
const SQLITE_DETERMINISTIC = 0x800;

/** SQLite marks neither aggregates nor the functions of full-text search, though both depend on the rows alone. */
const SELECT_DETERMINISTIC = `
  SELECT DISTINCT name FROM pragma_function_list
  WHERE (flags & ${SQLITE_DETERMINISTIC} OR type <> 's' OR name IN ('match', 'bm25', 'highlight', 'snippet', 'sqlite_version'))
    AND name <> 'sqlite_log'`;

/** Allows reading and deterministic functions, and nothing else. `onDenial` is told why, which SQLite does not say. */
export function readOnlyAuthorizer(driver: Driver, onDenial: (problem: string) => void): Authorizer {
  const rows = driver.prepare(SELECT_DETERMINISTIC).all() as { name: string }[];
  const functions = new Set<string | null>(rows.map((row) => row.name));

  function problemWith(action: number, first: string | null, second: string | null): string | undefined {
    if (action === SQLITE_READ && SECRET_TABLE.test(first ?? "")) return KEY_IS_SECRET;
    if (action === SQLITE_SELECT || action === SQLITE_READ || action === SQLITE_RECURSIVE) return undefined;
    if (action === SQLITE_FUNCTION) {
      return functions.has(second)
        ? undefined
        : `a query may call only deterministic functions, and ${second} is not one`;
    }
    // A full-text table reads this one by itself.
    if (action === SQLITE_PRAGMA) return first === "data_version" ? undefined : "a query may not use pragmas";
    return ONLY_SELECT;
  }

  return (action, first, second) => {
    const problem = problemWith(action, first, second);
    if (problem !== undefined) onDenial(problem);
    return problem === undefined;
  };
}
