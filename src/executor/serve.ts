// What an executor thread does with each batch that it is sent.

import { Executor } from "./executor.ts";
import { faultStep } from "./failure.ts";
import type { StepLimits } from "./limits.ts";
import type { TaskPacket } from "./packet.ts";
import { isFinished } from "./progress.ts";
import { type Answer, decodeTasks, encodeAnswers } from "./wire.ts";

/** A batch gives back the tasks that it has not begun in this time, and abandons a step that takes as long. */
const PATIENCE_MS = 15;

export interface Batch {
  readonly tasks: Uint8Array;
  /** The time by a clock that the thread cannot read for itself. */
  readonly now: number | undefined;
}

export interface ServerSettings {
  readonly limits: StepLimits;
  /** How many threads may have to share a core. */
  readonly crowding: number;
}

export function createServer({ limits, crowding }: ServerSettings): (batch: Batch) => Uint8Array {
  let givenNow: number | undefined;
  const executor = new Executor(limits, () => givenNow ?? Date.now());

  function run(task: TaskPacket, patienceMs: number | undefined): Answer["result"] {
    if (!executor.canRun(task)) return "lacking";
    try {
      const progress = executor.run(task, { patienceMs, crowding });
      return isFinished(progress) ? progress : "overran";
    } catch (thrown) {
      executor.forget(task.key);
      return faultStep(thrown);
    }
  }

  return (batch) => {
    givenNow = batch.now;
    const tasks = decodeTasks(batch.tasks);
    const answers: Answer[] = [];
    let batchMs = 0;
    for (const { body: task } of tasks) {
      const startedAt = performance.now();
      // A task that came alone holds up no other.
      const result = run(task, tasks.length > 1 ? PATIENCE_MS : undefined);
      const spentMs = performance.now() - startedAt;
      const heldBytes = executor.heldBytes({ key: task.key, cursor: task.cursor + 1, epoch: task.epoch });
      answers.push({ result, spentMs, heldBytes });
      batchMs += spentMs;
      if (batchMs >= PATIENCE_MS) break;
    }
    return encodeAnswers(batch.tasks, tasks, answers);
  };
}
