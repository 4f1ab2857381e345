// Decides when a test's body works and when its clock moves. Time passes only once nothing else can happen.

import { setImmediate, setTimeout } from "node:timers/promises";
import { sessionOf } from "../../machine/machine.ts";
import type { Session } from "../../machine/session.ts";
import type { Machine } from "../../machine/types.ts";
import type { TestClock } from "./clock.ts";
import type { Mocks } from "./mocks.ts";
import type { Restarter } from "./restarter.ts";

const NEVER = Number.POSITIVE_INFINITY;
/** How often to look whether a handler that does real work has finished. */
const HANDLER_POLL_MS = 1;

export class Pacer {
  readonly #machine: Machine;
  readonly #session: Session;
  readonly #clock: TestClock;
  readonly #mocks: Mocks;
  readonly #restarter: Restarter | undefined;
  #settling: Promise<void> | undefined;
  #hasNews = false;

  constructor(machine: Machine, clock: TestClock, mocks: Mocks, restarter: Restarter | undefined) {
    this.#machine = machine;
    this.#session = sessionOf(machine);
    this.#clock = clock;
    this.#mocks = mocks;
    this.#restarter = restarter;
  }

  settle(): Promise<void> {
    this.#hasNews = true;
    this.#settling ??= this.#work();
    return this.#settling;
  }

  /** For a machine that is closing. */
  async stop(): Promise<void> {
    await this.#settling?.catch(() => {});
  }

  async advanceTo(until: number): Promise<void> {
    await this.settle();
    while (this.#clock.now() < until) await this.#moveTo(Math.min(this.#dueAt, until));
  }

  /** Goes from each due moment to the next. Gives false if nothing is due any more, and the wait is still on. */
  async skipWhile(isWaiting: () => boolean): Promise<boolean> {
    await this.settle();
    while (isWaiting()) {
      if (this.#settling === undefined && this.#dueAt === NEVER) return false;
      await this.#moveTo(this.#dueAt);
    }
    return true;
  }

  get #dueAt(): number {
    return Math.min(this.#session.scheduler.dueAt, this.#mocks.wakeAt, this.#restarter?.dueAt ?? NEVER);
  }

  #moveTo(at: number): Promise<void> {
    // Another caller may have moved the clock just now, and what is due next is not yet known.
    if (this.#settling !== undefined) return this.#settling;
    this.#clock.moveTo(at);
    return this.settle();
  }

  async #work(): Promise<void> {
    const { scheduler } = this.#session;
    try {
      // A commit may be what called, and is not over yet.
      await undefined;
      while (this.#hasNews) {
        this.#hasNews = false;
        await this.#machine.tick();
        await this.#restarter?.step();
        // Handlers, and the test's own code, go on as far as they can.
        await setImmediate();
        this.#hasNews ||= this.#dueAt <= this.#clock.now();
        if (this.#hasNews || scheduler.attempts.size <= this.#mocks.sleeperCount) continue;
        await setTimeout(HANDLER_POLL_MS);
        this.#hasNews = true;
      }
    } finally {
      this.#settling = undefined;
    }
  }
}
