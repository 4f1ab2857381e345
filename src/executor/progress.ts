import type { StepResult } from "./packet.ts";

/** With no burst and no patience, a step runs to its end. */
export interface Pace {
  /** A step that computes for longer pauses, where it can. */
  readonly burstMs?: number;
  /** A step that goes on for longer without a pause is abandoned. */
  readonly patienceMs?: number;
  /** How many threads may have to share its core. */
  readonly crowding?: number;
}

/** A step that has computed for its burst. It lives only in memory: dropping it is the same as never running it. */
export interface PausedStep {
  proceed(): StepProgress;
}

/** A step that was abandoned, and must run again where it holds up nothing. */
export const OVERRAN = { hasOverrun: true } as const;

export type StepProgress = StepResult | PausedStep | typeof OVERRAN;

export function isFinished(progress: StepProgress): progress is StepResult {
  return "outcome" in progress;
}

/** Applies `finish` to a step's result: now, or when the step has one. */
export function whenDone(progress: StepProgress, finish: (result: StepResult) => StepResult): StepProgress {
  if (isFinished(progress)) return finish(progress);
  return "proceed" in progress ? { proceed: () => whenDone(progress.proceed(), finish) } : progress;
}
