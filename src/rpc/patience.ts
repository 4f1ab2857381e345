import { invalid } from "../machine/validate.ts";
import { type Duration, parseDuration } from "../values/duration.ts";

const DEFAULT_PATIENCE_MS = 30_000;
/** A timer set for longer would fire at once. */
const MAX_PATIENCE_MS = 2 ** 31 - 1;

export interface PortOptions {
  /** How long the other end may leave a ping unanswered before it is taken to be gone. 30 s unless given. */
  patience?: Duration;
}

export function readPatienceMs(patience: PortOptions["patience"]): number {
  const patienceMs = parseDuration(patience ?? DEFAULT_PATIENCE_MS, "patience");
  if (patienceMs === 0) throw invalid("patience must be more than zero");
  return Math.min(patienceMs, MAX_PATIENCE_MS);
}
