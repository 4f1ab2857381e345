import { readCheckpointValue } from "../../store/checkpoints.ts";
import { runAtOnce } from "./checkpoint.ts";
import { sleep } from "./sleep.ts";
import type { WaitHandler } from "./wait-handler.ts";

/** Cursor 0: a continuation waits for its first step, which is given the arguments. */
export const start: WaitHandler<"start"> = {
  plan: runAtOnce,
  answer: (reader, waiter) => ({ args: readCheckpointValue(reader, waiter.head) }),
  describe: sleep.describe,
};
