import { parseCapability } from "../executor/capabilities.ts";
import { MAX_DURATION_MS } from "../values/duration.ts";
import { CursorsError } from "../values/errors.ts";

export { readCount } from "../values/count.ts";
export { readName } from "../values/name.ts";

export function invalid(message: string): CursorsError {
  return new CursorsError("INVALID_ARGUMENT", message);
}

export function requireObject(input: unknown, what: string): void {
  if (typeof input !== "object" || input === null || Array.isArray(input)) throw invalid(`${what} must be an object`);
}

/** A misspelt option would otherwise be a default that nobody chose. */
export function requireKnown<Options extends object>(
  options: Options,
  known: readonly (keyof Options)[],
  what: string,
): void {
  requireObject(options, `the options of ${what}`);
  for (const key in options) {
    if (options[key] === undefined || known.includes(key)) continue;
    throw invalid(`${what} has no option ${JSON.stringify(key)}; its options are ${known.join(", ")}`);
  }
}

export function readChoice<Choice>(input: unknown, choices: readonly Choice[], what: string): Choice {
  if (choices.includes(input as Choice)) return input as Choice;
  throw invalid(`${what} must be one of ${choices.map((choice) => JSON.stringify(choice)).join(", ")}`);
}

/** Epoch milliseconds. */
export function readMoment(input: unknown, what: string): number {
  const ms = input instanceof Date ? input.getTime() : input;
  if (typeof ms === "number" && Math.abs(ms) <= 100 * MAX_DURATION_MS) return Math.floor(ms);
  throw invalid(`${what} must be a Date or epoch milliseconds`);
}

export function readCapabilities(input: unknown, what: string): string[] {
  if (!Array.isArray(input)) throw invalid(`${what} must be a list of capabilities`);
  return [...new Set(input.map(parseCapability))].sort();
}

export function readSignal(signal: AbortSignal | undefined): AbortSignal | undefined {
  if (signal === undefined || typeof signal?.addEventListener === "function") return signal;
  throw invalid("signal must be an AbortSignal");
}
