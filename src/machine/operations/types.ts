import type { MISSES, OVERLAPS } from "../../scheduler/schedules.ts";
import type { Duration } from "../../values/duration.ts";
import type { Value } from "../../values/value.ts";
import type { Program } from "../types.ts";

/** At most `limit` in any span of `per`. */
export interface RateLimit {
  limit: number;
  per: Duration;
}

export interface QueueOptions {
  /** How many may have started and not ended. */
  concurrency?: number;
  /** The same, for those of any one key. */
  keyConcurrency?: number;
  /** How often one may start. */
  rate?: RateLimit;
}

export interface QueueSummary {
  name: string;
  running: number;
  /** Those that are delayed are not counted until they are due. */
  waiting: number;
  concurrency: number | undefined;
  keyConcurrency: number | undefined;
  rate: { limit: number; per: number } | undefined;
}

export interface ScheduleOptions {
  /** Five fields, or six with seconds first. */
  cron: string;
  /** An IANA name; "UTC" unless given. */
  timezone?: string;
  /** Each run is of the program last installed under this name. */
  program: Program | string;
  args?: unknown;
  /** What a time does if the run before has not ended. "skip" unless given, or "queue" where `missed` is "all". */
  overlap?: (typeof OVERLAPS)[number];
  /** What becomes of the times at which no machine was running. "once" unless given. */
  missed?: (typeof MISSES)[number];
}

export interface ScheduleSummary extends Required<Pick<ScheduleOptions, "cron" | "timezone" | "overlap" | "missed">> {
  name: string;
  program: string;
  args: Value | undefined;
  nextAt: number | undefined;
  /** The id of its latest run. */
  lastId: string | undefined;
  /** Why its latest time started nothing, if that was a fault. */
  problem: string | undefined;
}

/** How many rows of each kind were deleted, and how much smaller the database is. */
export interface Pruned {
  continuations: number;
  cursors: number;
  logs: number;
  tuples: number;
  bytes: number;
}

export interface SearchHit {
  /** The continuation. */
  id: string;
  cursor: number;
  at: number;
  /** "error" is what a continuation failed with. */
  source: "print" | "effect" | "error";
  message: string;
}

export interface Operations {
  /** Sets a queue's limits, in place of those that it had. They are stored, and hold for every process. */
  queue(name: string, options: QueueOptions): Promise<void>;
  queues(): Promise<QueueSummary[]>;
  /** Limits how often an effect is attempted, by all processes together; `null` lifts the limit. */
  throttle(effect: string, rate: RateLimit | null): Promise<void>;
  /** Makes a schedule or changes it. It is stored. */
  schedule(name: string, options: ScheduleOptions): Promise<ScheduleSummary>;
  /** False if there was none. Runs that have begun go on. */
  unschedule(name: string): Promise<boolean>;
  schedules(): Promise<ScheduleSummary[]>;
  /** Deletes the finished work and the history that are older than this, in small commits, and shrinks the file. */
  prune(options: { olderThan: Duration }): Promise<Pruned>;
  /** The log lines and errors that have all the words, newest first. */
  search(text: string, options?: { limit?: number }): Promise<SearchHit[]>;
}
