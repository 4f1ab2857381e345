import { CursorsError } from "./errors.ts";

/** Milliseconds, or text such as `"250ms"`, `"30s"`, `"5m"`, `"2h"` and `"3d"`. */
export type Duration = number | string;

const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** A thousand years: added to any present time, it is still a safe integer and a valid date. */
export const MAX_DURATION_MS = 365_250 * UNIT_MS.d;

/** Whole milliseconds, rounded up so that no wait ends early. Throws `INVALID_DURATION`. */
export function parseDuration(input: unknown, what = "the duration"): number {
  const ms = toMilliseconds(input);
  if (ms >= 0 && ms <= MAX_DURATION_MS) return ms === 0 ? 0 : Math.ceil(ms);
  let rule = 'must be milliseconds or text such as "250ms", "30s", "5m", "2h" or "3d"';
  if (ms < 0) rule = "must not be negative";
  else if (ms > MAX_DURATION_MS) rule = "must be at most 1000 years";
  throw new CursorsError("INVALID_DURATION", `${what} ${rule} (got ${describe(input)})`);
}

function toMilliseconds(input: unknown): number {
  if (typeof input === "number" || typeof input === "bigint") return Number(input);
  const match = typeof input === "string" ? /^(-?\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/.exec(input) : null;
  // Without the rounding, 1.1 * 3,600,000 comes out a hair above the whole number that was meant.
  return match ? Number((Number(match[1]) * UNIT_MS[match[2]]).toPrecision(15)) : Number.NaN;
}

function describe(input: unknown): string {
  if (typeof input === "string") return JSON.stringify(input.slice(0, 40));
  if (input === null || input === undefined) return "nothing";
  return typeof input === "object" || typeof input === "function" ? "neither a number nor text" : String(input);
}
