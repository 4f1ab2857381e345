import { ContinuationError } from "../../machine/continuation-error.ts";
import { readEnding } from "../../machine/result.ts";
import type { Session } from "../../machine/session.ts";
import { readSummary } from "../../machine/summaries.ts";
import type { Handle, Status } from "../../machine/types.ts";
import { findContinuationKey } from "../../store/continuations.ts";
import type { Value } from "../../values/value.ts";

export interface Outcome {
  id: string;
  status: Status;
  result?: Value;
  error?: { code: string; message: string; failure: ContinuationError["failure"] };
}

/** How a continuation ended, or how it stands when the wait is over. `result()` alone could not be given up. */
export async function awaitOutcome(
  session: Session,
  handle: Handle,
  waitMs: number,
  signal: AbortSignal,
): Promise<[outcome: Outcome, hasEnded: boolean]> {
  const { id } = handle;
  const { store, clock } = session.body;
  const key = session.readOnce(() => findContinuationKey(store, id)) as number;
  const hasEnded = (): boolean => session.readOnce(() => readEnding(store, key)) !== undefined;
  if (waitMs > 0 && !signal.aborted) {
    const stops: (() => void)[] = [];
    await new Promise<unknown>((resolve, reject) => {
      const notify = (ending?: object): void => void ((ending || readEnding(store, key)) && resolve(undefined));
      stops.push(session.observers.addOfEnding(key, { notify, fail: reject }));
      stops.push(clock.setTimer(() => resolve(undefined), waitMs));
      signal.addEventListener("abort", resolve);
    }).finally(() => {
      for (const stop of stops) stop();
    });
  }
  if (!hasEnded()) return [{ id, status: session.readOnce(() => readSummary(store, key)).status }, false];
  try {
    return [{ id, status: "done", result: await handle.result() }, true];
  } catch (thrown) {
    if (!(thrown instanceof ContinuationError)) throw thrown;
    const { code, message, failure } = thrown;
    return [{ id, status: code === "CANCELLED" ? "cancelled" : "failed", error: { code, message, failure } }, true];
  }
}
