import { encodeWithin } from "../executor/encode-within.ts";
import type { Position } from "../store/continuations.ts";
import { decodeValue, encodeValue } from "../values/encoding.ts";
import { CursorsError } from "../values/errors.ts";
import { canonical } from "../values/value.ts";
import { type AttemptFailure, describeThrown, invalidResult, unknownOutcome } from "./failure.ts";
import { type EffectContext, type EffectHandler, TRANSACT } from "./handler.ts";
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
  /** Runs the work of a transactional handler, and stores its receipt in the same commit unless the lease has gone. */
  transact(attempt: Attempt, work: never): Promise<void>;
  /** Told how many handlers are running, when that changes. */
  onCount(count: number): void;
  /** Called once for each attempt, and never from inside `start`. There is no settlement if all is stored already. */
  onSettled(settlement: Settlement | undefined): void;
}

/** Most handlers never look at their signal, which is costly to make. An own property survives `{ ...context }`. */
const LAZY_SIGNAL: PropertyDescriptor = {
  enumerable: true,
  get(this: Context): AbortSignal {
    return Context.controllerOf(this).signal;
  },
};

class Context implements EffectContext {
  readonly id: string;
  readonly name: string;
  readonly continuationId: string;
  readonly attempt: number;
  readonly isGranted: (capability: string) => boolean;
  declare readonly signal: AbortSignal;
  readonly #attempt: Attempt;
  readonly #options: AttemptsOptions;
  #isStored = false;
  #controller: AbortController | undefined;

  constructor(attempt: Attempt, options: AttemptsOptions) {
    const { effect, attempts } = attempt;
    this.#attempt = attempt;
    this.#options = options;
    this.id = effect.id;
    this.name = effect.name;
    this.continuationId = effect.continuationId;
    this.attempt = attempts;
    this.isGranted = (capability) => options.isGranted(effect, capability);
    Object.defineProperty(this, "signal", LAZY_SIGNAL);
  }

  async [TRANSACT](work: never): Promise<void> {
    await this.#options.transact(this.#attempt, work);
    this.#isStored = true;
  }

  static isStored(context: Context): boolean {
    return context.#isStored;
  }

  static controllerOf(context: Context): AbortController {
    context.#controller ??= new AbortController();
    return context.#controller;
  }

  static effectOf(context: EffectContext): ClaimedEffect {
    return (context as Context).#attempt.effect;
  }
}

/** The effect behind a context that a handler was given. */
export const effectOf = Context.effectOf;

interface Flight {
  readonly attempt: Attempt;
  readonly context: Context;
  readonly timeoutAt: number;
  /** Why it was signalled. */
  reason: CursorsError | undefined;
  /** Where it stands in the list of flights, until it settles. */
  index: number;
}

/** The handlers that are running in this process. They share one timer, which the scheduler keeps. */
export class Attempts {
  /** No attempt times out before this. */
  timeoutAt = Number.POSITIVE_INFINITY;
  readonly #options: AttemptsOptions;
  /** Not a Map: each table that a busy one outgrows points to the next, so the collector promotes all they held. */
  #flights: Flight[] = [];

  constructor(options: AttemptsOptions) {
    this.#options = options;
  }

  get size(): number {
    return this.#flights.length;
  }

  start(attempt: Attempt): void {
    const { effect } = attempt;
    const context = new Context(attempt, this.#options);
    const timeoutAt = this.#options.now() + effect.timeoutMs;
    const flight: Flight = { attempt, context, timeoutAt, reason: undefined, index: this.#flights.length };
    this.#options.onCount(this.#flights.push(flight));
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

  /** Asks the handlers of these effects, or of all, to stop. They still settle as they see fit. */
  signal(code: string, message: string, keys?: ReadonlySet<number>): void {
    for (const flight of this.#flights) if (keys?.has(flight.attempt.key) ?? true) signal(flight, code, message);
  }

  /** Whatever the handlers do from now on is ignored. */
  abandonAll(): void {
    this.#flights = [];
    this.#options.onCount(0);
    this.timeoutAt = Number.POSITIVE_INFINITY;
  }

  timeOut(now: number): void {
    if (now < this.timeoutAt) return;
    this.timeoutAt = Number.POSITIVE_INFINITY;
    for (const flight of [...this.#flights]) {
      if (now < flight.timeoutAt) {
        this.timeoutAt = Math.min(this.timeoutAt, flight.timeoutAt);
        continue;
      }
      const message = `timed out after ${flight.attempt.effect.timeoutMs} ms`;
      signal(flight, "TIMEOUT", message);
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
    const flights = this.#flights;
    if (flights[flight.index] !== flight) return;
    const last = flights[flights.length - 1];
    last.index = flight.index;
    flights[flight.index] = last;
    flights.pop();
    this.#options.onCount(flights.length);
    if (flights.length === 0) this.timeoutAt = Number.POSITIVE_INFINITY;
    this.#options.onSettled(Context.isStored(flight.context) ? undefined : settlement);
  }
}

function signal(flight: Flight, code: string, message: string): void {
  if (flight.reason !== undefined) return;
  flight.reason = new CursorsError(code, message);
  Context.controllerOf(flight.context).abort(flight.reason);
}
