import type { Command } from "commander";
import type { HistoryEntry } from "../../index.ts";
import { isValueMap } from "../../values/value.ts";
import { inspectContinuation } from "../body.ts";
import { describeEffect, formatTable, formatTime, preview, shorten } from "../format.ts";
import { addCommand, type CommonOptions, parseCount } from "../options.ts";
import { toJson, writeOut } from "../output.ts";

export function addHistory(cursors: Command): void {
  addCommand(cursors, "history <id>", "list a continuation's committed steps, with their effects and tuples", [
    "history job-1",
    "history job-1 --limit 5 --json",
  ])
    .option("--limit <count>", "only the latest steps", parseCount)
    .action(async (id: string, { db, json, limit }: CommonOptions & { limit?: number }) => {
      const entries = await inspectContinuation(db, id, (handle) => handle.history({ limit }));
      writeOut(
        json ? toJson(entries) : formatTable([["CURSOR", "TIME", "STEP", "DETAIL"], ...entries.flatMap(toRows)]),
      );
    });
}

function toRows(entry: HistoryEntry): string[][] {
  const joinedCount = entry.parents.length - 1;
  const joined = joinedCount > 0 ? [`after joining ${joinedCount} ${joinedCount === 1 ? "child" : "children"}`] : [];
  const [first = "", ...others] = [...joined, ...entry.tuples.map(describeTuple), ...detailsOf(entry)];
  return [[String(entry.cursor), formatTime(entry.at), entry.kind, first], ...others.map((text) => ["", "", "", text])];
}

function detailsOf({ kind, value, effects }: HistoryEntry): string[] {
  if (effects.length > 0) return effects.map((effect) => `${effect.name} ${describeEffect(effect)}`);
  if (kind === "sleep" && typeof value === "number") return [`until ${formatTime(value)}`];
  if (kind === "facet" || kind === "ending") return ["waits for its children to end"];
  if (kind === "failed" && isValueMap(value)) return [shorten(String(value.message))];
  if (kind === "upgrade" && isValueMap(value)) return [`to ${value.program} ${String(value.programHash).slice(0, 12)}`];
  return value === undefined ? [] : [preview(value)];
}

function describeTuple({ sort, scope, tuple, status, isConsumed }: HistoryEntry["tuples"][number]): string {
  const what = `${sort} ${preview(tuple)}${scope === "local" ? "" : ` in the scope ${scope}`}`;
  return isConsumed ? `got the ${what}` : `${what}, now ${status}`;
}
