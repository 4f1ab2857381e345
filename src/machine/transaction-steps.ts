// A transaction as data, which can cross a port.

import { CursorsError } from "../values/errors.ts";
import type { Calls, Job } from "./transaction-calls.ts";
import type { Program } from "./types.ts";
import { invalid, readCount, requireKnown, requireObject } from "./validate.ts";

type Fields = Record<string, unknown>;

const READERS: Record<keyof Calls, (calls: Calls, step: Fields) => Job> = {
  run(calls, step) {
    requireKnown(step, ["run", "params", "changes"], "a run step");
    const run = calls.run(step.run, step.params);
    if (step.changes === undefined) return run;
    const expected = readCount(step.changes, "changes", 0);
    return (application) => {
      const result = run(application);
      if (result.changes === expected) return result;
      throw new CursorsError("UNEXPECTED_CHANGES", `${step.run} changed ${result.changes} rows, not ${expected}`);
    };
  },
  get(calls, step) {
    requireKnown(step, ["get", "params"], "a get step");
    return calls.get(step.get, step.params);
  },
  all(calls, step) {
    requireKnown(step, ["all", "params"], "an all step");
    return calls.all(step.all, step.params);
  },
  exec(calls, step) {
    requireKnown(step, ["exec"], "an exec step");
    return calls.exec(step.exec);
  },
  spawn: (calls, { spawn, args, ...options }) => calls.spawn(spawn as Program, args, options),
  out: (calls, { out, ...options }) => calls.out(out as object, options),
  send: (calls, { send, value, ...options }) => calls.send(send as string, value, options),
};

const NAMES = Object.keys(READERS) as (keyof Calls)[];

export function readStep(calls: Calls, step: Fields, index: number): { name: keyof Calls; job: Job } {
  requireObject(step, `steps[${index}]`);
  const name = NAMES.find((each) => Object.hasOwn(step, each));
  if (name === undefined) throw invalid(`steps[${index}] must have one of the fields ${NAMES.join(", ")}`);
  return { name, job: READERS[name](calls, step) };
}
