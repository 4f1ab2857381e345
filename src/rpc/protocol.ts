// The messages that each end understands.
//
// Calls are numbered by the client, and name the server's objects by the number of the call that made them. Nothing is
// named by the server, so a client can take all that it has to another one.

import type { AttemptFailure } from "../outbox/failure.ts";
import type { Value } from "../values/value.ts";
import type { Packed } from "./pack.ts";

export interface ServerEnd {
  /** Opens the machine. Calls need not wait for the answer. */
  open(options: Packed): void;
  /**
   * Takes a `Request`. It begins once all the `earlier` calls have succeeded, and fails if one of them does. Each is
   * given by its number, or by its answer if the client has that already.
   * `repeat` marks a call that another server was sent, and has the position that it had reached.
   */
  call(number: number, request: Packed, earlier: (number | Packed)[], repeat: Packed | null): void;
  /** Aborts the signal that is the call's local at `index`. */
  abort(number: number, index: number): void;
  calledBack(number: number, turn: number, answer: Packed): void;
  /** The call will not be made again, and its object is no longer wanted. */
  release(number: number): void;
  /** Takes a list of `Outcome`s. */
  settle(ticket: number, outcomes: Packed): void;
}

export interface ClientEnd {
  /** Comes after the offers of all the attempts that the server has taken over. */
  opened(answer: Packed): void;
  answer(number: number, answer: Packed): void;
  /** Calls the function that is the call's local at `index`. `turn` counts the call's callbacks. */
  callBack(number: number, index: number, turn: number, given: Packed): void;
  /** Takes a list of `Offer`s. */
  perform(offers: Packed): void;
  signal(id: string, attempt: number, reason: Packed): void;
  /** The outcomes that came with this ticket need not be remembered. */
  stored(ticket: number): void;
}

/** A property, or a method with its arguments. */
export type Step = [name: string, given?: unknown[]];
export type Request = [target: unknown, ...steps: Step[]];
/** `position` is how far an iterator has come. */
export type Answer = { value: unknown; position?: unknown } | { thrown: unknown };

/** What stands in a message for something that stays where it is. A call's locals are what it keeps on the client. */
export type Reference =
  | ["machine"]
  | ["handle", id: string, key: number]
  | ["held", call: number]
  | ["earlier", index: number]
  | ["local", index: number]
  | ["callback", index: number]
  | ["signal", index: number, isAborted: boolean]
  /** A function that gives the modules known so far, and fails with MODULE_WANTED for any other. */
  | ["modules", known: Record<string, unknown>];

export const MODULE_WANTED = "MODULE_WANTED";

/** What `isGranted` needs: the body's grants and the program's `allow`. */
export type Authority = [grants: string[], allow: readonly string[] | undefined];
/** An attempt of an effect. It has no `authority` if that is the same as for the one before it in the list. */
export type Offer = [
  id: string,
  attempt: number,
  name: string,
  continuationId: string,
  payload: Value,
  authority?: Authority,
];
export type Outcome = [id: string, attempt: number, value: Value, failure?: AttemptFailure];

export function readAnswer(answer: Answer): unknown {
  if ("thrown" in answer) throw answer.thrown;
  return answer.value;
}

export function attemptKey(id: string, attempt: number): string {
  return `${id} ${attempt}`;
}
