import type { Command } from "commander";
import { inspectBody } from "../body.ts";
import { addCommand, type CommonOptions, parseDurationFlag } from "../options.ts";
import { toJson, writeOut } from "../output.ts";

export function addPrune(cursors: Command): void {
  addCommand(cursors, "prune", "delete finished work and old history for good, and shrink the file", [
    "prune --older-than 30d",
  ])
    .requiredOption(
      "--older-than <duration>",
      "what is newer stays; 0 keeps only what is still needed",
      parseDurationFlag,
    )
    .action(async ({ db, json, olderThan }: CommonOptions & { olderThan: number }) => {
      const pruned = await inspectBody(db, (machine) => machine.prune({ olderThan }));
      const { continuations, cursors, logs, tuples, bytes } = pruned;
      const deleted = `continuations: ${continuations}, cursors: ${cursors}, log lines: ${logs}, tuples: ${tuples}`;
      writeOut(json ? toJson(pruned) : `deleted ${deleted}; gave back ${bytes} bytes`);
    });
}
