import type { Envelope } from "../executor/space-packet.ts";
import type { Duration } from "../values/duration.ts";
import type { Value } from "../values/value.ts";

export type { Envelope };

/** A list or a map of plain data. */
export type TupleInput = readonly unknown[] | object;
/** A tuple with `capture(name)` or `any` in some of its places, or one of those alone. */
export type PatternInput = readonly unknown[] | object;

export interface ScopeOptions {
  /** "local" unless given. */
  scope?: string;
}

export interface WaitOptions extends ScopeOptions {
  /** 0 looks once. A wait that times out gives `undefined`. */
  timeout?: Duration;
  /** Ends the wait, which rejects with the signal's reason and consumes nothing. */
  signal?: AbortSignal;
}

export interface PublishOptions extends ScopeOptions {
  attributes?: object;
  /** What matches show as the publisher: the body's id unless given. */
  publisher?: string;
}

export interface AssertOptions extends PublishOptions {
  /** As in Lua: how long it outlasts the body's last renewal. */
  lease?: Duration;
  /** When it ends, as epoch milliseconds or a Date. Outside a facet it then holds even if this process goes. */
  leaseUntil?: number | Date;
}

export interface SendOptions extends ScopeOptions {
  /** A second one with this id is dropped, even after the first has been consumed. */
  id?: string | number;
  ttl?: Duration;
}

export interface OutOptions extends PublishOptions, SendOptions {}

export interface Match<Captures = Record<string, Value>> {
  captures: Captures;
  tuple: Value;
  attributes: Record<string, Value>;
  publisher: string;
  grant: string;
  /** When it ends unless it is renewed; `undefined` for never. */
  leaseUntil: number | undefined;
}

export interface Observed<Captures = Record<string, Value>> {
  change: "added" | "removed";
  match: Match<Captures>;
  /** The same when a match is removed as when it was added. */
  id: number;
}

export interface Assertion {
  /** False if it had ended already. */
  retract(): Promise<boolean>;
  /** Atomic. Keeps the attributes unless given others. Rejects with ASSERTION_ENDED if it has ended. */
  replace(tuple: TupleInput, options?: ScopeOptions & { attributes?: object }): Promise<void>;
}

export interface FacetOptions {
  /** Whether its assertions come back after this process was taken for dead. True unless given. */
  republish?: boolean;
}

/** What can be done both in a facet and outside any. */
export interface SpaceCalls {
  assert(assertion: AssertOptions & { tuple: TupleInput }, options?: ScopeOptions): Promise<Assertion>;
  assert(tuple: readonly unknown[], options?: AssertOptions): Promise<Assertion>;
  retract(assertion: Assertion): Promise<boolean>;
  replace(
    assertion: Assertion,
    tuple: TupleInput,
    options?: ScopeOptions & { attributes?: object },
  ): Promise<Assertion>;
  /** False if its `id` had been used. */
  out(tuple: TupleInput, options?: OutOptions): Promise<boolean>;
  /** Every present match, oldest first. */
  query<Captures = Record<string, Value>>(
    pattern: PatternInput,
    options?: ScopeOptions & { limit?: number },
  ): Promise<Match<Captures>[]>;
  /** Waits for an assertion or a tuple, and leaves it there. */
  interest<Captures = Record<string, Value>>(
    pattern: PatternInput,
    options?: WaitOptions,
  ): Promise<Match<Captures> | undefined>;
  /** Waits for a tuple and removes it. */
  take<Captures = Record<string, Value>>(
    pattern: PatternInput,
    options?: WaitOptions,
  ): Promise<Match<Captures> | undefined>;
  /** Removes the tuple only if `work` succeeds, and gives its result. Otherwise the tuple goes back to its place. */
  take<Result, Captures = Record<string, Value>>(
    pattern: PatternInput,
    work: (match: Match<Captures>) => Result,
    options?: WaitOptions,
  ): Promise<Awaited<Result> | undefined>;
  /** Present matches, then every change from this call on. It ends on `signal`, or after `timeout` with no change. */
  observe<Captures = Record<string, Value>>(
    pattern: PatternInput,
    options?: WaitOptions,
  ): AsyncIterableIterator<Observed<Captures>>;
  /** The assertions and waits that `work` makes through its argument end when it does. */
  facet<Result>(work: (facet: Facet) => Result, options?: FacetOptions): Promise<Awaited<Result>>;
  /** A facet that lasts until it is closed, or this process goes. */
  facet(options?: FacetOptions): Facet;
}

export interface Facet extends SpaceCalls {
  close(): Promise<void>;
}

export interface Space extends SpaceCalls {
  /** Makes an indexed SQL relation with a row for each match and a column for each capture. */
  project(name: string, pattern: PatternInput, options?: ScopeOptions): Promise<void>;
  /** False if there was no such projection. */
  unproject(name: string): Promise<boolean>;
}

export interface Mail<Content = Value> {
  value: Content;
  envelope: Envelope;
}

export interface Mailbox {
  readonly address: string;
  /** False if its `id` had been used at this address. */
  send(value: unknown, options?: SendOptions): Promise<boolean>;
  receive<Content = Value>(options?: WaitOptions): Promise<Mail<Content> | undefined>;
  /** Consumes the mail only if `work` succeeds, and gives its result. */
  receive<Result, Content = Value>(
    work: (value: Content, envelope: Envelope) => Result,
    options?: WaitOptions,
  ): Promise<Awaited<Result> | undefined>;
  /** Sends a request and waits for its reply. A timeout withdraws a request that has not been received. */
  exchange<Content = Value>(value: unknown, options?: WaitOptions): Promise<Content | undefined>;
  /** Answers a request. It is dropped if the sender waits no more. */
  reply(envelope: Envelope, value: unknown): Promise<void>;
}
