// Decides whether a step runs on the calling thread or in the pool. Crossing to a thread costs more than most steps do,
// so by default only those that have been measured to gain by it go, and those that cannot pause.

import type { Executor } from "../executor/executor.ts";
import { CursorsError, messageOf } from "../values/errors.ts";
import type { Body } from "./body.ts";
import type { Task } from "./claims.ts";
import type { Pool } from "./pool.ts";
import type { StepCosts } from "./step-costs.ts";

/** The calling thread commits every step, and could not keep more threads busy at the break-even. */
const MAX_AUTOMATIC_WIDTH = 8;
/** Moving a step that has begun throws its work away. */
const YOUNG_MS = 100;

export type Workers = number | "auto";

export interface Begun {
  readonly task: Task;
  readonly spentMs: number;
}

export interface PlacementOptions {
  readonly workers: Workers;
  /** Whether a long step may be spread over several turns. */
  readonly mayPause: boolean;
  readonly hasSystemClock: boolean;
  /** There is work for a turn. */
  onWork(): void;
}

export class Placement {
  readonly pool: Pool | undefined;
  /** Whether every step goes to the pool. */
  readonly #isForced: boolean;
  /** Whether steps go to it for speed. */
  readonly #mayShare: boolean;
  readonly #executor: Executor;
  readonly #costs: StepCosts;

  constructor(body: Body, executor: Executor, costs: StepCosts, options: PlacementOptions) {
    const { workers, mayPause, hasSystemClock, onWork } = options;
    const { threads } = body.host;
    this.#executor = executor;
    this.#costs = costs;
    this.#isForced = workers !== "auto" && workers > 1;
    // On a thread, any other clock stands still for the length of a step.
    this.#mayShare = hasSystemClock && (threads?.parallelism ?? 1) > 1;
    if (threads === undefined || !(this.#isForced || (workers === "auto" && mayPause))) return;
    const width = workers === "auto" ? Math.min(threads.parallelism, MAX_AUTOMATIC_WIDTH) : workers;
    this.pool = new threads.Pool(body, costs, {
      threads,
      width,
      isResident: this.#isForced,
      mayPause,
      hasSystemClock,
      onWork,
    });
  }

  get hasThreads(): boolean {
    return this.pool !== undefined && this.pool.failure === undefined;
  }

  /** Starts the threads that were asked for by number. */
  async start(): Promise<void> {
    if (!this.#isForced) return;
    await this.pool?.startAll();
    if (this.hasThreads) return;
    const cause = this.pool?.failure ?? "this host has no threads";
    throw new CursorsError("THREAD_FAILED", `the workers could not start: ${messageOf(cause)}`, { cause });
  }

  /** `hasCompany` if the calling thread has other steps to run. */
  belongsOnThread({ claim, isStranded }: Task, hasCompany: boolean): boolean {
    const { pool } = this;
    if (pool === undefined || pool.failure !== undefined || isStranded || claim.kind === "ending") return false;
    if (this.#isForced) return true;
    const bytesThere = pool.heldBytes(claim);
    if (bytesThere !== undefined && this.#costs.isCostlyToMove(claim.program, bytesThere)) return true;
    if (!this.#mayShare || !this.#costs.isHeavy(claim.program) || !(hasCompany || pool.isBusy)) return false;
    return !this.#costs.isCostlyToMove(claim.program, this.#executor.heldBytes(claim) ?? 0) && pool.warmUp();
  }

  moveIfBelongs(task: Task, hasCompany: boolean): boolean {
    const belongs = this.belongsOnThread(task, hasCompany);
    if (belongs) this.move(task);
    return belongs;
  }

  /** Returns the paused steps that stay on the calling thread. */
  sharePaused<Paused extends Begun>(paused: Paused[], hasCompany: boolean): Paused[] {
    const { pool } = this;
    if (pool === undefined || paused.length === 0) return paused;
    // However far it has come, a step will end sooner on an idle thread than by taking turns with another.
    const youngest =
      paused.length > 1 && pool.hasIdleThread
        ? paused.reduce((least, each) => (each.spentMs < least.spentMs ? each : least))
        : undefined;
    const mayMoveYoung = !pool.isStuck;
    return paused.filter((each) => {
      const mayMove = each === youngest || (mayMoveYoung && each.spentMs < YOUNG_MS);
      return !(mayMove && this.moveIfBelongs(each.task, hasCompany));
    });
  }

  move(task: Task): void {
    this.#executor.forget(task.claim.key);
    this.pool?.add(task);
  }
}
