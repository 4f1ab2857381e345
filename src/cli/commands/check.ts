import type { Command } from "commander";
import { check } from "../../index.ts";
import { reportError } from "../errors.ts";
import { readProgram } from "../files.ts";
import { addCommand, type CommonOptions } from "../options.ts";
import { toJson, writeOut } from "../output.ts";

export function addCheck(cursors: Command): void {
  addCommand(cursors, "check <files...>", "compile programs without running them, and say what they need", [
    "check job.lua",
    "check jobs/*.lua --json",
  ]).action((files: string[], options: CommonOptions) => {
    for (const file of files) checkFile(file, options.json === true);
  });
}

function checkFile(file: string, asJson: boolean): void {
  try {
    const { source, options } = readProgram(file);
    const { name, hash, needs } = check(source, options);
    const summary = `${file}: ok${needs.length > 0 ? `, needs ${needs.join(", ")}` : ""}`;
    writeOut(asJson ? toJson({ file, name, hash, needs }) : summary);
  } catch (error) {
    process.exitCode = reportError(error, asJson);
  }
}
