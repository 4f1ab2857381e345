import { type Command, InvalidArgumentError, Option } from "commander";
import { parseDuration } from "../values/duration.ts";

const DEFAULT_DATABASE = ".cursors/body.db";

export interface CommonOptions {
  db: string;
  json?: boolean;
}

/** Adds a command with the options that all of them take, and examples at the end of its help. */
export function addCommand(parent: Command, usage: string, description: string, examples: string[]): Command {
  return addExamples(parent.command(usage).description(description), examples)
    .option("--db <path>", "the database", parseText, DEFAULT_DATABASE)
    .option("--json", "print JSON, for scripts");
}

export function addExamples(command: Command, examples: string[]): Command {
  return command.addHelpText("after", `\nExamples:\n${examples.map((example) => `  cursors ${example}`).join("\n")}`);
}

export function ownerTokenOption(remark: string): Option {
  return new Option("--token <token>", `the hub's own token; ${remark}`).env("CURSORS_HUB_TOKEN").argParser(parseText);
}

export function addScope(command: Command): Command {
  return command.option("--scope <name>", 'the dataspace (default: "local")', parseText);
}

/** An empty value is most often a shell variable that was not set. */
export function parseText(text: string): string {
  if (text === "") throw new InvalidArgumentError("It must not be empty.");
  return text;
}

export function parseCount(text: string): number {
  const count = Number(text);
  if (!Number.isSafeInteger(count) || count < 1) throw new InvalidArgumentError("It must be a whole number above 0.");
  return count;
}

/** Digits alone are milliseconds. */
export function parseDurationFlag(text: string): number {
  try {
    return parseDuration(/^\d+$/.test(text) ? Number(text) : text);
  } catch {
    throw new InvalidArgumentError("It must be a duration such as 250ms, 30s, 5m, 2h or 3d.");
  }
}

export function collect(text: string, earlier: string[] = []): string[] {
  return [...earlier, parseText(text)];
}
