import { encodeWithin } from "../executor/encode-within.ts";
import type { Position } from "../store/continuations.ts";
import { decodeValue, encodeValue } from "../values/encoding.ts";
import { CursorsError } from "../values/errors.ts";
import { canonical } from "../values/value.ts";
import { type AttemptFailure, describeThrown, invalidResult, unknownOutcome } from "./failure.ts";
import type { EffectContext, EffectHandler } from "./handler.ts";
import type { EffectLease } from "./receipts.ts";
import type { ClaimedEffect } from "./statements.ts";

/** An effect under this worker's lease. */
export interface Attempt extends EffectLease {
  readonly effect: ClaimedEffect;
  /** Where its continuation stands, if this worker parked it there to wait for this effect alone. */
  readonly waiter: Position | undefined;
}

export type Settlement = { attempt: Attempt; value: Uint8Array } | { attempt: Attempt; failure: AttemptFailure };

export interface AttemptsOptions {
  handlers: ReadonlyMap<string, EffectHandler>;
  valueBytes: number;
  now(): number;
  isGranted(effect: ClaimedEffect, capability: string): boolean;
  /** Called once for each attempt, and never from inside `start`. */
  onSettled(settlement: Settlement): void;
}

/** Most handlers never look at their signal, and making one costs about as much as the rest of a step. */
class Context implements EffectContext {
  readonly id: string;
  readonly name: string;
  readonly continuationId: string;
  readonly attempt: number;
  readonly isGranted: (capability: string) => boolean;
  #controller: AbortController | undefined;

  constructor({ effect, attempts }: Attempt, options: AttemptsOptions) {
    this.id = effect.id;
    this.name = effect.name;
    this.continuationId = effect.continuationId;
    this.attempt = attempts;
    this.isGranted = (capability) => options.isGranted(effect, capability);
  }

  get signal(): AbortSignal {
    return Context.controllerOf(this).signal;
  }

  static controllerOf(context: Context): AbortController {
    context.#controller ??= new AbortController();
    return context.#controller;
  }
}

interface Flight {
  readonly attempt: Attempt;
  readonly context: Context;
  readonly timeoutAt: number;
  /** Why it was signalled. */
  reason: CursorsError | undefined;
}

/** The handlers that are running in this process. They share one timer, which the scheduler keeps. */
export class Attempts {
  /** No attempt times out before this. */
  timeoutAt = Number.POSITIVE_INFINITY;
  readonly #options: AttemptsOptions;
  readonly #flights = new Map<number, Flight>();

  constructor(options: AttemptsOptions) {
    this.#options = options;
  }

  get size(): number {
    return this.#flights.size;
  }

  start(attempt: Attempt): void {
    const { effect } = attempt;
    const context = new Context(attempt, this.#options);
    const flight: Flight = { attempt, context, timeoutAt: this.#options.now() + effect.timeoutMs, reason: undefined };
    this.#flights.set(effect.key, flight);
    this.timeoutAt = Math.min(this.timeoutAt, flight.timeoutAt);
    let answer: Promise<unknown>;
    try {
      const handler = this.#options.handlers.get(effect.name) as EffectHandler;
      answer = Promise.resolve(handler(decodeValue(effect.payload), context));
    } catch (thrown) {
      answer = Promise.reject(thrown);
    }
    answer.then(
      (value) => this.#succeed(flight, value),
      (thrown) => this.#fail(flight, thrown),
    );
  }

  /** Asks a handler to stop. It still settles as it sees fit. */
  signal(key: number, code: string, message: string): void {
    const flight = this.#flights.get(key);
    if (flight === undefined || flight.reason !== undefined) return;
    flight.reason = new CursorsError(code, message);
    Context.controllerOf(flight.context).abort(flight.reason);
  }

  signalAll(code: string, message: string): void {
    for (const key of this.#flights.keys()) this.signal(key, code, message);
  }

  /** Whatever the handlers do from now on is ignored. */
  abandonAll(): void {
    this.#flights.clear();
    this.timeoutAt = Number.POSITIVE_INFINITY;
  }

  timeOut(now: number): void {
    if (now < this.timeoutAt) return;
    this.timeoutAt = Number.POSITIVE_INFINITY;
    for (const flight of this.#flights.values()) {
      if (now < flight.timeoutAt) {
        this.timeoutAt = Math.min(this.timeoutAt, flight.timeoutAt);
        continue;
      }
      const message = `timed out after ${flight.attempt.effect.timeoutMs} ms`;
      this.signal(flight.attempt.key, "TIMEOUT", message);
      this.#settle(flight, { attempt: flight.attempt, failure: unknownOutcome("TimeoutError", "TIMEOUT", message) });
    }
  }

  #succeed(flight: Flight, answer: unknown): void {
    const { attempt } = flight;
    let value: Uint8Array;
    try {
      value = encodeWithin(canonical(answer, "result"), this.#options.valueBytes, "the result");
    } catch (thrown) {
      this.#settle(flight, { attempt, failure: invalidResult(thrown) });
      return;
    }
    this.#settle(flight, { attempt, value });
  }

  #fail(flight: Flight, thrown: unknown): void {
    const failure = describeThrown(thrown);
    if (encodeValue(failure.error).length > this.#options.valueBytes) delete failure.error.data;
    if (flight.reason !== undefined && !failure.isPermanent) {
      failure.error.outcome = "unknown";
      failure.retryAtOnce = true;
    }
    this.#settle(flight, { attempt: flight.attempt, failure });
  }

  #settle(flight: Flight, settlement: Settlement): void {
    if (this.#flights.get(flight.attempt.key) !== flight) return;
    this.#flights.delete(flight.attempt.key);
    if (this.#flights.size === 0) this.timeoutAt = Number.POSITIVE_INFINITY;
    this.#options.onSettled(settlement);
  }
}
