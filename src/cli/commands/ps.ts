import { type Command, Option } from "commander";
import type { Machine, Status, Summary } from "../../index.ts";
import { STATUSES } from "../../machine/status.ts";
import { inspectBody } from "../body.ts";
import { formatSpan, formatTable } from "../format.ts";
import { addCommand, type CommonOptions, parseCount } from "../options.ts";
import { toJson, writeOut } from "../output.ts";

const PAGE_SIZE = 1000;

interface PsOptions extends CommonOptions {
  status?: Status[];
  program?: string;
  limit?: number;
}

export function addPs(cursors: Command): void {
  addCommand(cursors, "ps", "list continuations, oldest first", ["ps", "ps --status failed blocked --limit 20"])
    .addOption(new Option("--status <status...>", "only those with one of these statuses").choices(STATUSES))
    .option("--program <name>", "only those of this program")
    .option("--limit <count>", "only the newest ones", parseCount)
    .action(async (options: PsOptions) => {
      const summaries = await inspectBody(options.db, (machine) => listAll(machine, options));
      writeOut(options.json ? toJson(summaries) : formatSummaries(summaries));
    });
}

async function listAll(machine: Machine, { status, program, limit = Infinity }: PsOptions): Promise<Summary[]> {
  const found: Summary[] = [];
  while (found.length < limit) {
    const size = Math.min(PAGE_SIZE, limit - found.length);
    const page = await machine.list({ status, program, order: "newest", limit: size, after: found.at(-1)?.id });
    found.push(...page);
    if (page.length < size) break;
  }
  return found.reverse();
}

function formatSummaries(summaries: Summary[]): string {
  const rows = summaries.map(({ id, program, status, cursor, updatedAt }) => {
    return [id, program, status, String(cursor), `${formatSpan(Date.now() - updatedAt)} ago`];
  });
  return formatTable([["ID", "PROGRAM", "STATUS", "CURSOR", "UPDATED"], ...rows]);
}
