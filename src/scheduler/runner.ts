// Runs claimed steps a little at a time, so that neither a large batch nor one long step holds up the rest, or the host.

import type { Executor } from "../executor/executor.ts";
import type { StepResult } from "../executor/packet.ts";
import type { PausedStep, StepProgress } from "../executor/progress.ts";
import { type Position, readContinuation } from "../store/continuations.ts";
import type { Body } from "./body.ts";
import type { Task } from "./claims.ts";
import { failingAlone, runTask } from "./run-task.ts";

/** Once a batch has run this long it commits what it has, and lets the host's other work in. */
const BATCH_MS = 20;
const BURST_MS = 5;
/** Long steps take turns, but only so many: each may grow to the memory limit. The rest wait, a burst in. */
const MAX_TAKING_TURNS = 4;

export interface Step {
  readonly claim: Position;
  readonly result: StepResult;
}

export class Runner {
  readonly #body: Body;
  readonly #executor: Executor;
  readonly #burstMs: number | undefined;
  #tasks: Task[] = [];
  #paused: { claim: Position; step: PausedStep }[] = [];

  /** Without `mayPause`, a step that has begun runs to its end. */
  constructor(body: Body, executor: Executor, mayPause: boolean) {
    this.#body = body;
    this.#executor = executor;
    this.#burstMs = mayPause ? BURST_MS : undefined;
  }

  get hasWork(): boolean {
    return this.#tasks.length > 0 || this.#paused.length > 0;
  }

  /** How much of a batch is taken. The steps that are taking turns do not keep others from being claimed. */
  get load(): number {
    return this.#tasks.length + Math.max(0, this.#paused.length - MAX_TAKING_TURNS);
  }

  add(task: Task): void {
    this.#tasks.push(task);
  }

  dropAll(): void {
    this.#tasks = [];
    this.#paused = [];
  }

  /** Gives one long step a burst and begins new ones, and adds those that finish to `steps`. */
  run(steps: Step[]): void {
    const startedAt = performance.now();
    let begun = 0;
    let elapsedMs = 0;
    try {
      this.#proceedWithOne(steps);
      for (; begun < this.#tasks.length && elapsedMs < BATCH_MS; begun++) {
        const task = this.#tasks[begun];
        this.#keep(task.claim, runTask(this.#body, this.#executor, task, this.#burstMs), steps, this.#paused.length);
        elapsedMs = performance.now() - startedAt;
      }
    } finally {
      this.#tasks.splice(0, begun);
      this.#body.store.counters.add("lua_ms", performance.now() - startedAt);
    }
  }

  #proceedWithOne(steps: Step[]): void {
    if (this.#paused.length === 0) return;
    const [{ claim, step }] = this.#paused;
    // A cancel, or another worker, may have taken the lease. The step must then leave no state in the executor.
    const isLive = readContinuation(this.#body.store, claim.key).epoch === claim.epoch;
    this.#paused.shift();
    if (isLive) this.#keep(claim, failingAlone(this.#executor, claim.key, step.proceed), steps, MAX_TAKING_TURNS - 1);
  }

  #keep(claim: Position, progress: StepProgress, steps: Step[], place: number): void {
    if ("proceed" in progress) this.#paused.splice(place, 0, { claim, step: progress });
    else steps.push({ claim, result: progress });
  }
}
