// Executor threads. A thread that is idle takes the next few milliseconds of work, so none waits while there is some.
// A thread holds nothing that matters: its tasks stay under this worker's lease, and can always be run again.

import { faultStep } from "../executor/failure.ts";
import type { TaskPacket } from "../executor/packet.ts";
import type { Answer } from "../executor/wire.ts";
import { isOvertaken, type Position } from "../store/continuations.ts";
import { isStorageFault } from "../store/storage-error.ts";
import { CursorsError, messageOf } from "../values/errors.ts";
import { Backlog } from "./backlog.ts";
import type { Body } from "./body.ts";
import type { Step, Task } from "./claims.ts";
import type { Threads } from "./host.ts";
import { Lane } from "./lane.ts";
import { packetOf } from "./run-task.ts";
import { restoreMs, type StepCosts } from "./step-costs.ts";

/** How often busy threads are looked at. */
const WATCH_MS = 10;
/** When no thread has answered for this long, the tasks that wait are tried on the calling thread. */
const STALL_MS = 30;
/** A thread that has had one batch for this long is given a stand-in. Each may grow to the memory limit, so few are. */
const STUCK_MS = 1000;
const MAX_STAND_INS = 4;
const MAX_DEATHS = 3;

export interface PoolOptions {
  readonly threads: Threads;
  readonly width: number;
  /** Whether idle threads stay. */
  readonly isResident: boolean;
  /** Whether the calling thread can take turns among long steps. */
  readonly mayPause: boolean;
  /** Whether a thread can read the machine's clock for itself. */
  readonly hasSystemClock: boolean;
  /** There is work for a turn. */
  onWork(): void;
}

const isWorking = (lane: Lane): boolean => lane.tasks.length > 0;
const isStarting = (lane: Lane): boolean => !lane.isReady;

export class Pool {
  hasWork = false;
  /** Why a thread could not start. No more are tried. */
  failure: unknown;
  readonly #body: Body;
  readonly #costs: StepCosts;
  readonly #options: PoolOptions;
  readonly #lanes = new Set<Lane>();
  readonly #backlog: Backlog;
  #finished: Step[] = [];
  /** When a thread was last given a batch, or answered. */
  #progressAt = 0;
  /** The longest step that has lately finished. */
  #longestMs = 0;
  #watch: ReturnType<typeof setTimeout> | undefined;
  #onStarted: (() => void) | undefined;

  constructor(body: Body, costs: StepCosts, options: PoolOptions) {
    this.#body = body;
    this.#costs = costs;
    this.#options = options;
    this.#backlog = new Backlog(costs, options.width);
  }

  /** The tasks that no thread has yet. */
  get load(): number {
    return this.#backlog.size;
  }

  get isBusy(): boolean {
    return this.#backlog.size > 0 || this.#finished.length > 0 || this.#count(isWorking) > 0;
  }

  get hasIdleThread(): boolean {
    return this.#backlog.size === 0 && this.#count((lane) => lane.isIdle) > 0;
  }

  /** Whether every thread has been busy for longer than steps have lately taken, so that none may be free soon. */
  get isStuck(): boolean {
    const busy = this.#count(isWorking);
    return busy >= this.#options.width && performance.now() - this.#progressAt > STALL_MS + 2 * this.#longestMs;
  }

  /** Resolves once every thread is ready, or one has failed to start. */
  async startAll(): Promise<void> {
    this.#grow(this.#options.width);
    while (this.failure === undefined && this.#count(isStarting) > 0) {
      await new Promise<void>((resolve) => {
        this.#onStarted = resolve;
      });
    }
  }

  /** Starts a thread if there is none. True once one is ready. */
  warmUp(): boolean {
    if (this.#lanes.size === 0) this.#grow(1);
    return this.#count((lane) => lane.isReady) > 0;
  }

  heldBytes(claim: Position): number | undefined {
    return this.#backlog.homeOf(claim)?.storedBytes;
  }

  add(task: Task): void {
    if (!this.isBusy) this.#progressAt = performance.now();
    this.#backlog.add(task);
    this.hasWork = true;
  }

  collect(steps: Step[]): void {
    for (const step of this.#finished.splice(0)) steps.push(step);
  }

  /** Gives each idle thread a batch. Returns the tasks that should be tried on the calling thread instead. */
  dispatch(): Task[] {
    const { store } = this.#body;
    const now = performance.now();
    for (const lane of this.#lanes) {
      if (lane.busyMs(now) >= STALL_MS && lane.tasks.every(({ claim }) => isOvertaken(store, claim)))
        void this.#stop(lane);
      else this.#feed(lane, now);
    }
    this.#grow(this.#backlog.size - this.#count(isStarting));
    this.hasWork = this.#finished.length > 0;
    const stranded = this.#takeStranded(now);
    if (this.isBusy) this.#watch ??= setTimeout(this.#onWatch, WATCH_MS);
    return stranded;
  }

  /** Ends every thread, and the steps that they had in hand. */
  async stop(): Promise<void> {
    clearTimeout(this.#watch);
    this.#watch = undefined;
    this.#backlog.take(() => true);
    await Promise.all([...this.#lanes].map((lane) => this.#stop(lane)));
  }

  readonly #onWatch = (): void => {
    this.#watch = undefined;
    if (this.isBusy) this.#wake();
  };

  #count(isCounted: (lane: Lane) => boolean): number {
    let count = 0;
    for (const lane of this.#lanes) if (isCounted(lane)) count++;
    return count;
  }

  #wake(): void {
    this.hasWork = true;
    this.#onStarted?.();
    this.#options.onWork();
  }

  #feed(lane: Lane, now: number): void {
    while (lane.isIdle) {
      const batch = this.#backlog.choose(lane, now);
      if (batch.length === 0) return;
      this.#send(lane, new Set(batch), now);
    }
  }

  /** Changes nothing if the database is at fault. A continuation that is damaged fails alone. */
  #send(lane: Lane, batch: ReadonlySet<Task>, now: number): void {
    const holder = {
      heldBytes: (claim: Position): number | undefined => {
        const home = this.#backlog.homeOf(claim);
        return home?.lane === lane ? home.storedBytes : undefined;
      },
      holdsProgram: (program: number) => lane.programs.has(program),
    };
    const sent: Task[] = [];
    const packets: TaskPacket[] = [];
    const damaged: Step[] = [];
    for (const task of batch) {
      try {
        // A short step is cheaper to run, and refuse, than to look up.
        const isCostly = task.isLong || this.#costs.isHeavy(task.claim.program);
        if (isCostly && isOvertaken(this.#body.store, task.claim)) continue;
        packets.push(packetOf(this.#body, holder, task));
        sent.push(task);
      } catch (thrown) {
        if (isStorageFault(thrown)) throw thrown;
        damaged.push({ claim: task.claim, result: faultStep(thrown) });
      }
    }
    this.#backlog.take((task) => batch.has(task));
    this.#finished.push(...damaged);
    if (sent.length === 0) return;
    lane.send(sent, packets, this.#options.hasSystemClock ? undefined : this.#body.clock.now());
    this.#progressAt = now;
    this.#body.store.counters.add("batches", 1);
  }

  #takeStranded(now: number): Task[] {
    if (this.failure !== undefined && this.#lanes.size === 0) return this.#backlog.take(() => true);
    const stalledMs = now - this.#progressAt;
    if (stalledMs < STALL_MS || !this.#options.mayPause) return [];
    const { isStuck } = this;
    const stranded = this.#backlog.take(
      ({ claim, isLong, needsThread }) =>
        !needsThread && (isStuck || !isLong) && restoreMs(this.heldBytes(claim) ?? 0) < stalledMs / 4,
    );
    for (const task of stranded) task.isStranded = true;
    return stranded;
  }

  #grow(count: number): void {
    const { threads, width, isResident } = this.#options;
    const now = performance.now();
    const stuck = this.#count((lane) => lane.busyMs(now) >= STUCK_MS);
    const size = Math.min(this.#lanes.size + count, width + Math.min(stuck, MAX_STAND_INS));
    try {
      while (this.failure === undefined && this.#lanes.size < size) {
        const crowding = Math.max(1, (width + MAX_STAND_INS) / threads.parallelism);
        const lane: Lane = new Lane(
          threads,
          { limits: this.#body.limits, crowding },
          !isResident || this.#lanes.size >= width,
          {
            onIdle: (answered, unbegun) => this.#onIdle(lane, answered, unbegun),
            onEnd: (lost, error) => this.#onEnd(lane, lost, error),
          },
        );
        this.#lanes.add(lane);
        this.#body.store.counters.occupy("thread_ms", this.#lanes.size);
      }
    } catch (thrown) {
      this.failure = thrown;
    }
  }

  #stop(lane: Lane): Promise<void> {
    this.#remove(lane);
    return lane.stop();
  }

  #remove(lane: Lane): void {
    lane.hasEnded = true;
    this.#lanes.delete(lane);
    this.#body.store.counters.occupy("thread_ms", this.#lanes.size);
  }

  #onIdle(lane: Lane, answered: { task: Task; answer: Answer }[], unbegun: Task[]): void {
    const again: Task[] = [];
    for (const { task, answer } of answered) {
      const { result, spentMs, heldBytes } = answer;
      const { program } = task.claim;
      this.#body.store.counters.add("lua_ms", spentMs);
      this.#body.store.counters.add("thread_lua_ms", spentMs);
      this.#costs.note(program, spentMs, typeof result === "string" ? 0 : 1);
      this.#backlog.noteHome(task.claim, lane, heldBytes);
      if (typeof result !== "string") this.#longestMs = Math.max(spentMs, 0.9 * this.#longestMs);
      if (result === "lacking") lane.programs.delete(program);
      if (result === "overran") task.isLong = true;
      if (typeof result === "string") again.push(task);
      else this.#finished.push({ claim: task.claim, result });
    }
    this.#backlog.putBack(again.concat(unbegun));
    this.#progressAt = performance.now();
    // While there is plenty to do, results gather until the next look, and so share a commit.
    if (!this.#refill(lane) || this.#watch === undefined || this.#backlog.size === 0) this.#wake();
  }

  /** False if the thread is left idle. A fault of the database is for the next turn to report. */
  #refill(lane: Lane): boolean {
    try {
      this.#feed(lane, this.#progressAt);
    } catch (thrown) {
      if (!isStorageFault(thrown)) throw thrown;
    }
    return !lane.isIdle;
  }

  #onEnd(lane: Lane, lost: Task[], error: unknown): void {
    const { counters } = this.#body.store;
    this.#remove(lane);
    if (!lane.isReady) this.failure = error;
    else if (error !== undefined) counters.add("thread_deaths", 1);
    const again: Task[] = [];
    for (const task of lost) {
      // Each goes alone from now on, so that only the one to blame is lost again.
      task.isLong = true;
      task.needsThread = true;
      if (++task.deaths < MAX_DEATHS) again.push(task);
      else this.#finished.push({ claim: task.claim, result: faultStep(killedItsThreads(error)) });
    }
    counters.add("duplicate_steps", again.length);
    this.#backlog.putBack(again);
    this.#wake();
  }
}

function killedItsThreads(error: unknown): CursorsError {
  const message = `a step ended ${MAX_DEATHS} threads in a row: ${messageOf(error)}`;
  return new CursorsError("THREAD_FAILED", message);
}
