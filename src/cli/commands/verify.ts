import type { Command } from "commander";
import type { Verification } from "../../index.ts";
import { findContinuation, inspectBody } from "../body.ts";
import { EXIT_FAILED } from "../errors.ts";
import { addCommand, type CommonOptions } from "../options.ts";
import { toJson, writeOut } from "../output.ts";

export function addVerify(cursors: Command): void {
  addCommand(cursors, "verify [id]", "check what other bodies sent against their signatures", [
    "verify           # every tuple, envelope and exec",
    "verify job-1     # what it ran elsewhere, and what it took",
  ]).action(async (id: string | undefined, { db, json }: CommonOptions) => {
    const verification = await inspectBody(db, async (machine) => {
      if (id !== undefined) await findContinuation(machine, id);
      return machine.verify(id);
    });
    writeOut(json ? toJson(verification) : formatVerification(verification));
    if (verification.faults.length > 0) process.exitCode = EXIT_FAILED;
  });
}

function formatVerification({ signers, faults }: Verification): string {
  const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
  const soundly = signers.length === 0 ? "nothing here came from another body" : "all is as it was signed";
  return [
    ...signers.map(({ body, records }) => `${counted(records, "record")} signed by ${body}`),
    ...faults,
    faults.length === 0 ? `ok: ${soundly}` : `FAILED: ${counted(faults.length, "fault")}`,
  ].join("\n");
}
