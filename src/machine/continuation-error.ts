import type { Failure } from "../executor/packet.ts";
import { CursorsError } from "../values/errors.ts";

/** Why a continuation has no result. Its code is PROGRAM_FAILED or CANCELLED. */
export class ContinuationError extends CursorsError {
  override name = "ContinuationError";
  readonly continuationId: string;
  /** The Lua error, with its traceback and source line. */
  readonly failure: Failure | undefined;

  constructor(code: "PROGRAM_FAILED" | "CANCELLED", message: string, continuationId: string, failure?: Failure) {
    super(code, message);
    this.continuationId = continuationId;
    this.failure = failure;
    // Where the host was when it heard of this says nothing of what went wrong.
    this.stack = [`${this.name}: ${message}`, failure?.traceback].filter(Boolean).join("\n");
  }
}
