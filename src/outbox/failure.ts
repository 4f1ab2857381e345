import { MAX_DURATION_MS } from "../values/duration.ts";
import { messageOf } from "../values/errors.ts";
import { canonical, isValueMap, type Value, type ValueMap } from "../values/value.ts";
import { PERMANENT } from "./handler.ts";

/** Why an attempt did not succeed. */
export interface AttemptFailure {
  /** `message`, `name`, `code`, `outcome` and whatever other data the error had: what the program may be given. */
  error: ValueMap & { message: string };
  isPermanent: boolean;
  /** Stands in for the backoff. */
  retryAtOnce?: boolean;
  retryAfterMs?: number;
}

const MAX_BACKOFF_MS = 3_600_000;
const MAX_MESSAGE_LENGTH = 10_000;
const UNKEPT_FIELDS = new Set(["stack", "cause", "retryAfterMs", "outcome", "attempts", "results", "__proto__"]);

/** The attempt may have done its work: nobody heard how it ended. */
export function unknownOutcome(name: string, code: string, message: string): AttemptFailure {
  return { error: { name, code, message, outcome: "unknown" }, isPermanent: false };
}

/** The work was done, so doing it again would be wrong, and would end the same way. */
export function invalidResult(thrown: unknown): AttemptFailure {
  const message = `what its handler gave cannot be stored: ${messageOf(thrown)}`;
  return { ...unknownOutcome("InvalidResult", "INVALID_RESULT", message), isPermanent: true };
}

export function lostAttempt(): AttemptFailure {
  return { ...unknownOutcome("Interrupted", "INTERRUPTED", "its process stopped before it ended"), retryAtOnce: true };
}

/** Keeps what can be stored of anything that a handler throws. Never throws itself. */
export function describeThrown(thrown: unknown): AttemptFailure {
  const fields = Object(thrown) as Record<string | symbol, unknown>;
  const read = (key: string | symbol): unknown => orNothing(() => fields[key]);
  const error: AttemptFailure["error"] = { message: "" };
  if (typeof thrown === "object") {
    for (const key of ["code", "data", ...(orNothing(() => Object.keys(fields)) ?? [])]) {
      const field = UNKEPT_FIELDS.has(key) ? undefined : orNothing(() => keptField(key, read(key)));
      if (field !== undefined && field !== null) error[key] = field;
    }
  }
  const [message, name, retryAfterMs] = [read("message"), read("name"), read("retryAfterMs")];
  const text = typeof message === "string" ? message : (orNothing(() => String(thrown)) ?? "an unprintable error");
  error.message = text.slice(0, MAX_MESSAGE_LENGTH).toWellFormed();
  error.name = typeof name === "string" ? name.toWellFormed() : "Error";
  if (read("outcome") === "unknown") error.outcome = "unknown";
  return {
    error,
    isPermanent: read(PERMANENT) === true,
    retryAfterMs: typeof retryAfterMs === "number" && retryAfterMs > 0 ? retryAfterMs : undefined,
  };
}

/** Clients hang whole requests on their errors, credentials included, so only `data` is kept if it has parts. */
function keptField(key: string, field: unknown): Value | undefined {
  return key === "data" || typeof field !== "object" ? canonical(field, key) : undefined;
}

/** Once one attempt may have happened, so may the effect, however later attempts fail. */
export function withHistory(error: ValueMap, earlier: Value | undefined, attempts: number): ValueMap {
  const mayHaveHappened = isValueMap(earlier) && earlier.outcome === "unknown";
  return mayHaveHappened ? { ...error, attempts, outcome: "unknown" } : { ...error, attempts };
}

/** Doubles with each attempt. `jitter`, from 0 to 1, takes off up to a quarter so that failures do not stay in step. */
export function retryDelayMs(failure: AttemptFailure, backoffMs: number, attempts: number, jitter: number): number {
  if (failure.retryAtOnce) return 0;
  const doubled = Math.min(backoffMs * 2 ** Math.min(attempts - 1, 40), Math.max(MAX_BACKOFF_MS, backoffMs));
  return Math.ceil(Math.min(Math.max(doubled * (1 - jitter / 4), failure.retryAfterMs ?? 0), MAX_DURATION_MS));
}

function orNothing<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
