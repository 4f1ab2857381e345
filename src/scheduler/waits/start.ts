import { readCheckpointValue } from "../../store/checkpoints.ts";
import { readChildArguments } from "../../store/children.ts";
import { runAtOnce } from "./checkpoint.ts";
import { sleep } from "./sleep.ts";
import type { WaitHandler, WaitingFor } from "./wait-handler.ts";

/** Cursor 0: a continuation waits for its first step, which is given the arguments. */
export const start: WaitHandler<"start"> = {
  plan: runAtOnce,
  answer: (reader, waiter) => ({
    args: readCheckpointValue(reader, waiter.head),
    parcel: waiter.family === waiter.id ? null : readChildArguments(reader, waiter.key),
  }),
  describe: (reader, waiter) =>
    waiter.wakeAt === null ? { kind: "turn" } : (sleep.describe?.(reader, waiter) as WaitingFor),
};
