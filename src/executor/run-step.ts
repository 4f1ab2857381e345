import {
  LuaError,
  type Outcome as LuaOutcome,
  type LuaState,
  type LuaTable,
  type LuaValue,
  packValues,
  toLua,
} from "../lua/index.ts";
import type { RunOptions } from "../lua/state/lua-state.ts";
import { byteStringToText } from "../lua/syntax/byte-text.ts";
import { asCancelled, describeLuaFailure, endingOf } from "./failure.ts";
import { RESUMERS } from "./library.ts";
import type { Ending, Failure, Outcome, StepResult, Wait, WaitKind } from "./packet.ts";
import { errorOfChild } from "./primitives/children.ts";
import { isFacetOpen, isFrameOfFacet } from "./primitives/facets.ts";
import { exportValue, type Resumer } from "./primitives/primitive.ts";
import { OVERRAN, type Pace, type StepProgress } from "./progress.ts";
import type { StepHost } from "./step-host.ts";

const SHOWING_FUEL_PER_BYTE = 10_000;

/** Advances a state to its next wait, or to its end. */
export function runStep(state: LuaState, host: StepHost, { burstMs, patienceMs, crowding }: Pace): StepProgress {
  const { delivery, isCancelling, failedChild } = host.packet;
  const resumer = RESUMERS[delivery.kind as keyof typeof RESUMERS] as Resumer<WaitKind>;
  const { fuel, memoryBytes } = host.limits;
  const input = (): LuaValue[] => resumer.resume(delivery.answer);
  const options: RunOptions = { fuel, memoryBytes, burstMs, patienceMs, crowding, host, input };

  const hasFailedFacet = (): boolean =>
    failedChild !== undefined && state.within(options, () => isFacetOpen(failedChild.facet));
  // A cancel or a child's failure unwinds the program at a wait, but never at one that is part of a cleanup.
  const mustUnwind = (): boolean => (isCancelling || hasFailedFacet()) && !isInCleanup(state);
  const wasDelivered = !mustUnwind() || resumer.survivesCancel?.(delivery.answer) === true;

  function whenStopped(outcome: LuaOutcome, next: (stopped: LuaOutcome) => StepProgress): StepProgress {
    if (outcome.kind === "overran") return OVERRAN;
    if (outcome.kind !== "paused") return next(outcome);
    return { proceed: () => whenStopped(state.proceed(options, outcome.balance), next) };
  }
  const finish = (last: LuaOutcome): StepResult => resultOfStep(last, state, host, options, wasDelivered);
  const interrupt = (): StepProgress => whenStopped(unwind(state, host, options), finish);
  if (!wasDelivered) return interrupt();
  return whenStopped(state.run(options), (first) =>
    first.kind === "waiting" && mustUnwind() ? interrupt() : finish(first),
  );
}

function resultOfStep(
  last: LuaOutcome,
  state: LuaState,
  host: StepHost,
  options: RunOptions,
  wasDelivered: boolean,
): StepResult {
  const {
    intents,
    packet: { isCancelling, isForked },
  } = host;
  let outcome: Outcome;
  if (last.kind === "waiting") {
    outcome = { kind: "waiting", wait: last.request as Wait, state: state.save(), isCleanup: isInCleanup(state) };
  } else {
    outcome = endOf(last, state, options, isForked);
    // A cleanup that fails needs a person's attention, so it alone turns a cancel into a failure.
    if (isCancelling && !state.isClosing && outcome.kind !== "cancelled") outcome = asCancelled(outcome);
  }
  // The children of a step that failed would be cancelled before they ran, and a runaway may have asked for many.
  return {
    intents: outcome.kind === "failed" ? intents.filter(({ kind }) => kind !== "fork") : intents,
    outcome,
    wasDelivered,
  };
}

function unwind(state: LuaState, host: StepHost, options: RunOptions): LuaOutcome {
  const { failedChild } = host.packet;
  if (failedChild === undefined) return state.close(options);
  const { facet, child } = failedChild;
  host.intents.push({ kind: "joined", id: child.id });
  return state.raiseAt(
    (frame) => isFrameOfFacet(frame, facet),
    () => {
      throw errorOfChild(child);
    },
    options,
  );
}

function isInCleanup(state: LuaState): boolean {
  return state.isClosing || state.isInCloseHandler;
}

/** A forked child may give any Lua value to its parent. The host is shown it only if it is plain data. */
function endOf(outcome: LuaOutcome, state: LuaState, options: RunOptions, isForked: boolean): Ending {
  if (outcome.kind !== "returned" && outcome.kind !== "failed") return { kind: "cancelled", value: null };
  const isDone = outcome.kind === "returned";
  let parcel: Uint8Array | undefined;
  try {
    if (isForked && (isDone || outcome.limit === undefined)) {
      parcel = state.within(options, () => packValues(isDone ? outcome.values : [outcome.error]));
    }
    // Shared tables are packed once but shown as often as they occur, which must not hold up the parent.
    const showing = parcel === undefined ? options : { ...options, fuel: SHOWING_FUEL_PER_BYTE * parcel.length };
    if (!isDone) {
      const failure = state.within(showing, () => describeLuaFailure(outcome));
      return { ...endingOf("failed", failure), parcel };
    }
    const value = state.within(showing, () => exportValue(resultOf(outcome.values), "result"));
    return { kind: "done", value, parcel };
  } catch (thrown) {
    if (!(thrown instanceof LuaError)) throw thrown;
    if (parcel !== undefined) return { kind: "done", value: null, parcel };
    const failure: Failure = { code: "INVALID_RESULT", message: byteStringToText(String(thrown.value)) };
    return endingOf("failed", failure);
  }
}

/** Several values become a list, so that none is lost. */
function resultOf(values: LuaValue[]): LuaValue {
  if (values.length <= 1) return values[0];
  const list = toLua(values.map(() => null)) as LuaTable;
  for (const [index, value] of values.entries()) if (value !== undefined) list.set(index + 1, value);
  return list;
}
