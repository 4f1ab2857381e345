// The authorizer is on the connection only while a user's statement is, and attachments only during their request,
// so a host with a single connection can lend the machine's own.

import { defineStableId } from "../store/driver.ts";
import { explainFault } from "../store/storage-error.ts";
import { Store } from "../store/store.ts";
import { CursorsError, messageOf } from "../values/errors.ts";
import { readOnlyAuthorizer } from "./authorizer.ts";
import { defineLocalsView, LOCALS_VIEW, localsTable } from "./locals.ts";
import { MATCHES_TABLE, matchesTable } from "./matches.ts";
import type { Authorizer, QueryDriver } from "./query-driver.ts";
import { findUnlisted } from "./relations.ts";
import type { Attachment, Cell, QueryAnswer, QueryRequest } from "./runner.ts";
import { checkText, denied, invalidQuery } from "./sql-text.ts";

const NUMBER_BYTES = 9;
/** Keeps `unixepoch('subsec') * 1000` from rounding to just before the present millisecond. */
const ROUNDING_MARGIN_MS = 0.001;

/** Answers queries on one connection, on the calling thread. */
export class QueryReader {
  readonly #driver: QueryDriver;
  readonly #store: Store;
  readonly #empty: QueryDriver;
  readonly #authorizer: Authorizer;
  #denial: string | undefined;
  /** The time of the query in hand. The connection may also be the machine's, and then there are times with none. */
  #now: number | undefined;

  /** `empty` is a database in memory that nothing else uses. */
  constructor(driver: QueryDriver, empty: QueryDriver) {
    this.#driver = driver;
    this.#empty = empty;
    defineStableId(driver);
    defineStableId(empty);
    this.#store = new Store(driver, "", false);
    if (driver.defineTable === undefined) defineLocalsView(driver, this.#store);
    // A confined query is first compiled in the empty database, where a call of a table needs one that can be called.
    for (const each of [driver, empty]) {
      each.defineTable?.(LOCALS_VIEW, localsTable(this.#store));
      each.defineTable?.(MATCHES_TABLE, matchesTable(this.#store));
    }
    // Stored views ask SQLite for the time so that any tool can read them. Here they get the machine's.
    driver.replaceFunction("unixepoch", (time) => {
      if (time === "subsec" && this.#now !== undefined) return (this.#now + ROUNDING_MARGIN_MS) / 1000;
      return [...empty.select("SELECT unixepoch(?)", [time]).rows][0][0];
    });
    this.#authorizer = readOnlyAuthorizer(driver, (problem) => {
      this.#denial ??= problem;
    });
  }

  answer(request: QueryRequest): QueryAnswer {
    this.#denial = undefined;
    this.#now = request.now;
    try {
      checkText(request);
      return this.#withAttachments(request.attachments, () =>
        this.#store.read(() => this.#answerFromSnapshot(request)),
      );
    } catch (thrown) {
      return failedAnswer(this.#denial === undefined ? thrown : denied(this.#denial));
    } finally {
      this.#now = undefined;
    }
  }

  #answerFromSnapshot(request: QueryRequest): QueryAnswer {
    // A connection notices a new schema only when it runs something, and compiling against the old would misname columns.
    this.#driver.exec("SELECT 1 FROM main.sqlite_schema LIMIT 1");
    const unlisted = request.relations && this.#findUnlisted(request.sql, request.relations);
    if (unlisted !== undefined) return { unlisted };
    this.#driver.setAuthorizer(this.#authorizer);
    try {
      return this.#select(request);
    } finally {
      this.#driver.setAuthorizer(undefined);
    }
  }

  #findUnlisted(sql: string, listed: readonly string[]): string | undefined {
    this.#empty.exec("BEGIN");
    try {
      return findUnlisted(this.#driver, this.#empty, sql, listed);
    } finally {
      this.#empty.exec("ROLLBACK");
    }
  }

  #withAttachments(attachments: readonly Attachment[], read: () => QueryAnswer): QueryAnswer {
    const attached: string[] = [];
    let missing: CursorsError | undefined;
    try {
      for (const { path, schema } of attachments) {
        try {
          this.#driver.prepare("ATTACH ? AS ?").run(path, schema);
          attached.push(schema);
        } catch (thrown) {
          missing = new CursorsError("ATTACH_FAILED", `${path} could not be attached: ${messageOf(thrown)}`);
        }
      }
      return read();
    } catch (thrown) {
      // A file that has gone fails only the queries that need it.
      throw missing !== undefined && messageOf(thrown).includes("no such table") ? missing : thrown;
    } finally {
      for (const schema of attached) this.#driver.prepare("DETACH ?").run(schema);
    }
  }

  #select({ sql, parameters, limits }: QueryRequest): QueryAnswer {
    const { columns, rows: found } = this.#driver.select(sql, parameters);
    // Each row reaches its reader with the names in it.
    const nameBytes = sizeOf(columns.join(""));
    const rows: Cell[][] = [];
    let bytes = 0;
    for (const row of found) {
      bytes += row.reduce((sum: number, cell) => sum + sizeOf(cell), nameBytes);
      if (bytes > limits.queryBytes) throw tooLarge(`${limits.queryBytes} bytes (limits.queryBytes)`);
      if (rows.push(row) > limits.queryRows) throw tooLarge(`${limits.queryRows} rows (limits.queryRows)`);
    }
    return { columns, rows };
  }
}

export function failedAnswer(thrown: unknown): QueryAnswer {
  const error = explainFault(thrown, "a query");
  const { code, message } = error instanceof CursorsError ? error : invalidQuery(messageOf(error));
  return { error: { code, message } };
}

const encoder = new TextEncoder();

function sizeOf(cell: Cell): number {
  if (typeof cell === "string") return /\P{ASCII}/u.test(cell) ? encoder.encode(cell).length : cell.length;
  return cell instanceof Uint8Array ? cell.length : NUMBER_BYTES;
}

function tooLarge(limit: string): CursorsError {
  return new CursorsError("QUERY_TOO_LARGE", `the result is over the limit of ${limit}; add a LIMIT, or select less`);
}
