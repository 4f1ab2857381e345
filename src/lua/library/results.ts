import { libraryError } from "../runtime/errors.ts";
import { allocate, spend } from "../runtime/meter.ts";

/** The size of real Lua's stack. */
const MAX_RESULTS = 1_000_000;

/** Call before making a list of results whose length the program chooses. */
export function reserveResults(count: number, complaint: string): void {
  if (count >= MAX_RESULTS) throw libraryError(complaint);
  allocate(8 * count);
  spend(10 + 4 * count);
}
