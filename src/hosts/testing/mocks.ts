import { invalid, requireObject } from "../../machine/validate.ts";
import type { EffectContext, EffectHandler } from "../../outbox/handler.ts";
import type { Clock } from "../../scheduler/clock.ts";
import { type Duration, parseDuration } from "../../values/duration.ts";
import type { Value } from "../../values/value.ts";
import type { EffectCall, Mock, MockContext, MockHandler } from "./types.ts";

function answer(mock: Mock, payload: Value, context: MockContext): unknown {
  if (mock instanceof Error) throw mock;
  return typeof mock === "function" ? mock(payload, context) : mock;
}

/** Answers each call with the next of these, and all later ones with the last. */
export function inTurn(...mocks: [Mock, ...Mock[]]): MockHandler {
  if (mocks.length === 0) throw invalid("inTurn needs at least one answer");
  let turn = 0;
  return (payload, context) => answer(mocks[Math.min(turn++, mocks.length - 1)], payload, context);
}

/** A test's handlers, with what they were asked and which of them are waiting for the clock. */
export class Mocks {
  readonly calls: EffectCall[] = [];
  readonly handlers: Record<string, EffectHandler>;
  readonly #clock: Clock;
  readonly #sleeps = new Set<{ context: EffectContext; until: number }>();

  constructor(mocks: Record<string, Mock>, clock: Clock) {
    requireObject(mocks, "effects");
    this.#clock = clock;
    const handlerOf = (mock: Mock): EffectHandler => this.#handle.bind(this, mock);
    this.handlers = Object.fromEntries(Object.entries(mocks).map(([name, mock]) => [name, handlerOf(mock)]));
  }

  /** How many attempts are asleep. */
  get sleeperCount(): number {
    return new Set(Array.from(this.#sleeps, ({ context }) => context)).size;
  }

  get wakeAt(): number {
    return [...this.#sleeps].reduce((at, { until }) => Math.min(at, until), Number.POSITIVE_INFINITY);
  }

  async #handle(mock: Mock, payload: Value, context: EffectContext): Promise<unknown> {
    const { name, id, attempt, continuationId } = context;
    // The handler may change its payload.
    this.calls.push({ name, payload: structuredClone(payload), id, attempt, continuationId, at: this.#clock.now() });
    try {
      const sleep = (duration: Duration): Promise<void> => this.#sleep(context, duration);
      return await answer(mock, payload, Object.assign(context, { sleep }));
    } finally {
      // One that lost a race is no longer what its attempt waits for.
      for (const each of this.#sleeps) if (each.context === context) this.#sleeps.delete(each);
    }
  }

  async #sleep(context: EffectContext, duration: Duration): Promise<void> {
    const { signal } = context;
    const durationMs = parseDuration(duration, "the duration of sleep");
    signal.throwIfAborted();
    const sleep = { context, until: this.#clock.now() + durationMs };
    this.#sleeps.add(sleep);
    await new Promise<void>((resolve) => {
      const end = (): void => {
        this.#sleeps.delete(sleep);
        signal.removeEventListener("abort", end);
        cancel();
        resolve();
      };
      const cancel = this.#clock.setTimer(end, durationMs);
      signal.addEventListener("abort", end);
    });
    signal.throwIfAborted();
  }
}
