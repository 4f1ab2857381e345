import type { Command } from "commander";
import type { Handle, LogEntry } from "../../index.ts";
import { inspectContinuation } from "../body.ts";
import { formatLogLine, formatTime } from "../format.ts";
import { addCommand, type CommonOptions } from "../options.ts";
import { toJson, writeOut } from "../output.ts";

interface LogsOptions extends CommonOptions {
  follow?: boolean;
  timestamps?: boolean;
  family?: boolean;
}

export function addLogs(cursors: Command): void {
  addCommand(cursors, "logs <id>", "print a continuation's log", ["logs job-1", "logs job-1 --follow --timestamps"])
    .option("-f, --follow", "keep printing until the continuation ends")
    .option("--family", "add the lines of its children, and of all that descend from it")
    .option("-t, --timestamps", "start each line with its time")
    .action((id: string, options: LogsOptions) => {
      return inspectContinuation(options.db, id, (handle) => (options.follow ? follow : printAll)(handle, options));
    });
}

async function printAll(handle: Handle, options: LogsOptions): Promise<void> {
  const entries = await handle.logs({ family: options.family });
  if (options.json) writeOut(toJson(entries));
  else for (const entry of entries) writeOut(formatEntry(entry, options));
}

async function follow(handle: Handle, options: LogsOptions): Promise<void> {
  const readerGone = new AbortController();
  process.stdout.once("error", () => readerGone.abort());
  for await (const event of handle.watch({ signal: readerGone.signal, family: options.family })) {
    if (event.type === "log") writeOut(options.json ? toJson(event) : formatEntry(event, options));
  }
}

function formatEntry(entry: LogEntry, { timestamps }: LogsOptions): string {
  return (timestamps ? `${formatTime(entry.at)} ` : "") + formatLogLine(entry);
}
