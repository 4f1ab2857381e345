import { readFrames } from "../executor/frames.ts";
import type { Body } from "../scheduler/body.ts";
import { readCheckpointValue, readStateChunks } from "../store/checkpoints.ts";
import { type ContinuationRow, readContinuation } from "../store/continuations.ts";
import { setField, type Value } from "../values/value.ts";
import { decodeIfAny, readEffects } from "./history.ts";
import { readEnding } from "./result.ts";
import { readSummary } from "./summaries.ts";
import type { Frame, Inspection } from "./types.ts";
import { describeWait } from "./waiting.ts";

export function inspect(body: Body, key: number): Inspection {
  const { store } = body;
  const row = readContinuation(store, key);
  const { result, error } = readEnding(store, key) ?? {};
  const stack = stackOf(body, row);
  const place = error?.line === undefined ? stack[0] : error;
  const locals: Record<string, Value> = {};
  for (const frame of stack.toReversed()) {
    for (const [name, value] of Object.entries(frame.locals)) setField(locals, name, value);
  }
  return {
    ...readSummary(store, key),
    args: decodeIfAny(readCheckpointValue(store, row.origin)),
    state: row.shown === null ? undefined : decodeIfAny(readCheckpointValue(store, row.shown)),
    chunk: place?.chunk,
    line: place?.line,
    sourceLine: place?.sourceLine,
    stack,
    locals,
    ...describeWait(body, row),
    effects: readEffects(store, row.head),
    deadlineAt: row.deadlineAt ?? undefined,
    result,
    error,
  };
}

/** One that failed shows the stack of its last wait, unless that state is what it failed on. */
function stackOf({ store, programs }: Body, row: ContinuationRow): Frame[] {
  if (row.status === "done" || row.status === "cancelled") return [];
  const chunks = readStateChunks(store, row.head);
  try {
    return chunks.length === 0 ? [] : readFrames(programs.readIr(row.program), chunks);
  } catch (thrown) {
    if (row.status === "failed") return [];
    throw thrown;
  }
}
