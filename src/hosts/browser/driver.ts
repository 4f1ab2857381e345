import type { Authorizer, QueryDriver } from "../../query/query-driver.ts";
import type { Cell, QueryRequest } from "../../query/runner.ts";
import type { ApplicationDriver } from "../../store/driver.ts";
import { messageOf } from "../../values/errors.ts";
import { Heap } from "./heap.ts";
import { type Pointer, type Sqlite, takeQuotaNotice, withOutput } from "./sqlite.ts";
import { type Connection, SCRATCH_BYTES, SQLITE_DONE, SQLITE_ROW, WasmStatement } from "./statement.ts";
import { defineTable } from "./virtual-table.ts";

const SQLITE_IOERR = 10;
const SQLITE_FULL = 13;
const SQLITE_CANTOPEN = 14;

export interface WasmDriver extends QueryDriver {
  readonly sqlite: Sqlite;
  readonly connection: Connection;
}

/** Opens a file of the named file system, or ":memory:". */
export function openDriver(sqlite: Sqlite, file: string, vfs?: string): WasmDriver {
  const { capi, wasm } = sqlite;
  const heap = new Heap(sqlite);
  const { c } = heap;
  const [database, opening] = withOutput(sqlite, (output) =>
    capi.sqlite3_open_v2(file, output, capi.SQLITE_OPEN_READWRITE | capi.SQLITE_OPEN_CREATE, vfs ?? 0),
  );
  const connection: Connection = {
    database,
    heap,
    scratch: wasm.alloc(SCRATCH_BYTES),
    columnsOf: (statement) =>
      Array.from({ length: c.sqlite3_column_count(statement) }, (_, n) => capi.sqlite3_column_name(statement, n)),
    errorOf(resultCode): Error {
      const isFull = takeQuotaNotice() && [SQLITE_IOERR, SQLITE_CANTOPEN].includes(resultCode & 0xff);
      const message = isFull ? "the browser's quota for this site is used up" : capi.sqlite3_errmsg(database);
      return Object.assign(new Error(message), { errcode: isFull ? SQLITE_FULL : resultCode });
    },
  };
  let isOpen = true;
  let application: ApplicationDriver | undefined;
  /** Stays on the connection, but for the length of a query. */
  let standingAuthorizer: Authorizer | undefined;
  /** SQLite's own list also has those of virtual tables, which finalise theirs themselves. */
  const statements = new Set<Pointer>();
  const unfinalised = new FinalizationRegistry(finalise);

  function finalise(statement: Pointer): void {
    if (statements.delete(statement)) c.sqlite3_finalize(statement);
  }

  function check(resultCode: number): void {
    if (resultCode !== 0) throw connection.errorOf(resultCode);
  }

  function compile(sql: string): Pointer {
    const [statement, resultCode] = withOutput(sqlite, (output) =>
      heap.lend(sql, (at, length) => c.sqlite3_prepare_v2(database, at, length, output, 0)),
    );
    check(resultCode);
    statements.add(statement);
    return statement;
  }

  function define(name: string, arity: number, traits: number, implementation: (...parts: Cell[]) => Cell): void {
    const call = wasm.installFunction("v(pip)", (context: Pointer, count: number, list: Pointer) => {
      try {
        heap.giveResult(context, implementation(...heap.readValues(list, count)));
      } catch (thrown) {
        heap.lend(messageOf(thrown), (at, length) => c.sqlite3_result_error(context, at, length));
      }
    });
    const flags = capi.SQLITE_UTF8 | capi.SQLITE_DETERMINISTIC | traits;
    check(heap.lend(`${name}\0`, (at) => c.sqlite3_create_function(database, at, arity, flags, 0, call, 0, 0)));
  }

  function bindAll(statement: Pointer, parameters: QueryRequest["parameters"]): void {
    for (const [name, cell] of Object.entries(parameters)) {
      const position = Array.isArray(parameters)
        ? Number(name) + 1
        : ["", ":", "$", "@"].map((mark) => capi.sqlite3_bind_parameter_index(statement, mark + name)).find(Boolean);
      if (position === undefined) throw new Error(`the query has no parameter '${name}'`);
      check(heap.bind(statement, position, cell));
    }
  }

  function* rowsOf(statement: Pointer, parameters: QueryRequest["parameters"]): Generator<Cell[]> {
    try {
      bindAll(statement, parameters);
      const length = c.sqlite3_column_count(statement);
      for (let status = c.sqlite3_step(statement); status !== SQLITE_DONE; status = c.sqlite3_step(statement)) {
        if (status !== SQLITE_ROW) check(status);
        yield Array.from({ length }, (_, column) => heap.readValue(c.sqlite3_column_value(statement, column)));
      }
    } finally {
      finalise(statement);
    }
  }

  function close(): void {
    if (!isOpen) return;
    isOpen = false;
    for (const statement of statements) finalise(statement);
    capi.sqlite3_close_v2(database);
    wasm.dealloc(connection.scratch);
  }

  try {
    check(opening);
  } catch (thrown) {
    close();
    throw thrown;
  }
  const driver: WasmDriver = {
    sqlite,
    connection,
    exec: (sql) => check(heap.lend(`${sql}\0`, (at) => c.sqlite3_exec(database, at, 0, 0, 0))),
    prepare(sql): WasmStatement {
      const pointer = compile(sql);
      const statement = new WasmStatement(connection, pointer);
      unfinalised.register(statement, pointer);
      return statement;
    },
    isInTransaction: () => c.sqlite3_get_autocommit(database) === 0,
    defineFunction: (name, implementation) => define(name, -1, capi.SQLITE_DIRECTONLY, implementation),
    replaceFunction: (name, implementation) => define(name, 1, capi.SQLITE_INNOCUOUS, implementation),
    defineTable: (name, table) => check(defineTable(sqlite, connection, name, table)),
    async loadApplicationDriver(): Promise<ApplicationDriver> {
      const { applicationDriver } = await import("./application-driver.ts");
      if (application === undefined) {
        application = applicationDriver(driver);
        standingAuthorizer = (...action) => application?.guard?.(...action) ?? true;
        if (isOpen) driver.setAuthorizer(undefined);
      }
      return application;
    },
    setAuthorizer(allows = standingAuthorizer): void {
      const ask = (_: Pointer, action: number, ...[first, second, schema, trigger]: (string | 0)[]): 0 | 1 =>
        allows?.(action, first || null, second || null, schema || null, trigger || null)
          ? capi.SQLITE_OK
          : capi.SQLITE_DENY;
      check(capi.sqlite3_set_authorizer(database, allows ? ask : (0 as never), 0));
    },
    select(sql, parameters) {
      const statement = compile(sql);
      return { columns: connection.columnsOf(statement), rows: rowsOf(statement, parameters) };
    },
    close,
  };
  return driver;
}
