export interface StepLimits {
  /** The work that one step may do. */
  fuel: number;
  /** What one continuation may keep reachable. */
  memoryBytes: number;
  /** One argument, payload, receipt, checkpointed state or result, encoded. */
  valueBytes: number;
  logBytesPerStep: number;
  effectsPerStep: number;
  childrenPerStep: number;
  /** The tuples, mail, assertions, retractions and observations of one step. */
  intentsPerStep: number;
  /** One tuple with its attributes, or one piece of mail, encoded. */
  tupleBytes: number;
  /** One pattern, as JSON. */
  patternBytes: number;
  /** Memory for continuations kept ready between steps, as estimated from their stored size. 0 keeps none. */
  warmBytes: number;
}

export type SpaceLimits = Pick<StepLimits, "tupleBytes" | "patternBytes">;
