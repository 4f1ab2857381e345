import type { Command } from "commander";
import type { Status } from "../../index.ts";
import { findContinuation, inspectContinuation, withMachine } from "../body.ts";
import { CommandError, EXIT_FAILED } from "../errors.ts";
import { addCommand, type CommonOptions } from "../options.ts";
import { toJson, writeErr, writeOut } from "../output.ts";

interface CancelOptions extends CommonOptions {
  force?: boolean;
}

export function addCancel(cursors: Command): void {
  addCommand(cursors, "cancel <id>", "cancel a continuation, letting its <close> handlers clean up", [
    "cancel job-1",
    "cancel job-1 --force",
  ])
    .option("--force", "end it at once, with no cleanup")
    .action(cancel);
}

async function cancel(id: string, { db, json, force }: CancelOptions): Promise<void> {
  const accepted = await inspectContinuation(db, id, (handle) => handle.cancel({ force }));
  const status = await unwind(db, id);
  if (!accepted && status !== "cancelled") {
    throw new CommandError("ALREADY_ENDED", `${id} has already ended: it is ${status}`, { exitStatus: EXIT_FAILED });
  }
  writeOut(json ? toJson({ id, status }) : `${id} is ${status}`);
  if (status === "cancelling" && !json) {
    writeErr(
      "  hint: the process that runs it will finish the cleanup; if none does, repeat its `cursors run` with --id",
    );
  }
}

/** Does as much of the cleanup as needs no handlers, in case no other process is running. */
function unwind(path: string, id: string): Promise<Status> {
  return withMachine({ path, mode: "manual", only: id }, async (machine) => {
    await machine.runFor("1s");
    return (await (await findContinuation(machine, id)).inspect()).status;
  });
}
