import type { Executor } from "../executor/executor.ts";
import { faultStep } from "../executor/failure.ts";
import type { Delivery, TaskPacket } from "../executor/packet.ts";
import type { Pace, StepProgress } from "../executor/progress.ts";
import { readStateChunks } from "../store/checkpoints.ts";
import { readChild } from "../store/children.ts";
import { isCancelling, type Position } from "../store/continuations.ts";
import { isStorageFault } from "../store/storage-error.ts";
import type { Body } from "./body.ts";
import type { Task } from "./claims.ts";
import { findFailedChild } from "./family.ts";
import { CHILD_WAITS } from "./waits/children.ts";
import { waitHandler } from "./waits/index.ts";

/** What an executor has already, and need not be sent. */
interface Holder {
  heldBytes(claim: Position): number | undefined;
  holdsProgram(program: number): boolean;
}

export function runTask(body: Body, executor: Executor, task: Task, pace: Pace = {}): StepProgress {
  return failingAlone(executor, task.claim.key, () => {
    if (task.claim.kind !== "ending") return executor.run(packetOf(body, executor, task), pace);
    executor.forget(task.claim.key);
    return { intents: [], outcome: CHILD_WAITS.ending.answer(body.store, task.claim), wasDelivered: true };
  });
}

/** Throws only if the database as a whole is at fault. A continuation that is damaged fails alone. */
export function failingAlone(executor: Executor, key: number, work: () => StepProgress): StepProgress {
  try {
    return work();
  } catch (thrown) {
    if (isStorageFault(thrown)) throw thrown;
    executor.forget(key);
    return faultStep(thrown);
  }
}

/**
 * Programs never change, and a stored state only by an upgrade, after which this step cannot commit. So this needs no
 * transaction and holds up no other writer.
 */
export function packetOf({ store, programs }: Body, executor: Holder, { claim, delivery }: Task): TaskPacket {
  const { key, id, family, cursor, epoch, seed, program, kind, cancelReason } = claim;
  const isForked = family !== id && typeof readChild(store, key)?.fork === "number";
  const isWarm = executor.heldBytes(claim) !== undefined;
  const needsRestore = !isWarm && (cursor > 0 || isForked);
  if (needsRestore) store.counters.add("restores", 1);
  return {
    key,
    id,
    family,
    isForked,
    cursor,
    epoch,
    seed,
    program,
    allow: programs.get(program).allow,
    ir: isWarm || executor.holdsProgram(program) ? undefined : programs.readIr(program),
    chunks: needsRestore ? readStateChunks(store, claim.head) : undefined,
    delivery: delivery ?? ({ kind, answer: waitHandler(kind).answer(store, claim) } as Delivery),
    isCancelling: isCancelling(cancelReason),
    failedChild: cancelReason === "child" ? findFailedChild(store, claim, ["fatal"]) : undefined,
  };
}
