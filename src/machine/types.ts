import type { Published } from "../dataspace/history.ts";
import type { Frame } from "../executor/frames.ts";
import type { Failure } from "../executor/packet.ts";
import type { QueryParameters, Row } from "../query/runner.ts";
import type { Clock } from "../scheduler/clock.ts";
import type { Limits } from "../scheduler/limits.ts";
import type { Progress } from "../scheduler/pump.ts";
import type { WaitingFor } from "../scheduler/waits/wait-handler.ts";
import type { Counter } from "../store/counters.ts";
import type { LogEntry } from "../store/logs.ts";
import type { Gauge } from "../store/metrics.ts";
import type { Duration } from "../values/duration.ts";
import type { Value } from "../values/value.ts";
import type { Application } from "./application-types.ts";
import type {
  BulkUpgradeOptions,
  ForkOptions,
  NewSource,
  Upgraded,
  UpgradeOptions,
  UpgradeReport,
} from "./mending-types.ts";
import type { Operations } from "./operations/types.ts";
import type { SpawnOptions } from "./options.ts";
import type { QueryOptions } from "./query.ts";
import type { Sharing } from "./sharing-types.ts";
import type { Mailbox, ScopeOptions, Space } from "./space-types.ts";
import type { Status } from "./status.ts";

export type * from "./application-types.ts";
export type * from "./mending-types.ts";
export type * from "./operations/types.ts";
export type * from "./options.ts";
export type * from "./sharing-types.ts";
export type * from "./space-types.ts";
export type {
  Clock,
  Duration,
  Failure,
  Frame,
  Limits,
  LogEntry,
  Progress,
  Published,
  QueryOptions,
  QueryParameters,
  Row,
  Status,
  WaitingFor,
};

export interface CompileOptions {
  name?: string;
  /** What errors and tracebacks call the source; `name` unless given. */
  chunkName?: string;
  /** Sources for `cursors.import`, by name. A function is asked for each name that the program imports. */
  modules?: Record<string, string | Uint8Array> | ((name: string) => string | Uint8Array | undefined);
}

export interface InstallOptions extends CompileOptions {
  /** Caps the capabilities that the program may ever use. */
  allow?: readonly string[];
}

export interface CheckedProgram {
  readonly name: string;
  /** Covers the source, its modules, the profile and the compiler's version. */
  readonly hash: string;
  readonly needs: readonly string[];
}

export interface Program extends CheckedProgram {
  /** Covers the hash, the names and `allow`. */
  readonly id: string;
}

export interface Summary {
  id: string;
  /** The program's name. */
  program: string;
  programHash: string;
  status: Status;
  /** How many steps have committed. */
  cursor: number;
  createdAt: number;
  updatedAt: number;
  /** The id of the continuation that started it, or null if the host did. */
  parent: string | null;
}

export interface ListFilter {
  status?: Status | readonly Status[];
  /** A program's name. */
  program?: string;
  /** 100 unless given. */
  limit?: number;
  /** The id that ended the page before. */
  after?: string;
  /** "oldest" first unless given. */
  order?: "oldest" | "newest";
}

export interface EffectSummary {
  id: string;
  name: string;
  capability: string;
  payload: Value;
  status: "pending" | "blocked" | "leased" | "succeeded" | "failed";
  attempts: number;
  maxAttempts: number;
  nextAttemptAt?: number;
  value?: Value;
  /** The receipt's error, or that of the latest attempt. */
  error?: { message: string; name: string; code?: Value; outcome?: "unknown" };
}

export interface Inspection extends Summary {
  args: Value | undefined;
  /** The latest value given to `cursors.checkpoint`. */
  state: Value | undefined;
  /** Where it waits, or where it failed. */
  chunk?: string;
  line?: number;
  sourceLine?: string;
  /** Innermost first. */
  stack: Frame[];
  /** The locals of every frame; an inner one hides an outer one of the same name. */
  locals: Record<string, Value>;
  waitingFor?: WaitingFor;
  /** The capabilities that it lacks. */
  blockedOn: string[];
  /** The effects of its latest step. `history` has the earlier ones. */
  effects: EffectSummary[];
  deadlineAt?: number;
  result?: Value;
  error?: Failure;
}

export interface HistoryEntry {
  cursor: number;
  /** Unique across bodies. */
  id: string;
  parents: string[];
  at: number;
  /** "start", the wait that ended the step (such as "sleep", "effect" or "take"), the final status, "upgrade" or "retry". */
  kind: string;
  /** The arguments, the checkpointed state, the time to wake, the result or the failure. */
  value: Value | undefined;
  stateBytes: number;
  /** The body that took the step and signed it, if that was another. */
  body?: string;
  effects: EffectSummary[];
  /** What the step asserted, put out and sent, then what its wait consumed. */
  tuples: Published[];
}

export type WatchEvent =
  | ({ type: "log" } & LogEntry)
  | {
      type: "status";
      status: Status;
      cursor: number;
      waitingFor?: WaitingFor;
      blockedOn: string[];
      /** The latest value given to `cursors.checkpoint`. */
      state?: Value;
    };

/** A value given to `cursors.checkpoint`. */
export interface StateEvent {
  type: "state";
  cursor: number;
  state: Value;
}

export interface WatchOptions {
  /** The sequence of the last log line that is not wanted. */
  after?: number;
  /** Leaves out the lines and states up to this cursor. */
  cursor?: number;
  signal?: AbortSignal;
  family?: boolean;
}

export interface Handle {
  readonly id: string;
  /** Rejects with a ContinuationError, whose code is PROGRAM_FAILED or CANCELLED. */
  result<Result = Value>(): Promise<Result>;
  inspect(): Promise<Inspection>;
  /** Oldest first. `limit` keeps the latest entries. */
  history(options?: { limit?: number }): Promise<HistoryEntry[]>;
  /** Oldest first: the first `limit` lines past `after`, or the `last` so many. */
  logs(options?: { after?: number; limit?: number; last?: number; family?: boolean }): Promise<LogEntry[]>;
  /**
   * Every log line past `after` and the present status, then both as they commit in any process.
   * A slow reader may skip a status but never a line. It ends after the final status, or on `signal`.
   * `family`, here and for `logs`, is for a continuation that the host spawned: it adds the lines of its descendants,
   * and to a status, the grants that they lack.
   */
  watch(options?: WatchOptions & { states?: false }): AsyncIterableIterator<WatchEvent>;
  /** With `states`, also every checkpointed state, none of which is skipped. */
  watch(options: WatchOptions & { states?: boolean }): AsyncIterableIterator<WatchEvent | StateEvent>;
  /** Until `resume`, it takes no step and starts no effect. False if it is paused already, being cancelled, or has ended. */
  pause(): Promise<boolean>;
  /** False unless it was paused. */
  resume(): Promise<boolean>;
  /** Resolves once the request is durable; false if the continuation had ended already. */
  cancel(options?: { force?: boolean }): Promise<boolean>;
  /** Moves it to edited source, as a new cursor. Rejects with UPGRADE_REFUSED, the place and the reason, if in any doubt. */
  upgrade(program: NewSource, options?: UpgradeOptions): Promise<Upgraded>;
  /** Takes a failed continuation up again from the step that failed. Rejects with RETRY_REFUSED if that is not safe. */
  retry(): Promise<void>;
  /** Starts a new continuation that stands where this one stood at a cursor. Rejects with FORK_REFUSED. */
  fork(options?: ForkOptions): Promise<Handle>;
}

export interface Metrics {
  /** Running totals over every process that has worked on this body. */
  counters: Record<Counter, number>;
  /** Means over those totals, and the present depth of the queues. */
  gauges: Record<Gauge, number>;
  statuses: Record<Status, number>;
}

export interface Machine extends Operations, Sharing, Application {
  readonly space: Space;
  mailbox(address: string, options?: ScopeOptions): Mailbox;
  /** Runs one SELECT, read-only and within the query limits. */
  query<Result = Row>(sql: string, parameters?: QueryParameters, options?: QueryOptions): Promise<Result[]>;
  /** Lets `query` read another SQLite file as `schema.table` while this machine is open. Programs never see it. */
  attachLocal(path: string, schema: string): Promise<void>;
  install(source: string | Uint8Array, options?: InstallOptions): Promise<Program>;
  spawn(program: Program | string, args?: unknown, options?: SpawnOptions): Promise<Handle>;
  /** Upgrades every continuation of a program that is waiting or has failed. Each moves, or is refused, by itself. */
  upgrade(program: NewSource, options?: BulkUpgradeOptions): Promise<UpgradeReport>;
  get(id: string): Promise<Handle | undefined>;
  list(filter?: ListFilter): Promise<Summary[]>;
  /** Stored in the database, so it outlasts this process. `until` is epoch milliseconds or a Date. */
  grant(capability: string, options?: { until?: number | Date }): Promise<void>;
  /** Ends every grant that `capability` covers, those of handlers included. */
  revoke(capability: string): Promise<void>;
  /** Those of `needs` that the body holds no grant for now. */
  missingGrants(needs: readonly string[]): Promise<string[]>;
  /** Claims, runs and commits one batch, and starts its effects. */
  tick(): Promise<Progress>;
  /** Works until the time is up, or until nothing more can happen before then. */
  runFor(duration: Duration): Promise<Progress>;
  metrics(): Promise<Metrics>;
  /** Gives effects and `take` callbacks in flight `grace` (1 s) to settle, signals the rest, and hands back what is unfinished. */
  close(options?: { grace?: Duration }): Promise<void>;
}
