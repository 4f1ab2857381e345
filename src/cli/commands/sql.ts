import type { Command } from "commander";
import { CursorsError, type QueryParameters, type Row } from "../../index.ts";
import { printJson } from "../../values/json.ts";
import { inspectBody } from "../body.ts";
import { CommandError, EXIT_FAILED } from "../errors.ts";
import { readJsonArgument } from "../files.ts";
import { formatTable } from "../format.ts";
import { addCommand, type CommonOptions, collect, parseDurationFlag } from "../options.ts";
import { toJson, writeErr, writeOut } from "../output.ts";

interface SqlOptions extends CommonOptions {
  params?: string;
  attach?: string[];
  timeout?: number;
}

export function addSql(cursors: Command): void {
  addCommand(cursors, "sql <query>", "run a read-only SQL query on the database", [
    `sql "SELECT status, count(*) FROM cursor_machine_state GROUP BY 1"`,
    `sql "SELECT name, value FROM continuation_locals WHERE id = ?" --params '["job-1"]'`,
    `sql "SELECT name FROM sqlite_schema WHERE type = 'view'"`,
  ])
    .option("--params <json>", "a list of values for ?, or an object for :name")
    .option("--attach <schema=path>", "also read another SQLite file, as SCHEMA.TABLE; may be repeated", collect)
    .option("--timeout <duration>", "how long the query may run (default: 5s)", parseDurationFlag)
    .action(runQuery);
}

async function runQuery(sql: string, { db, json, params, attach = [], timeout }: SqlOptions): Promise<void> {
  const parameters = params === undefined ? [] : (readJsonArgument("--params", params) as QueryParameters);
  const attachments = attach.map(readAttachment);
  const rows = await inspectBody(db, async (machine) => {
    for (const { path, schema } of attachments) await machine.attachLocal(path, schema);
    return machine.query(sql, parameters, { timeout }).catch(addHint);
  });
  if (json) writeOut(toJson(rows));
  else if (rows.length === 0) writeErr("no rows");
  else writeOut(formatTable([Object.keys(rows[0]), ...rows.map((row) => Object.values(row).map(formatCell))]));
}

function readAttachment(text: string): { path: string; schema: string } {
  const [, schema, path] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (path !== undefined) return { path, schema };
  throw new CommandError("INVALID_ARGUMENT", `--attach takes SCHEMA=PATH, as in crm=crm.db (got ${text})`);
}

function addHint(error: unknown): never {
  if (!(error instanceof CursorsError)) throw error;
  const { code, message } = error;
  if (code === "QUERY_TIMEOUT") {
    throw new CommandError(code, message, { hint: "--timeout gives it longer", exitStatus: EXIT_FAILED });
  }
  if (!message.startsWith("no such table")) throw error;
  const hint = `cursors sql "SELECT name FROM sqlite_schema WHERE type <> 'index'" lists the tables and views`;
  throw new CommandError(code, message, { hint });
}

function formatCell(cell: Row[string]): string {
  if (cell === null) return "NULL";
  return typeof cell === "string" ? cell : printJson(cell);
}
