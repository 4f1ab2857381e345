// An effect that gave up was asked for by the old source. If the new source would ask for something else, asking for
// the same again mends nothing, so a retry must begin one step earlier.

import { Executor } from "../executor/executor.ts";
import type { Wait } from "../executor/packet.ts";
import { isFinished } from "../executor/progress.ts";
import type { Body } from "../scheduler/body.ts";
import type { ContinuationRow } from "../store/continuations.ts";
import { decodeValue, equalBytes } from "../values/encoding.ts";
import type { ValueMap } from "../values/value.ts";
import type { Context } from "./context.ts";
import { findLastStep, hasLastingOutput, type LastStep } from "./last-step.ts";
import { findPrevious, isFork, type PastCheckpoint } from "./past.ts";
import { type PastEffect, readPastEffects } from "./reentry.ts";

/** The write lock is held meanwhile. A step that needs longer is taken to ask for something else. */
const TRIAL = { burstMs: 250, patienceMs: 250 };

/** The wait before the step that asked for the effects, if taking that step again can repeat nothing. */
export function findEarlierWait(context: Context, row: ContinuationRow, last: LastStep): PastCheckpoint | undefined {
  const { store } = context.body;
  let { from } = last;
  for (;;) {
    const effects = readPastEffects(store, from.key);
    if (effects.length === 0 || !effects.every(didNotHappen) || hasLastingOutput(store, from)) return undefined;
    const before = findPrevious(store, from);
    if (before === undefined) return undefined;
    if (from.kind === "retry" && before.kind === "failed") {
      ({ from } = findLastStep(context, row, before.key));
      continue;
    }
    // A fork's first wait was copied, so no step of its own asked for it.
    const isCopied = from.kind === "retry" || (before.parent === null && isFork(store, row));
    const hasChildren = context.childrenOf(row).some(({ head }) => head >= from.key);
    return isCopied || hasChildren ? undefined : before;
  }
}

/** Runs the step on a copy, and commits nothing. */
export function wouldAskTheSame(
  { limits, clock }: Body,
  row: ContinuationRow,
  target: { ir: string; allow: readonly string[] | undefined },
  start: { state: Uint8Array; wait: Wait<"retry"> },
  asked: readonly PastEffect[],
): boolean {
  const progress = new Executor(limits, clock.now).run(
    {
      ...row,
      ...target,
      isForked: false,
      chunks: [start.state],
      delivery: { kind: "retry", answer: start.wait.repeat },
      isCancelling: false,
      failedChild: undefined,
    },
    TRIAL,
  );
  const wait = isFinished(progress) && progress.outcome.kind === "waiting" ? progress.outcome.wait : undefined;
  const effects = wait !== undefined && "effects" in wait ? wait.effects : [];
  return (
    effects.length === asked.length &&
    effects.every(({ name, payload }, index) => name === asked[index].name && equalBytes(payload, asked[index].payload))
  );
}

function didNotHappen({ isSuccess, receipt }: PastEffect): boolean {
  return isSuccess === 0 && (decodeValue(receipt as Uint8Array) as ValueMap).outcome !== "unknown";
}
