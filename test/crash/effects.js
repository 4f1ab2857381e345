import { appendFileSync } from "node:fs";

/** The outside world: what is written here stays, whatever happens to the process next. */
export function record(entry) {
  // A kill can tear a write, so each entry starts a line of its own.
  appendFileSync("ledger.jsonl", `\n${JSON.stringify(entry)}`);
}

export default {
  async double({ step, number }, { id, continuationId }) {
    record({ job: continuationId, step, effectId: id });
    await new Promise(setImmediate);
    return 2 * number;
  },
};
