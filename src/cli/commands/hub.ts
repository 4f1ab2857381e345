import { once } from "node:events";
import { type Command, InvalidArgumentError } from "commander";
import { messageOf } from "../../values/errors.ts";
import { CommandError } from "../errors.ts";
import { readJsonArgument } from "../files.ts";
import { addExamples, ownerTokenOption, parseText } from "../options.ts";
import { toJson, writeErr, writeOut } from "../output.ts";

/** Whoever holds a token made from a shorter one could find it by trying them all. */
const SHORTEST_SAFE_TOKEN = 16;

interface HubCommandOptions {
  db: string;
  host: string;
  port: number;
  token?: string;
  limits?: string;
  json?: boolean;
}

export function addHub(cursors: Command): void {
  addExamples(cursors.command("hub").description("run a hub, at which bodies share scopes"), [
    "hub",
    "hub --host 0.0.0.0 --port 7420    # for the whole LAN",
  ])
    .option("--db <path>", "the hub's database", parseText, ".cursors/hub.db")
    .option("--host <address>", "the address to listen on", parseText, "127.0.0.1")
    .option("--port <number>", "the port; 0 takes any that is free", parsePort, 7420)
    .addOption(ownerTokenOption("unless given, one is made and kept in the database"))
    .option("--limits <json>", "limits that differ from the defaults: JSON, or @FILE")
    .option("--json", "print JSON, for scripts")
    .action(runHub);
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError("It must be a number up to 65535.");
  return Number(text);
}

function readLimits(text: string): object {
  const limits = readJsonArgument("--limits", text);
  if (typeof limits === "object" && limits !== null && !Array.isArray(limits)) return limits;
  throw new CommandError("INVALID_ARGUMENT", '--limits must be a JSON object, such as {"bodies": 50}');
}

async function runHub({ db, host, port, token, limits: given, json }: HubCommandOptions): Promise<void> {
  const { startHub } = await import("../../hub.ts");
  const limits = given === undefined ? undefined : readLimits(given);
  const onError = (error: unknown): void => writeErr(`error: ${messageOf(error)}`);
  const stopped = Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
  const hub = await startHub({ path: db, host, port, token, limits, onError });
  const made = token === undefined ? hub.token : undefined;
  writeOut(json ? toJson({ url: hub.url, token: made }) : `listening on ${hub.url}${made ? `\ntoken: ${made}` : ""}`);
  if (hub.token.length < SHORTEST_SAFE_TOKEN && !json)
    writeErr("note: a token this short can be guessed; leave --token out to have a strong one made");
  await stopped;
  await hub.close();
}
