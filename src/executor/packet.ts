// What crosses between the scheduler and an executor. All of it is plain data, so it can cross threads as it is.
// Values travel encoded, as they are stored: a warm step and a restored one are then given exactly the same input.

import type { Value } from "../values/value.ts";
import type { ChildIntent, ChildWaits, Ending, FailedChild } from "./child-packet.ts";
import type { SpaceIntent, SpaceWaits } from "./space-packet.ts";

export type { Ending };

export interface EffectRequest {
  name: string;
  capability: string;
  payload: Uint8Array;
  maxAttempts: number;
  backoffMs: number;
  timeoutMs: number;
}

export interface Receipt {
  isSuccess: boolean;
  /** The handler's value, or the error. */
  value: Uint8Array;
}

/** The answer to an earlier wait, for a step that is taken again. */
export interface Repeat {
  kind: Exclude<WaitKind, "retry" | "ending">;
  answer: unknown;
  /** What the step printed before, and need not print twice. */
  printed: string[];
  /** Set if it only marks a retry, and the wait itself is registered afresh at the next cursor. */
  isMarker?: true;
}

/** The intents that end a step, by kind: what each asks for, and what it is answered with. */
export interface Waits extends ChildWaits, SpaceWaits {
  start: { request: { value: Uint8Array | null }; answer: { args: Uint8Array | null; parcel?: Uint8Array | null } };
  checkpoint: { request: { value: Uint8Array | null }; answer: null };
  sleep: { request: { until: number }; answer: null };
  effect: { request: { effects: EffectRequest[] }; answer: Receipt[] };
  effects: { request: { effects: EffectRequest[] }; answer: Receipt[] };
  /** Only the host makes this wait. */
  retry: { request: { repeat: Repeat; effects: EffectRequest[] }; answer: Repeat };
}

export type WaitKind = keyof Waits;
export type Wait<Kind extends WaitKind = WaitKind> = { [Each in Kind]: { kind: Each } & Waits[Each]["request"] }[Kind];
export type Delivery<Kind extends WaitKind = WaitKind> = {
  [Each in Kind]: { kind: Each; answer: Waits[Each]["answer"] };
}[Kind];

/** The intents that commit with a step and do not end it. */
export type Intent = { kind: "log"; message: string } | ChildIntent | SpaceIntent;

export interface TaskPacket {
  /** The continuation's key. */
  readonly key: number;
  readonly id: string;
  /** The id of the continuation that the host spawned, and from which this one descends: perhaps its own. */
  readonly family: string;
  /** Whether it began as a function of another continuation. */
  readonly isForked: boolean;
  readonly cursor: number;
  readonly epoch: number;
  readonly seed: number;
  readonly program: number;
  readonly allow: readonly string[] | undefined;
  /** Left out if the executor holds the program, or the state. */
  readonly ir: string | undefined;
  /** A base and its deltas. Left out if the executor holds the state. */
  readonly chunks: Uint8Array[] | undefined;
  readonly delivery: Delivery;
  readonly isCancelling: boolean;
  /** A failure that must be raised in its facet. */
  readonly failedChild: FailedChild | undefined;
}

export interface Failure {
  /** LUA_ERROR, OUT_OF_FUEL, OUT_OF_MEMORY, or the code of a fault outside the program, such as DAMAGED_STATE. */
  code: string;
  message: string;
  /** What was raised, if it was not text. */
  value?: Value;
  traceback?: string;
  chunk?: string;
  line?: number;
  sourceLine?: string;
}

export type Outcome =
  | { kind: "waiting"; wait: Wait; state: { bytes: Uint8Array; isBase: boolean } | undefined; isCleanup: boolean }
  | Ending;

export interface StepResult {
  readonly intents: readonly Intent[];
  readonly outcome: Outcome;
  /** False if the program was interrupted before it was told the answer to its wait. */
  readonly wasDelivered: boolean;
}
