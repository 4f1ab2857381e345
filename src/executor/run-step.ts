import {
  LuaError,
  type Outcome as LuaOutcome,
  type LuaState,
  type LuaTable,
  type LuaValue,
  toLua,
} from "../lua/index.ts";
import type { RunOptions } from "../lua/state/lua-state.ts";
import { byteStringToText } from "../lua/syntax/byte-text.ts";
import { decodeValue } from "../values/encoding.ts";
import { describeLuaFailure, endingOf } from "./failure.ts";
import { RESUMERS } from "./library.ts";
import type { Ending, Failure, Outcome, Wait, WaitKind } from "./packet.ts";
import { exportValue, type Resumer } from "./primitives/primitive.ts";
import type { StepHost } from "./step-host.ts";

/** Advances a state to its next wait, or to its end. */
export function runStep(state: LuaState, host: StepHost): Outcome {
  const { delivery, isCancelling } = host.packet;
  const resumer = RESUMERS[delivery.kind] as Resumer<WaitKind>;
  const { fuel, memoryBytes } = host.limits;
  const options: RunOptions = { fuel, memoryBytes, host, input: () => resumer.resume(delivery.answer) };

  // A cancel unwinds the program at a wait, but never at one that is part of a cleanup.
  const mustUnwind = (): boolean => isCancelling && !isInCleanup(state);
  let outcome: LuaOutcome | undefined;
  if (!mustUnwind() || resumer.survivesCancel?.(delivery.answer)) outcome = state.run(options);
  if (outcome === undefined || (outcome.kind === "waiting" && mustUnwind())) outcome = state.close(options);

  if (outcome.kind === "waiting") {
    return { kind: "waiting", wait: outcome.request as Wait, state: state.save(), isCleanup: isInCleanup(state) };
  }
  const last = outcome;
  const ending = state.within(options, () => endOf(last));
  // A cleanup that fails needs a person's attention, so it alone turns a cancel into a failure.
  if (!isCancelling || state.isClosing || ending.value === null) return ending;
  return endingOf("cancelled", { [ending.kind === "done" ? "result" : "error"]: decodeValue(ending.value) });
}

function isInCleanup(state: LuaState): boolean {
  return state.isClosing || state.isInCloseHandler;
}

function endOf(outcome: LuaOutcome): Ending {
  if (outcome.kind === "failed") return endingOf("failed", describeLuaFailure(outcome));
  if (outcome.kind !== "returned") return { kind: "cancelled", value: null };
  try {
    return { kind: "done", value: exportValue(resultOf(outcome.values), "result") };
  } catch (thrown) {
    if (!(thrown instanceof LuaError)) throw thrown;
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
