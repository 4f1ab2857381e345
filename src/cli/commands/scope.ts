import { type Command, Option } from "commander";
import { formatTable } from "../format.ts";
import { addExamples, ownerTokenOption, parseText } from "../options.ts";
import { toJson, writeOut } from "../output.ts";

interface ScopeCommandOptions {
  hub: string;
  token: string;
  revoke?: string;
  public?: boolean;
  private?: boolean;
  release?: string;
  json?: boolean;
}

export function addScopeCommand(cursors: Command): void {
  addExamples(cursors.command("scope <name>").description("show or change how a scope stands at its hub"), [
    "scope party --hub ws://127.0.0.1:7420",
    "scope party --hub wss://hub.example.com --revoke $GUEST_TOKEN",
  ])
    .requiredOption("--hub <url>", "the hub", parseText)
    .addOption(ownerTokenOption("only its owner may ask").makeOptionMandatory())
    .option("--revoke <token>", "refuse this token from now on, and disconnect those who came in with it", parseText)
    .addOption(new Option("--public", "let anyone read its tuples and assertions").conflicts("private"))
    .option("--private", "admit nobody without a token")
    .option("--release <body>", "put back what is reserved for a body that will never return", parseText)
    .option("--json", "print JSON, for scripts")
    .action(async (scope: string, options: ScopeCommandOptions) => {
      const { hub, token, revoke, release, json } = options;
      const { manageScope } = await import("../../hub.ts");
      const report = await manageScope(hub, {
        scope,
        token,
        revoke,
        release,
        public: options.private ? false : options.public,
      });
      const holders = report.holders.map(({ body, count }) => ["reserved", `${count} for the body ${body}`]);
      writeOut(
        json ? toJson(report) : formatTable([["scope", scope], ["public", report.isPublic ? "yes" : "no"], ...holders]),
      );
    });
}
