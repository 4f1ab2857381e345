import type { StepLimits } from "../executor/limits.ts";
import { DEFAULT_FUEL, DEFAULT_MEMORY_BYTES } from "../lua/index.ts";
import { DEFAULT_QUERY_LIMITS, type QueryLimits } from "../query/runner.ts";

export interface Limits extends StepLimits, QueryLimits {
  /** Handlers running at once in this process. Further effects wait in the outbox. */
  effectsInFlight: number;
}

const MEBIBYTE = 2 ** 20;

export const DEFAULT_LIMITS: Readonly<Limits> = {
  fuel: DEFAULT_FUEL,
  memoryBytes: DEFAULT_MEMORY_BYTES,
  valueBytes: 32 * MEBIBYTE,
  logBytesPerStep: 16 * MEBIBYTE,
  effectsPerStep: 100_000,
  childrenPerStep: 200_000,
  intentsPerStep: 200_000,
  tupleBytes: MEBIBYTE,
  patternBytes: 64 * 2 ** 10,
  warmBytes: 64 * MEBIBYTE,
  effectsInFlight: 10_000,
  ...DEFAULT_QUERY_LIMITS,
};
