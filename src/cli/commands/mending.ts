import type { Command } from "commander";
import type { NewSource, UpgradeReport } from "../../index.ts";
import { isValueMap, type ValueMap } from "../../values/value.ts";
import { inspectBody, inspectContinuation } from "../body.ts";
import { CommandError, EXIT_FAILED } from "../errors.ts";
import { readJsonArgument, readProgram } from "../files.ts";
import { quoteWord } from "../format.ts";
import { addCommand, type CommonOptions, parseText } from "../options.ts";
import { toJson, writeErr, writeOut } from "../output.ts";

interface UpgradeFlags extends CommonOptions {
  all?: boolean;
  from?: string;
  dryRun?: boolean;
  locals?: string;
}

interface ForkFlags extends CommonOptions {
  at?: string;
  id?: string;
  locals?: string;
  program?: string;
}

const SHOWN_REFUSALS = 20;

export function addMending(cursors: Command): void {
  addCommand(cursors, "upgrade <id> [file]", "move a waiting or failed continuation to edited source", [
    "upgrade order-42 order.lua",
    `upgrade order-42 order.lua --locals '{"discount": 0}'`,
    "upgrade --all order.lua --dry-run",
  ])
    .usage("[options] (<id> | --all) <file>")
    .option("--all", "every continuation of the program that the file names")
    .option("--from <name>", "with --all: those of this program instead", parseText)
    .option("--dry-run", "say what would happen, and change nothing")
    .option("--locals <json>", "values for the locals that the edit brings into scope: a JSON object, or @FILE")
    .action(upgrade);
  addCommand(cursors, "retry <id>", "take a failed continuation up again, from the step that failed", [
    "retry order-42",
  ]).action(retry);
  addCommand(cursors, "fork <id>", "start a new continuation from a cursor of this one", [
    "fork order-42 --at 3 --id order-42b",
    `fork order-42 --at 3 --locals '{"cents": 500}' --program order.lua`,
  ])
    .option("--at <cursor>", "a cursor that `cursors history` lists (default: the latest)")
    .option("--id <key>", "names the fork", parseText)
    .option("--locals <json>", "new values for locals: a JSON object, or @FILE")
    .option("--program <file>", "edited source for the fork to run", parseText)
    .action(fork);
}

async function upgrade(first: string, second: string | undefined, flags: UpgradeFlags): Promise<void> {
  const { db, json, all = false, from, dryRun } = flags;
  if (all === (second !== undefined) || (from !== undefined && !all))
    throw new CommandError("INVALID_ARGUMENT", "upgrade takes an id and a file, or --all, perhaps --from, and a file");
  const source = sourceIn(second ?? first);
  const options = { dryRun, locals: readLocals(flags.locals) };
  if (all) {
    showReport(await inspectBody(db, (machine) => machine.upgrade(source, { ...options, from })), flags);
    return;
  }
  const upgraded = await refusable(inspectContinuation(db, first, (handle) => handle.upgrade(source, options)));
  const outcome = dryRun ? "can be upgraded" : `is upgraded, at cursor ${upgraded.cursor}`;
  writeOut(
    json ? toJson({ id: first, ...upgraded }) : `${first} ${upgraded.isChanged ? outcome : "runs that source already"}`,
  );
}

function showReport(report: UpgradeReport, { json, dryRun }: UpgradeFlags): void {
  const { upgraded, unchanged, refused } = report;
  if (refused.length > 0) process.exitCode = EXIT_FAILED;
  const lines = refused
    .slice(0, SHOWN_REFUSALS)
    .map(({ id, chunk, line, reason }) => `${id}: ${chunk === undefined ? "" : `${chunk}:${line}: `}${reason}`);
  if (refused.length > SHOWN_REFUSALS) lines.push(`and ${refused.length - SHOWN_REFUSALS} more, which --json lists`);
  lines.push(
    `${upgraded} ${dryRun ? "can be upgraded" : "upgraded"}, ${unchanged} unchanged, ${refused.length} refused`,
  );
  writeOut(json ? toJson(report) : lines.join("\n"));
}

async function retry(id: string, flags: CommonOptions): Promise<void> {
  await refusable(inspectContinuation(flags.db, id, (handle) => handle.retry()));
  announce(id, `${id} will go on`, flags);
}

async function fork(id: string, flags: ForkFlags): Promise<void> {
  if (flags.at !== undefined && !/^\d+$/.test(flags.at))
    throw new CommandError(
      "INVALID_ARGUMENT",
      `--at must be the number of a cursor, and ${JSON.stringify(flags.at)} is not`,
    );
  const options = {
    at: flags.at === undefined ? undefined : Number(flags.at),
    id: flags.id,
    locals: readLocals(flags.locals),
    program: flags.program === undefined ? undefined : sourceIn(flags.program),
  };
  const forked = await refusable(inspectContinuation(flags.db, id, (handle) => handle.fork(options)));
  announce(forked.id, forked.id, flags);
}

function announce(id: string, text: string, { json }: CommonOptions): void {
  writeOut(json ? toJson({ id }) : text);
  if (!json)
    writeErr(`  hint: if no process is serving the database, \`cursors run FILE --id ${quoteWord(id)}\` runs it`);
}

function sourceIn(file: string): NewSource {
  const { source, options } = readProgram(file);
  return { source, ...options };
}

function readLocals(text: string | undefined): ValueMap | undefined {
  const locals = text === undefined ? undefined : readJsonArgument("--locals", text);
  if (locals === undefined || isValueMap(locals)) return locals;
  throw new CommandError("INVALID_ARGUMENT", `--locals must be a JSON object, such as '{"discount": 0}'`);
}

/** A refusal is an answer to a call that was right. */
function refusable<Result>(work: Promise<Result>): Promise<Result> {
  return work.catch((error) => {
    if (!String(error?.code).endsWith("_REFUSED")) throw error;
    throw new CommandError(error.code, error.message, { exitStatus: EXIT_FAILED });
  });
}
