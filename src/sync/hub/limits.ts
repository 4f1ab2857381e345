import { readCount } from "../../values/count.ts";
import { CursorsError } from "../../values/errors.ts";

export interface HubLimits {
  /** Sockets open at once. */
  bodies: number;
  /** What one body may send each second, after a first second's worth. An ask counts as a record. */
  recordsPerSecond: number;
  bytesPerSecond: number;
  /** The waits and observations of one body, and how many different shapes they may have. */
  asksPerBody: number;
  shapesPerBody: number;
  /** Past this, batches that would add to the scope are turned away, and stay with their senders. */
  storageBytes: number;
  /** How many endings are kept for bodies that come back. */
  journalLength: number;
  /** How long a body that runs an exec may be silent before another may go on in its place. */
  execLeaseMs: number;
}

const DEFAULT_HUB_LIMITS: Readonly<HubLimits> = {
  bodies: 1000,
  recordsPerSecond: 50_000,
  bytesPerSecond: 64 * 2 ** 20,
  asksPerBody: 100_000,
  shapesPerBody: 1000,
  storageBytes: 4 * 2 ** 30,
  journalLength: 100_000,
  execLeaseMs: 15_000,
};

export function readHubLimits(given: Partial<HubLimits> = {}): HubLimits {
  if (typeof given !== "object" || given === null)
    throw new CursorsError("INVALID_ARGUMENT", "limits must be an object");
  const limits = { ...DEFAULT_HUB_LIMITS };
  for (const [name, value] of Object.entries(given)) {
    if (!Object.hasOwn(limits, name))
      throw new CursorsError(
        "INVALID_ARGUMENT",
        `a hub has no limit "${name}"; it has ${Object.keys(limits).join(", ")}`,
      );
    if (value !== undefined) limits[name as keyof HubLimits] = readCount(value, `limits.${name}`, 1);
  }
  return limits;
}
