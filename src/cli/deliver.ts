// What `out` and `send` share.

import type { Command } from "commander";
import type { Machine, SendOptions } from "../index.ts";
import { changeBody } from "./body.ts";
import { addScope, type CommonOptions, parseDurationFlag, parseText } from "./options.ts";
import { toJson, writeOut } from "./output.ts";

export type DeliveryOptions = CommonOptions & SendOptions;

export function addDeliveryOptions(command: Command): Command {
  return addScope(command)
    .option("--id <key>", "makes it safe to repeat: a second one with this id is dropped", parseText)
    .option("--ttl <duration>", "how long it waits to be consumed, such as 30s or 2h", parseDurationFlag);
}

export async function deliver(
  verb: "published" | "sent",
  { db, json, id, ttl, scope }: DeliveryOptions,
  put: (machine: Machine, options: SendOptions) => Promise<boolean>,
): Promise<void> {
  const isAccepted = await changeBody({ db, json }, (machine) => put(machine, { id, ttl, scope }));
  if (json) writeOut(toJson({ [verb]: isAccepted }));
  else writeOut(isAccepted ? verb : `already ${verb} with the id ${id}`);
}
