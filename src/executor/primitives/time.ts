import { ArgumentError, fromLua, NO_VALUES, type Results } from "../../lua/index.ts";
import { checkDouble } from "../../lua/library/arguments.ts";
import { parseDuration } from "../../values/duration.ts";
import { catchably, type Primitives, step, waitFor } from "./primitive.ts";

/** The last moment that a Date can hold. */
const LAST_MOMENT_MS = 8.64e15;

export const time: Primitives<"sleep"> = {
  functions: {
    now: () => step().now(),
    sleep(duration): Results {
      const durationMs = catchably(() => parseDuration(fromLua(duration, "the duration"), "the duration of a sleep"));
      return waitFor({ kind: "sleep", until: step().now() + durationMs });
    },
    sleep_until(moment): Results {
      const until = Math.ceil(checkDouble(moment, 1));
      if (!(until <= LAST_MOMENT_MS)) throw new ArgumentError(1, "not a time in epoch milliseconds");
      return waitFor({ kind: "sleep", until: Math.max(0, until) });
    },
  },
  resumers: { sleep: { resume: () => NO_VALUES } },
};
