// When every step is to follow a restart, the machine that the test holds takes none. It stays open for the test's
// handles, waits and mocks, and another is opened on the same database for each batch of steps and then closed.

import type { Session } from "../../machine/session.ts";
import type { Settings } from "../../machine/settings.ts";
import { startQueued } from "../../scheduler/queues/starts.ts";
import { sql } from "../../store/sql.ts";
import type { MemoryBody } from "./memory-body.ts";

const selectBacklog = sql<[], { runnable: number; lastCheckpoint: number }>(`
  SELECT count(*) AS runnable, (SELECT max(key) FROM checkpoints) AS lastCheckpoint
  FROM continuations WHERE ready_order IS NOT NULL`);

export class Restarter {
  /** How many machines have taken steps. */
  count = 0;
  readonly #body: MemoryBody;
  readonly #settings: Settings;
  readonly #held: Session;
  #lastTried: string | undefined;
  /** When one that was runnable and could not be claimed may be. */
  #claimableAt: number | undefined;

  constructor(body: MemoryBody, settings: Settings, held: Session) {
    this.#body = body;
    this.#settings = { ...settings, handlers: new Map() };
    this.#held = held;
  }

  get dueAt(): number | undefined {
    const at = Math.min(this.#claimableAt ?? Number.POSITIVE_INFINITY, this.#held.body.store.agenda.queueAt);
    return at === Number.POSITIVE_INFINITY ? undefined : at;
  }

  async step(): Promise<void> {
    const { store, clock } = this.#held.body;
    // A machine that has no room for steps starts nothing from a queue by itself.
    if (store.agenda.queueAt <= clock.now())
      await this.#held.change((transaction) => startQueued(transaction, this.#settings.batchSize));
    const backlog = this.#held.readOnce(() => store.use(selectBacklog).get());
    // Opening a machine is itself a commit, so trying the same backlog again would never end.
    const tried = JSON.stringify([backlog, clock.now()]);
    if (tried === this.#lastTried) return;
    this.#lastTried = tried;
    this.#claimableAt = undefined;
    if (backlog?.runnable === 0) return;
    const machine = await this.#body.open(this.#settings, true);
    try {
      const { steps, nextDueAt } = await machine.tick();
      if (steps > 0) this.count++;
      else if (nextDueAt !== undefined && nextDueAt > clock.now()) this.#claimableAt = nextDueAt;
    } finally {
      await machine.close();
    }
  }
}
