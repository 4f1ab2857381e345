import { type Command, InvalidArgumentError } from "commander";
import type { SpawnOptions } from "../../index.ts";
import { changeBody } from "../body.ts";
import { CommandError } from "../errors.ts";
import { readJsonArgument } from "../files.ts";
import { addCommand, type CommonOptions, parseDurationFlag, parseText } from "../options.ts";
import { toJson, writeOut } from "../output.ts";
import { readProgramArgument } from "../program-argument.ts";

type SpawnCommandOptions = CommonOptions &
  Pick<SpawnOptions, "id" | "queue" | "key" | "priority" | "delay" | "deadline"> & {
    args?: string;
    to?: string;
    send?: string;
  };

export function addSpawn(cursors: Command): void {
  addCommand(cursors, "spawn <program>", "start a program, by its file or its name, for another process to run", [
    `spawn resize.lua --args '{"image": 7}' --queue images --key acme`,
    `spawn cart --id cart-7 --to cart-7 --send '"apple"'    # starts it or signals it`,
  ])
    .option("--args <json>", "the program's argument: JSON, or @FILE")
    .option("--id <key>", "names it; the same id again starts no other", parseText)
    .option("--queue <name>", "the queue that decides when it starts", parseText)
    .option("--key <key>", "groups the queue's entries", parseText)
    .option("--priority <number>", "the higher starts first", parsePriority)
    .option("--delay <duration>", "how long until it may start", parseDurationFlag)
    .option("--deadline <duration>", "how long until it is cancelled", parseDurationFlag)
    .option("--to <address>", "a mailbox to send to in the same commit", parseText)
    .option("--send <json>", "what to send there")
    .action(spawn);
}

function parsePriority(text: string): number {
  if (!/^-?\d+$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

async function spawn(
  program: string,
  { db, json, args: given, to, send, ...options }: SpawnCommandOptions,
): Promise<void> {
  if ((to === undefined) !== (send === undefined))
    throw new CommandError("INVALID_ARGUMENT", "--to and --send must be given together");
  const install = readProgramArgument(program);
  const args = given === undefined ? undefined : readJsonArgument("--args", given);
  const mail = to === undefined ? undefined : { address: to, value: readJsonArgument("--send", send as string) };
  const { id } = await changeBody({ db, json }, async (machine) =>
    machine.spawn(await install(machine), args, { ...options, mail }),
  );
  writeOut(json ? toJson({ id }) : id);
}
