import { CompileError, CursorsError } from "../index.ts";
import { messageOf } from "../values/errors.ts";
import { toJson, writeErr } from "./output.ts";

export const EXIT_FAILED = 1;
export const EXIT_WRONG_CALL = 2;

/** Ends a command with a message and, where there is one, the remedy. */
export class CommandError extends CursorsError {
  readonly hint: string | undefined;
  readonly exitStatus: number;

  constructor(code: string, message: string, options: { hint?: string; exitStatus?: number } = {}) {
    super(code, message);
    this.hint = options.hint;
    this.exitStatus = options.exitStatus ?? EXIT_WRONG_CALL;
  }
}

/** Calling again in the same way may succeed, so these are not wrong calls. */
const TROUBLES = [
  "DATABASE_BUSY",
  "STORAGE_FULL",
  "STORAGE_FAILED",
  "DAMAGED_VALUE",
  "QUERY_FAILED",
  "HUB_UNREACHABLE",
  "LISTEN_FAILED",
];

/** Prints what went wrong and gives the exit status. */
export function reportError(error: unknown, asJson: boolean): number {
  const expected = error instanceof CursorsError || error instanceof CompileError;
  const code = expected ? error.code : "INTERNAL";
  // Only a fault of our own shows a JavaScript stack.
  const message = expected ? error.message : ((error as Error).stack ?? messageOf(error));
  const hint = error instanceof CommandError ? error.hint : undefined;
  const diagnostics = error instanceof CompileError ? error.diagnostics : undefined;

  if (asJson) writeErr(toJson({ error: { code, message, hint, diagnostics } }));
  else if (diagnostics) writeErr(message);
  else writeErr(`${code === "INTERRUPTED" ? "" : "error: "}${message}${hint ? `\n  hint: ${hint}` : ""}`);

  if (error instanceof CommandError) return error.exitStatus;
  return !expected || TROUBLES.includes(code) ? EXIT_FAILED : EXIT_WRONG_CALL;
}
