import type { EffectHandler } from "../outbox/handler.ts";
import type { Clock } from "../scheduler/clock.ts";
import type { Limits } from "../scheduler/limits.ts";
import type { Duration } from "../values/duration.ts";
import type { SendOptions } from "./space-types.ts";

export interface MachineOptions {
  /** A SQLite file, made with its folder if missing, or ":memory:". */
  path: string;
  /** Handlers by effect name. Each is also a grant of its name while this machine is open. */
  effects?: Record<string, EffectHandler>;
  /** Capabilities granted while this machine is open. */
  grants?: readonly string[];
  /**
   * "run" (the default) works in the background, and "manual" only inside `tick` and `runFor`.
   * "inspect" never runs a step or an effect, and refuses a missing file with DATABASE_NOT_FOUND.
   */
  mode?: "run" | "manual" | "inspect";
  /** Runs only the continuation with this id, which need not exist yet, and those that descend from it. */
  only?: string;
  /**
   * Where steps run. 1 is the calling thread, and a greater number that many threads of their own. "auto" (the
   * default) uses the calling thread, and starts others for programs whose steps are long enough to gain by it.
   */
  workers?: number | "auto";
  /** The most steps claimed and committed together. */
  batchSize?: number;
  /** "full" (the default) syncs each commit. "relaxed" survives a killed process but not a power cut. */
  durability?: "full" | "relaxed";
  limits?: Partial<Limits>;
  /** How long finished work and old history are kept. For ever unless given. */
  retention?: Duration;
  /** The source of time: a whole clock, or only its `now`. */
  clock?: Clock | Pick<Clock, "now"> | Clock["now"];
}

export interface SpawnOptions {
  id?: string;
  delay?: Duration;
  /** When to cancel it: a duration from now, or a moment as a Date or in epoch milliseconds. */
  deadline?: Duration | Date;
  /** Cancels it when this machine closes, or its process or tab goes. */
  ephemeral?: boolean;
  /** The queue that decides when it starts. One that has not been set up has no limits. */
  queue?: string;
  /** Groups a queue's entries. Keys take turns, and each may have a limit. */
  key?: string | number;
  /** The higher starts first: a whole number from -1000 to 1000, and 0 unless given. */
  priority?: number;
  /** Sent in the same commit. If `id` is running already, whatever its arguments, only this happens. */
  mail?: { address: string; value?: unknown } & SendOptions;
}
