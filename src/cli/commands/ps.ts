import { type Command, Option } from "commander";
import type { Machine, Status, Summary } from "../../index.ts";
import { STATUSES } from "../../machine/status.ts";
import { isFinal } from "../../store/continuations.ts";
import { findContinuation, inspectBody } from "../body.ts";
import { describeWait, formatSpan, formatTable, withoutEmptyColumns } from "../format.ts";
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
    .action((options: PsOptions) =>
      inspectBody(options.db, async (machine) => {
        const summaries = await listAll(machine, options);
        writeOut(options.json ? toJson(summaries) : await formatSummaries(machine, summaries));
      }),
    );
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

async function formatSummaries(machine: Machine, summaries: Summary[]): Promise<string> {
  const rows: string[][] = [];
  for (const { id, program, parent, status, cursor, updatedAt } of summaries) {
    const wait = isFinal(status) ? "" : await readWait(machine, id);
    rows.push([id, program, parent ?? "", status, String(cursor), `${formatSpan(Date.now() - updatedAt)} ago`, wait]);
  }
  const headings = ["ID", "PROGRAM", "PARENT", "STATUS", "CURSOR", "UPDATED", "WAITING FOR"];
  return formatTable(withoutEmptyColumns(headings, rows));
}

/** A watch begins with the present status, and unlike `inspect` it decodes no state. */
async function readWait(machine: Machine, id: string): Promise<string> {
  for await (const event of (await findContinuation(machine, id)).watch({ after: Number.MAX_SAFE_INTEGER })) {
    if (event.type === "status") return event.waitingFor ? describeWait(event.waitingFor) : "";
  }
  return "";
}
