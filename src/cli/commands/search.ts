import type { Command } from "commander";
import { inspectBody } from "../body.ts";
import { formatTable, formatTime, shorten } from "../format.ts";
import { addCommand, type CommonOptions, parseCount } from "../options.ts";
import { toJson, writeOut } from "../output.ts";

export function addSearch(cursors: Command): void {
  addCommand(cursors, "search <words...>", "find the log lines and errors that have all the words, newest first", [
    "search card declined",
    `search '"out of stock"' 'ware*'`,
  ])
    .option("--limit <count>", "how many at most (default: 100)", parseCount)
    .action(async (words: string[], { db, json, limit }: CommonOptions & { limit?: number }) => {
      const hits = await inspectBody(db, (machine) => machine.search(words.join(" "), { limit }));
      const rows = hits.map(({ id, at, source, message }) => [id, formatTime(at), source, shorten(message)]);
      writeOut(json ? toJson(hits) : formatTable([["ID", "TIME", "SOURCE", "MESSAGE"], ...rows]));
    });
}
