// Everything that the command prints goes through here, so that no text from a program can steer a terminal.

import { printJson } from "../values/json.ts";
import type { Value } from "../values/value.ts";

const STEERING = /(?!\r\n|[\t\n])[\p{Cc}\p{Bidi_Control}]/gu;
const CLEAR_LINE = "\r\x1b[K";

let statusLine = "";

// A reader that has gone, as after `| head`, is no reason to stop a program. A full disk must not pass for success.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code === "EPIPE" || stream === process.stderr) return;
    writeErr(`error: cannot write the output: ${error.message}`);
    process.exit(1);
  });
}

/** The escapes are JSON's, so JSON that passes through keeps its meaning. */
function defuse(text: string): string {
  return text.replace(STEERING, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function oneLine(text: string): string {
  return defuse(text.replace(/[\t\r\n]+/g, " "));
}

export function writeOut(text: string): void {
  process.stdout.write(`${defuse(text)}\n`);
}

export function writeErr(text: string): void {
  process.stderr.write(`${statusLine && CLEAR_LINE}${defuse(text)}\n${statusLine}`);
}

/** The machine's reports are values, but for their undefined fields, which are left out. */
export function toJson(data: unknown): string {
  return printJson(data as Value);
}

/** Keeps one line below the log, if stderr is a terminal. Empty text removes it. */
export function setStatusLine(text: string): void {
  if (!process.stderr.isTTY || process.env.TERM === "dumb" || (text === "" && statusLine === "")) return;
  // A line that wrapped could not be erased. Room is left for an echoed ^C, and wrapping is off for wide characters.
  const fitted = oneLine(text).slice(0, (process.stderr.columns || 80) - 3);
  statusLine = text && `\x1b[?7l\x1b[2m${fitted}\x1b[22m\x1b[?7h`;
  process.stderr.write(CLEAR_LINE + statusLine);
}

/** A pipe takes large output in pieces, and `process.exit` alone would drop the rest. */
export async function exitWhenFlushed(): Promise<never> {
  for (const stream of [process.stdout, process.stderr]) await new Promise((resolve) => stream.write("", resolve));
  process.exit();
}
