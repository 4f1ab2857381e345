import type { EffectSummary, Failure, LogEntry, Status, Value, WaitingFor } from "../index.ts";
import { printJson } from "../values/json.ts";
import { oneLine } from "./output.ts";

const PREVIEW_CHARACTERS = 100;
const SHOWN_IDS = 3;
const LARGE_UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
] as const;

export function formatTime(epochMs: number): string {
  const date = new Date(epochMs);
  return Number.isNaN(date.getTime()) ? `${epochMs} ms after 1970` : date.toISOString().replace(/\.\d+Z$/, "Z");
}

/** In the largest unit of which there are at least two. */
export function formatSpan(ms: number): string {
  const [unit, unitMs] = LARGE_UNITS.find(([, size]) => ms >= 2 * size) ?? ["s", 1000];
  return `${Math.max(0, Math.round(ms / unitMs))}${unit}`;
}

export function shorten(text: string): string {
  return text.length > PREVIEW_CHARACTERS ? `${text.slice(0, PREVIEW_CHARACTERS).toWellFormed()}...` : text;
}

export function preview(value: Value): string {
  return shorten(printJson(value));
}

/** Aligns the columns, with one line a row. */
export function formatTable(rows: readonly string[][], indent = ""): string {
  const cells = rows.map((row) => row.map(oneLine));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const lines = cells.map((row) => row.map((cell, column) => cell.padEnd(widths[column])).join("  "));
  return lines.map((line) => indent + line.trimEnd()).join("\n");
}

/** Puts the headings over the rows, less the columns that no row fills. */
export function withoutEmptyColumns(headings: string[], rows: string[][]): string[][] {
  const isKept = headings.map((_, column) => rows.length === 0 || rows.some((row) => row[column] !== ""));
  return [headings, ...rows].map((row) => row.filter((_, column) => isKept[column]));
}

export function formatLogLine({ from, message }: LogEntry): string {
  return from ? `[${from}] ${message}` : message;
}

export function describeStatus(status: Status, waitingFor: WaitingFor | undefined): string {
  if (waitingFor === undefined) return status;
  const wait = describeWait(waitingFor);
  if (waitingFor.kind === "sleep") return `${status} ${wait}`;
  if (waitingFor.kind === "grant") return `${status}, needs ${wait}`;
  return `${status}${status === "awaiting" ? "" : ", awaiting"} ${wait}`;
}

export function describeWait(wait: WaitingFor): string {
  if (wait.kind === "sleep") return `${formatSpan(wait.until - Date.now())} more, until ${formatTime(wait.until)}`;
  const scope = "scope" in wait && wait.scope !== "local" ? ` in the scope ${wait.scope}` : "";
  const timeout = "until" in wait && wait.until ? `, for ${formatSpan(wait.until - Date.now())} more` : "";
  return describeAwaited(wait) + scope + timeout;
}

function describeAwaited(wait: Exclude<WaitingFor, { kind: "sleep" }>): string {
  switch (wait.kind) {
    case "effects":
      return [...new Set(wait.names)].join(", ");
    case "grant":
      return `a grant of ${wait.capabilities.join(", ")}`;
    case "children":
      if (wait.unplaced !== undefined) return `a body to run ${wait.unplaced[0].id}: ${wait.unplaced[0].reason}`;
      return `the end of ${wait.ids.slice(0, SHOWN_IDS).join(", ")}${wait.ids.length > SHOWN_IDS ? " and more" : ""}`;
    case "queue":
      return `its turn in the queue ${wait.queue}`;
    case "placement":
      return `a body to run it: ${wait.reason}`;
    case "body":
      return `its run on the body ${wait.body.slice(0, 12)}`;
    case "query":
      return `the hub's matches of ${preview(wait.pattern)}`;
    case "turn":
      return "its turn in a map";
    case "take":
      return `a tuple ${preview(wait.pattern)}`;
    case "interest":
      return `a match of ${preview(wait.pattern)}`;
    case "observe":
      return `a change to ${preview(wait.pattern)}`;
    case "receive":
      return `mail at ${wait.address}`;
    case "exchange":
      return `a reply from ${wait.address}`;
    case "select":
      return wait.arms.map(describeWait).join(" or ");
  }
}

export function describeEffect({ status, value, error, attempts, maxAttempts, nextAttemptAt }: EffectSummary): string {
  if (status === "succeeded") return `succeeded: ${preview(value ?? null)}`;
  if (error === undefined) return status;
  const next = nextAttemptAt === undefined ? "" : `, next at ${formatTime(nextAttemptAt)}`;
  return `${status} after attempt ${attempts} of ${maxAttempts}${next}: ${shorten(error.message)}`;
}

export function quoteSource(line: number, sourceLine: string): string {
  return `  ${line} | ${shorten(sourceLine.trim())}`;
}

export function describeFailure({ message, value, line, sourceLine, traceback }: Failure): string {
  const headline =
    message.startsWith("(error object") && value !== undefined ? `${message} ${preview(value)}` : message;
  const source = line !== undefined && sourceLine ? quoteSource(line, sourceLine) : undefined;
  return [headline, source, traceback].filter(Boolean).join("\n");
}

/** As a POSIX shell reads it back. */
export function quoteWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
