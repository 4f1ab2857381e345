import type { StepResult } from "./packet.ts";

/** A step that has computed for its burst. It lives only in memory: dropping it is the same as never running it. */
export interface PausedStep {
  proceed(): StepProgress;
}

export type StepProgress = StepResult | PausedStep;

/** Applies `finish` to a step's result: now, or when the step has one. */
export function whenDone(progress: StepProgress, finish: (result: StepResult) => StepResult): StepProgress {
  return "proceed" in progress ? { proceed: () => whenDone(progress.proceed(), finish) } : finish(progress);
}
