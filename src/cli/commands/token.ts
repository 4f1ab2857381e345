import type { Command } from "commander";
import type { Right } from "../../index.ts";
import { addExamples, ownerTokenOption, parseDurationFlag, parseText } from "../options.ts";
import { toJson, writeOut } from "../output.ts";

interface TokenCommandOptions {
  token: string;
  rights: string;
  ttl?: number;
  json?: boolean;
}

export function addToken(cursors: Command): void {
  addExamples(
    cursors.command("token <scope>").description("make a token for one scope of a hub; no hub need be running"),
    ["token party --rights read,assert --ttl 12h"],
  )
    .addOption(ownerTokenOption("the new one is signed with it").makeOptionMandatory())
    .requiredOption("--rights <list>", "any of read, assert, take and exec, with commas between", parseText)
    .option("--ttl <duration>", "how long it lasts (default: until it is revoked)", parseDurationFlag)
    .option("--json", "print JSON, for scripts")
    .action(async (scope: string, { token: ownerToken, rights, ttl, json }: TokenCommandOptions) => {
      const { createToken } = await import("../../hub.ts");
      const token = createToken(ownerToken, {
        scope,
        rights: rights.split(",").map((right) => right.trim() as Right),
        ttl,
      });
      writeOut(json ? toJson({ token }) : token);
    });
}
