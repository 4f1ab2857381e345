import type { Command } from "commander";
import { inspectContinuation } from "../body.ts";
import { CommandError, EXIT_FAILED } from "../errors.ts";
import { addCommand, type CommonOptions } from "../options.ts";
import { toJson, writeOut } from "../output.ts";

const DESCRIPTIONS = {
  pause: "stop a continuation from taking steps and starting effects",
  resume: "let a paused one go on",
};

export function addPauseAndResume(cursors: Command): void {
  for (const verb of ["pause", "resume"] as const) {
    addCommand(cursors, `${verb} <id>`, DESCRIPTIONS[verb], [`${verb} job-1`]).action(
      async (id: string, { db, json }: CommonOptions) => {
        const { status } = await inspectContinuation(db, id, async (handle) => {
          await handle[verb]();
          return handle.inspect();
        });
        if (verb === "pause" && status !== "paused")
          throw new CommandError("ALREADY_ENDED", `${id} cannot be paused: it is ${status}`, {
            exitStatus: EXIT_FAILED,
          });
        writeOut(json ? toJson({ id, status }) : `${id} is ${status}`);
      },
    );
  }
}
