import { type Command, Option } from "commander";
import { CommandError } from "../errors.ts";
import { addJoinOptions } from "../joining.ts";
import { addCommand, collect, parseCount, parseDurationFlag, parseText } from "../options.ts";
import type { ServeOptions } from "../serving.ts";

export function addServe(cursors: Command): void {
  const command = addCommand(cursors, "serve [folder]", "run a folder of programs behind an HTTP API and the RPC", [
    "serve programs --effects effects.js",
    "serve programs --grant http:https://api.example.com --port 8080",
    "serve programs --effects effects.js --hub ws://127.0.0.1:7420 --scope farm --offer 'video.*'",
  ])
    .option("--effects <module>", "a JavaScript module whose default export maps effect names to handlers", parseText)
    .option("--grant <capability>", "grant a capability, such as http:ORIGIN; may be repeated", collect)
    .option("--host <address>", "the address to listen on", parseText, "127.0.0.1")
    .option("--port <number>", "the port; 0 takes any that is free", (text) => Number(parseText(text)), 7410)
    .addOption(
      new Option("--api-token <token>", "what clients must give; unless given, one is kept beside the database")
        .env("CURSORS_API_TOKEN")
        .argParser(parseText),
    )
    .option("--allow-host <name>", "a further name by which clients reach the server; may be repeated", collect)
    .option("--allow-origin <origin>", "an origin whose pages may call the server; may be repeated", collect)
    .option("--request-bytes <count>", "the largest body of a request (default: 4 MiB)", parseCount)
    .option("--grace <duration>", "how long work under way may take on SIGTERM (default: 10s)", parseDurationFlag)
    .option("--limits <json>", "the machine's limits that differ from the defaults: JSON, or @FILE")
    .option("--workers <count>", "how many threads run steps (default: as they need)", parseCount)
    .option(
      "--retention <duration>",
      "how long finished work and old history are kept (default: for ever)",
      parseDurationFlag,
    )
    .option("--trace", "make OpenTelemetry spans, for an SDK that the effects module sets up");
  addJoinOptions(command)
    .option("--offer <capability>", "what the scope's members may exec with here; may be repeated", collect)
    .action(async (folder: string | undefined, options: ServeOptions) => {
      if (options.hub === undefined && options.token !== undefined) {
        const hint = "the token that this server's clients give is --api-token";
        throw new CommandError("INVALID_ARGUMENT", "--token is for a hub, and needs --hub", { hint });
      }
      await (await import("../serving.ts")).serve(folder, options);
    });
}
