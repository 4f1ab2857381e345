import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, parse } from "node:path";
import { getSystemErrorMap } from "node:util";
import { type CompileOptions, CursorsError, type Value } from "../index.ts";
import { messageOf } from "../values/errors.ts";
import { parseJson } from "../values/json.ts";
import { CommandError } from "./errors.ts";

export interface ProgramFile {
  source: Uint8Array;
  options: CompileOptions;
}

function reading<Content>(path: string, read: (path: string) => Content): Content {
  try {
    return read(path);
  } catch (error) {
    const reason = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
    throw new CommandError("UNREADABLE_FILE", `cannot read ${path}: ${reason}`);
  }
}

export function readBytes(path: string): Uint8Array {
  return reading<Uint8Array>(path, readFileSync);
}

/** A program is named after its file, and `cursors.import("a.b")` is a/b.lua or a/b/init.lua beside it. */
export function readProgram(path: string): ProgramFile {
  function modules(name: string): Uint8Array | undefined {
    // Dots become separators, so no name can climb out of the program's folder.
    const stem = join(dirname(path), ...name.split("."));
    const found = [`${stem}.lua`, join(stem, "init.lua")].find(existsSync);
    return found === undefined ? undefined : readBytes(found);
  }
  return { source: readBytes(path), options: { name: parse(path).name, chunkName: path, modules } };
}

/** The `.lua` files in a folder. Hidden ones are editors' and archivers' leavings, and subfolders hold modules. */
export function readPrograms(folder: string): ProgramFile[] {
  const entries = reading(folder, (path) => readdirSync(path, { withFileTypes: true }));
  const files = entries.filter((entry) => !entry.isDirectory() && /^[^.].*\.lua$/is.test(entry.name));
  if (files.length === 0) throw new CommandError("NO_PROGRAMS", `there is no .lua file in ${folder}`);
  return files.map(({ name }) => readProgram(join(folder, name)));
}

/** JSON typed at a shell most often fails because the shell has eaten its quotes. */
export function withQuotingHint<Result>(parse: () => Result): Result {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof CursorsError) || error.code !== "INVALID_JSON") throw error;
    const hint = `text needs double quotes, and the shell single ones around it all: '"text"' or '["text", 1]'`;
    throw new CommandError(error.code, error.message, { hint });
  }
}

/** Reads an argument that is JSON, or `@FILE`. */
export function readJsonArgument(what: string, text: string): Value {
  if (!text.startsWith("@")) return withQuotingHint(() => parseJson(text, what));
  const path = text.slice(1);
  return parseJson(decodeText(readBytes(path), path), path);
}

function decodeText(bytes: Uint8Array, path: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new CommandError("INVALID_JSON", `${path} is not UTF-8 text`, { hint: "save it again as UTF-8" });
  }
}
