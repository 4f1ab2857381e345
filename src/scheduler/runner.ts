// Runs claimed steps a little at a time, so that neither a large batch nor one long step holds up the rest, or the host.

import { Executor } from "../executor/executor.ts";
import { isFinished, type Pace, type PausedStep, type StepProgress } from "../executor/progress.ts";
import { isOvertaken } from "../store/continuations.ts";
import type { Body } from "./body.ts";
import type { Step, Task } from "./claims.ts";
import { type Begun, Placement, type PlacementOptions } from "./placement.ts";
import { failingAlone, runTask } from "./run-task.ts";
import { StepCosts } from "./step-costs.ts";

/** Once a turn has run steps for this long it commits what it has, and lets the host's other work in. */
const TURN_MS = 10;
const BURST_MS = 5;
const PATIENCE_MS = 25;
/** Enough for a short step that has found every thread busy, and little to lose if it is not short. */
const TRIAL: Pace = { burstMs: 0.5, patienceMs: 2 };
/** Long steps take turns, but only so many: each may grow to the memory limit. The rest wait, a burst in. */
const MAX_TAKING_TURNS = 4;

interface Paused extends Begun {
  readonly step: PausedStep;
}

export class Runner {
  readonly placement: Placement;
  readonly #body: Body;
  readonly #executor: Executor;
  readonly #costs = new StepCosts();
  readonly #mayPause: boolean;
  #tasks: Task[] = [];
  #paused: Paused[] = [];
  /** How long this turn has run steps, and when that was last measured. */
  #turnMs = 0;
  #measuredAt = 0;

  /** Without `mayPause`, a step that has begun runs to its end. */
  constructor(body: Body, options: PlacementOptions) {
    this.#body = body;
    this.#executor = new Executor(body.limits, body.clock.now);
    this.#mayPause = options.mayPause;
    this.placement = new Placement(body, this.#executor, this.#costs, options);
  }

  get hasWork(): boolean {
    return this.#tasks.length > 0 || this.#paused.length > 0 || this.placement.pool?.hasWork === true;
  }

  /** How much of a batch is taken. Steps that are taking turns, or have a thread, keep no other from being claimed. */
  get load(): number {
    const waiting = this.#tasks.length + (this.placement.pool?.load ?? 0);
    return waiting + Math.max(0, this.#paused.length - MAX_TAKING_TURNS);
  }

  add(task: Task): void {
    if (task.begun === undefined) this.#tasks.push(task);
    else this.#keep(task, task.begun, BURST_MS, this.#paused.length);
  }

  /** For a step that did not commit. */
  forget(key: number): void {
    this.#executor.forget(key);
  }

  /** For a worker whose leases are gone. */
  dropAll(): void {
    this.#executor.forgetAll();
    this.#tasks = [];
    this.#paused = [];
  }

  beginTurn(): void {
    this.#turnMs = 0;
    this.#measuredAt = performance.now();
  }

  /** Begins a step now, if its state is here and there is time. */
  runIfWarm(task: Task, hasCompany: boolean): StepProgress | undefined {
    if (this.#turnMs >= TURN_MS || this.#executor.heldBytes(task.claim) === undefined) return undefined;
    return this.placement.belongsOnThread(task, hasCompany || this.hasWork) ? undefined : this.#begin(task);
  }

  /** Gives one long step a burst and begins new ones, and adds those that finish to `steps`. */
  run(steps: Step[]): void {
    this.#shareWithThreads(steps);
    this.#measuredAt = performance.now();
    let begun = 0;
    try {
      this.#proceedWithOne(steps);
      for (; begun < this.#tasks.length && (begun === 0 || this.#turnMs < TURN_MS); begun++) {
        const task = this.#tasks[begun];
        const progress = this.#begin(task);
        if (isFinished(progress)) steps.push({ claim: task.claim, result: progress });
        else this.#keep(task, progress, BURST_MS, this.#paused.length);
      }
    } finally {
      this.#tasks.splice(0, begun);
      if (this.#turnMs > 0) this.#body.store.counters.add("batches", 1);
    }
  }

  #shareWithThreads(steps: Step[]): void {
    const { placement } = this;
    const { pool } = placement;
    if (pool === undefined) return;
    pool.collect(steps);
    const hasCompany = this.#tasks.length + this.#paused.length > 1;
    this.#paused = placement.sharePaused(this.#paused, hasCompany);
    this.#tasks = this.#tasks.filter((task) => !placement.moveIfBelongs(task, hasCompany));
    if (pool.hasWork) this.#tasks = this.#tasks.concat(pool.dispatch());
  }

  #begin(task: Task): StepProgress {
    return this.#measure(task, runTask(this.#body, this.#executor, task, this.#paceOf(task)));
  }

  #paceOf(task: Task): Pace {
    if (this.#isOnTrial(task)) return TRIAL;
    return this.#mayPause ? { burstMs: BURST_MS, patienceMs: this.placement.hasThreads ? PATIENCE_MS : undefined } : {};
  }

  #isOnTrial({ isStranded, isLong }: Task): boolean {
    return isStranded && !isLong && this.placement.hasThreads;
  }

  #proceedWithOne(steps: Step[]): void {
    if (this.#paused.length === 0) return;
    const [{ task, step, spentMs }] = this.#paused;
    const { claim } = task;
    const isLive = !isOvertaken(this.#body.store, claim);
    this.#paused.shift();
    if (!isLive) return;
    const beforeMs = this.#turnMs;
    const progress = this.#measure(task, failingAlone(this.#executor, claim.key, step.proceed));
    if (isFinished(progress)) steps.push({ claim, result: progress });
    else this.#keep(task, progress, spentMs + this.#turnMs - beforeMs, MAX_TAKING_TURNS - 1);
  }

  #measure({ claim }: Task, progress: StepProgress): StepProgress {
    const now = performance.now();
    const spentMs = now - this.#measuredAt;
    this.#measuredAt = now;
    this.#turnMs += spentMs;
    // Beyond a burst the time was a collection's or another process's, and says nothing of the program.
    this.#costs.note(claim.program, Math.min(spentMs, BURST_MS), isFinished(progress) ? 1 : 0);
    this.#body.store.counters.add("lua_ms", spentMs);
    return progress;
  }

  #keep(task: Task, progress: StepProgress, spentMs: number, place: number): void {
    const wasOnTrial = this.#isOnTrial(task);
    task.isLong = true;
    task.begun = undefined;
    task.isStranded = false;
    task.needsThread = !wasOnTrial && !("proceed" in progress);
    if (wasOnTrial || !("proceed" in progress)) this.placement.move(task);
    else this.#paused.splice(place, 0, { task, step: progress, spentMs });
  }
}
