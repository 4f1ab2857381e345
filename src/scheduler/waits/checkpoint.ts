import { sql } from "../../store/sql.ts";
import type { Parking, WaitHandler } from "./wait-handler.ts";

const show = sql<[key: number]>("UPDATE continuations SET shown = head WHERE key = ?");

export function runAtOnce(wait: { value: Uint8Array | null }): Parking {
  return { status: "runnable", wakeAt: null, pending: 0, value: wait.value };
}

export const checkpoint: WaitHandler<"checkpoint"> = {
  plan: runAtOnce,
  register(transaction, waiter, wait): void {
    if (wait.value !== null) transaction.use(show).get(waiter.key);
  },
  answer: () => null,
};
