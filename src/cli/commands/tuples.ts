import type { Command } from "commander";
import { any, type Match } from "../../index.ts";
import { parsePattern } from "../../values/pattern.ts";
import { inspectBody } from "../body.ts";
import { withQuotingHint } from "../files.ts";
import { formatSpan, formatTable, preview, withoutEmptyColumns } from "../format.ts";
import { addCommand, addScope, type CommonOptions, parseCount } from "../options.ts";
import { toJson, writeOut } from "../output.ts";

interface TuplesOptions extends CommonOptions {
  scope?: string;
  limit?: number;
}

export function addTuples(cursors: Command): void {
  const command = addCommand(cursors, "tuples [pattern]", "list the present tuples and assertions, oldest first", [
    "tuples",
    `tuples '["approval", 42, "?by"]'    # "?name" captures a value, and "?" matches any`,
    `tuples '{"job": "resize"}' --scope images --limit 10 --json`,
  ]);
  addScope(command)
    .option("--limit <count>", "only the oldest ones", parseCount)
    .action(async (text: string | undefined, { db, json, scope, limit }: TuplesOptions) => {
      const pattern = text === undefined ? any : (withQuotingHint(() => parsePattern(text)) as object);
      const matches = await inspectBody(db, (machine) => machine.space.query(pattern, { scope, limit }));
      writeOut(json ? toJson(matches) : formatMatches(matches));
    });
}

function formatMatches(matches: Match[]): string {
  const unlessEmpty = (map: Match["captures"]): string => (Object.keys(map).length === 0 ? "" : preview(map));
  const rows = matches.map(({ tuple, captures, attributes, publisher, leaseUntil }) => {
    const lease = leaseUntil === undefined ? "" : formatSpan(leaseUntil - Date.now());
    return [preview(tuple), unlessEmpty(captures), unlessEmpty(attributes), publisher, lease];
  });
  return formatTable(withoutEmptyColumns(["TUPLE", "CAPTURES", "ATTRIBUTES", "PUBLISHER", "LEASE"], rows));
}
