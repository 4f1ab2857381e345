import { encodeValue } from "../../values/encoding.ts";
import type { Parking, WaitHandler } from "./wait-handler.ts";

export const sleep: WaitHandler<"sleep"> = {
  plan({ until }, now): Parking {
    const value = encodeValue(until);
    return until > now
      ? { status: "sleeping", wakeAt: until, pending: 0, value }
      : { status: "runnable", wakeAt: null, pending: 0, value };
  },
  answer: () => null,
  describe: (_reader, waiter) => ({ kind: "sleep", until: waiter.wakeAt as number }),
};
