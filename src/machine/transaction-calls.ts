// The calls of a transaction. Each checks and copies its arguments, and gives the job that carries it out.

import { readStatement, rowsOf } from "../query/request.ts";
import type { QueryRequest, Row } from "../query/runner.ts";
import { checkText, invalidQuery } from "../query/sql-text.ts";
import type { Transaction } from "../store/transaction.ts";
import type { ApplicationSql } from "../tables/application-sql.ts";
import { keywordsOf } from "../tables/statement-text.ts";
import { canonical } from "../values/value.ts";
import type { RunResult } from "./application-types.ts";
import { prepareOut, prepareSend } from "./publishing.ts";
import type { Session } from "./session.ts";
import type { OutOptions, SendOptions, TupleInput } from "./space-types.ts";
import { prepareSpawn, type Spawned } from "./spawning.ts";
import type { Program, SpawnOptions } from "./types.ts";
import { readName } from "./validate.ts";

export type Job<Result = unknown> = (application: ApplicationSql) => Result;

export interface Calls {
  run(sql: unknown, parameters: unknown): Job<RunResult>;
  get(sql: unknown, parameters: unknown): Job<Row | undefined>;
  all(sql: unknown, parameters: unknown): Job<Row[]>;
  exec(sql: unknown): Job<void>;
  spawn(program: Program | string, args: unknown, options?: SpawnOptions): Job<Spawned>;
  out(tuple: TupleInput, options?: OutOptions): Job<boolean>;
  send(address: string, value: unknown, options?: SendOptions): Job<boolean>;
}

const SELECT_COUNTS = "SELECT total_changes(), changes(), last_insert_rowid()";

function prepareStatement(sql: unknown, given: unknown): Job<ReturnType<ApplicationSql["execute"]>> {
  const statement = readStatement(sql, given);
  const keywords = keywordsOf(statement.sql);
  if (!/^\s*\w/.test(keywords)) throw invalidQuery("the statement is empty");
  if (/;\s*[^\s;]/.test(keywords))
    throw invalidQuery("run, get and all take one statement; use exec for several, or for a trigger");
  // Any statement is a query once it is explained, and has the same parameters.
  checkText({ ...statement, sql: `EXPLAIN ${statement.sql}` } as QueryRequest);
  return (application) => application.execute(statement.sql, statement.parameters);
}

function machineJob<Result>(change: (transaction: Transaction) => Result): Job<Result> {
  return (application) => application.attempt(() => change(application.transaction));
}

export function callsOf(session: Session): Calls {
  return {
    run(sql, parameters) {
      const execute = prepareStatement(sql, parameters);
      return (application) => {
        const [[totalBefore]] = application.execute(SELECT_COUNTS, []).rows;
        execute(application);
        const [[total, changes, rowid]] = application.execute(SELECT_COUNTS, []).rows;
        // After a statement that changes no rows by its nature, `changes()` still tells of an earlier one.
        const lastInsertRowid = canonical(rowid, "a rowid") as number | bigint;
        return { changes: total === totalBefore ? 0 : Number(changes), lastInsertRowid };
      };
    },
    get(sql, parameters) {
      const execute = prepareStatement(sql, parameters);
      return (application) => {
        const { columns, rows } = execute(application);
        return rowsOf({ columns, rows: rows.slice(0, 1) })[0];
      };
    },
    all(sql, parameters) {
      const execute = prepareStatement(sql, parameters);
      return (application) => rowsOf(execute(application));
    },
    exec(sql) {
      const script = readStatement(sql, []).sql;
      // SQLite would bind NULL to each.
      if (/\?|(?<![\w$])[:@$]\w/.test(keywordsOf(script))) throw invalidQuery("exec takes no parameters; use run");
      return (application) => application.exec(script);
    },
    spawn: (program, args, options = {}) => machineJob(prepareSpawn(session.body, program, args, options)),
    out: (tuple, options = {}) => machineJob(prepareOut(session, tuple, options)),
    send: (address, value, options = {}) =>
      machineJob(prepareSend(session, readName(address, "the address of a mailbox"), value, options)),
  };
}
