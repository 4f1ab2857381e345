import { RecentCache } from "../executor/recent-cache.ts";
import { type Held, servesAt } from "../executor/warm-states.ts";
import type { Position } from "../store/continuations.ts";
import type { Task } from "./claims.ts";
import type { Lane } from "./lane.ts";
import { restoreMs, type StepCosts } from "./step-costs.ts";

const BATCH_MS = 8;
const UNKNOWN_STEP_MS = 2;
const HOMES = 2 ** 16;

/** The thread that holds a continuation's state. Only a hint: a thread says so if it lacks one. */
interface Home extends Held {
  readonly lane: Lane;
}

/** The tasks that wait for a thread, and which of them each thread should take. */
export class Backlog {
  readonly #costs: StepCosts;
  readonly #width: number;
  readonly #homes = new RecentCache<number, Home>(HOMES);
  #tasks: Task[] = [];

  constructor(costs: StepCosts, width: number) {
    this.#costs = costs;
    this.#width = width;
  }

  get size(): number {
    return this.#tasks.length;
  }

  add(task: Task): void {
    this.#tasks.push(task);
  }

  /** They keep their place ahead of the rest. */
  putBack(tasks: Task[]): void {
    if (tasks.length > 0) this.#tasks = tasks.concat(this.#tasks);
  }

  take(isTaken: (task: Task) => boolean): Task[] {
    const [taken, left]: Task[][] = [[], []];
    for (const task of this.#tasks) (isTaken(task) ? taken : left).push(task);
    this.#tasks = left;
    return taken;
  }

  homeOf(claim: Position): Home | undefined {
    const home = this.#homes.peek(claim.key);
    return servesAt(home, claim) && !home.lane.hasEnded ? home : undefined;
  }

  /** After `lane` has run the step of `claim`. */
  noteHome({ key, cursor, epoch }: Position, lane: Lane, storedBytes: number | undefined): void {
    if (storedBytes === undefined) this.#homes.delete(key);
    else this.#homes.set(key, { lane, cursor: cursor + 1, epoch, storedBytes });
  }

  /** The thread's own tasks and those that have no home come first. Without any, it is given one that is worth moving. */
  choose(lane: Lane, now: number): Task[] {
    const share = this.#tasks.length / this.#width;
    const batch: Task[] = [];
    let batchMs = 0;
    let movable: Task | undefined;
    for (const task of this.#tasks) {
      const { program } = task.claim;
      const home = this.homeOf(task.claim);
      if (home !== undefined && home.lane !== lane) {
        if (movable === undefined && this.#isWorthMoving(program, home, now)) movable = task;
        continue;
      }
      batchMs += task.isLong ? Number.POSITIVE_INFINITY : (this.#costs.stepMs(program) ?? UNKNOWN_STEP_MS);
      if (batch.length > 0 && batchMs > BATCH_MS) break;
      batch.push(task);
      if (home === undefined && batch.length >= share) break;
    }
    return batch.length === 0 && movable !== undefined ? [movable] : batch;
  }

  #isWorthMoving(program: number, { lane, storedBytes }: Home, now: number): boolean {
    if (lane.isIdle) return false;
    return !this.#costs.isCostlyToMove(program, storedBytes) || lane.busyMs(now) > restoreMs(storedBytes);
  }
}
