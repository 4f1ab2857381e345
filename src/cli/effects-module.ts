import { Console } from "node:console";
import { Writable } from "node:stream";
import { pathToFileURL } from "node:url";
import type { EffectHandler } from "../index.ts";
import { messageOf } from "../values/errors.ts";
import { CommandError } from "./errors.ts";
import { readBytes } from "./files.ts";
import { writeErr } from "./output.ts";

const EXAMPLE = 'export default { "mail.send": async (payload, { id }) => ... }';

/** Imports the module that `--effects` names. */
export async function loadEffects(path: string): Promise<Record<string, EffectHandler>> {
  // Node's own message for a missing module would blame our importing file.
  readBytes(path);
  sendConsoleToLog();
  const { default: effects } = await import(pathToFileURL(path).href).catch((error: unknown) => {
    throw new CommandError("INVALID_EFFECTS", `cannot load ${path}: ${messageOf(error)}`, {
      hint: `\`node ${path}\` shows where it fails`,
    });
  });
  if (typeof effects !== "object" || effects === null || Array.isArray(effects)) {
    throw new CommandError("INVALID_EFFECTS", `the default export of ${path} must map effect names to functions`, {
      hint: EXAMPLE,
    });
  }
  for (const [name, handler] of Object.entries(effects)) {
    if (typeof handler === "function") continue;
    throw new CommandError("INVALID_EFFECTS", `in ${path}, the handler of "${name}" is not a function`, {
      hint: EXAMPLE,
    });
  }
  return effects;
}

/** Describes the first error that nothing catches, as one thrown from a handler's own timer. Node would exit at once. */
export function catchStrayErrors(): Promise<string> {
  return new Promise((resolve) => {
    process.on("uncaughtException", (thrown: unknown) => {
      const place = thrown instanceof Error ? thrown.stack?.match(/^ +(at (?!.*\bnode:).*)$/m)?.[1] : undefined;
      resolve(messageOf(thrown) + (place === undefined ? "" : `\n  ${place}`));
    });
  });
}

/** Stdout holds the result alone, whatever a handler logs. */
function sendConsoleToLog(): void {
  const log = new Writable({
    write(chunk: Buffer, _encoding, done): void {
      writeErr(chunk.toString().replace(/\n$/, ""));
      done();
    },
  });
  globalThis.console = new Console(log);
}
