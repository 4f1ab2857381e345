import type { Value } from "../values/value.ts";

/** What a handler is told about the attempt that it is making. */
export interface EffectContext {
  /** The same for every attempt of one effect and for no other effect: use it as an idempotency key. */
  readonly id: string;
  readonly name: string;
  readonly continuationId: string;
  /** Counts from 1. */
  readonly attempt: number;
  /** Aborted on a timeout, a cancel or the machine's closing. */
  readonly signal: AbortSignal;
  /** Whether the body holds this capability now, and the program's `allow` admits it. */
  isGranted(capability: string): boolean;
}

/**
 * Does an effect's work. What it returns becomes the receipt; what it throws is retried unless permanent.
 * It is declared as a method so that a handler may state the narrower payload that it expects.
 */
export type EffectHandler<Payload = Value> = { handle(payload: Payload, context: EffectContext): unknown }["handle"];

export interface EffectErrorOptions {
  code?: string | number;
  /** Reaches the program as the error's `data`. */
  data?: unknown;
  /** The next attempt waits at least this long. */
  retryAfterMs?: number;
  /** Says that the work may have happened although the attempt failed. */
  outcome?: "unknown";
  cause?: unknown;
}

/** A failed attempt, with advice for the outbox. The same fields are honoured on any other thrown error. */
export class EffectError extends Error {
  override name = "EffectError";
  readonly code: string | number | undefined;
  readonly data: unknown;
  readonly retryAfterMs: number | undefined;
  readonly outcome: "unknown" | undefined;

  constructor(message: string, options: EffectErrorOptions = {}) {
    super(message, options);
    this.code = options.code;
    this.data = options.data;
    this.retryAfterMs = options.retryAfterMs;
    this.outcome = options.outcome;
  }
}

/** Registered globally, because a handlers module may import another copy of this package than the one that runs it. */
export const PERMANENT: unique symbol = Symbol.for("cursor-machine.permanent");

/** The method of a context through which a transactional handler runs. It is registered for the same reason. */
export const TRANSACT: unique symbol = Symbol.for("cursor-machine.transact");

/** A failure that trying again cannot mend: the program gets it at once. */
export class PermanentError extends EffectError {
  override name = "PermanentError";
  readonly [PERMANENT] = true;
}
