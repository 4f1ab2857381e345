// A host's waits are rows like any other, owned by its worker. This only tells each when its row is worth reading.

import { endWait } from "../dataspace/interests.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import { CursorsError } from "../values/errors.ts";
import type { Session } from "./session.ts";
import { invalid, readSignal } from "./validate.ts";

const selectReady = sql<[owner: number], { slot: number }>(
  "SELECT slot FROM cursor_interests INDEXED BY cursor_interests_ready WHERE owner = ? AND owner < 0 AND is_ready = 1",
);

/** Takes rows out of that index. Each has been notified, and its next look at the database finds what is there. */
const markNotified = sql<[owner: number, slot: number]>(
  "UPDATE cursor_interests SET is_ready = 2 WHERE owner = ? AND slot = ? AND is_ready = 1",
);

/** Up to so many, reading the same rows again costs less than a write. */
const MAX_REREAD_ROWS = 32;

/** Whatever must end with this process belongs to its worker. */
export function ownerIn({ worker }: Transaction): number {
  if (worker !== undefined) return -worker;
  throw invalid(
    'a machine opened in the mode "inspect" cannot wait on the dataspace, hold a lease in it, or spawn what is ephemeral',
  );
}

export function leaseLost(what: string): CursorsError {
  return new CursorsError("LEASE_LOST", `${what}, because its facet ended or this process was taken for dead`);
}

/** One wait or observation. A notice is kept until it is waited for, so none is lost. */
export class HostWait {
  readonly slot: number;
  /** Why it must stop, once it must. */
  interruption: { reason: unknown } | undefined;
  onInterrupt: (() => void) | undefined;
  readonly #onClose: (() => void)[] = [];
  #hasNews = false;
  #wake: (() => void) | undefined;

  constructor(slot: number, signal: AbortSignal | undefined) {
    this.slot = slot;
    if (signal === undefined) return;
    const abort = (): void => this.interrupt(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    this.onClose(() => signal.removeEventListener("abort", abort));
  }

  notify(): void {
    this.#hasNews = true;
    this.#wake?.();
  }

  interrupt(reason: unknown): void {
    if (this.interruption !== undefined) return;
    this.interruption = { reason };
    this.notify();
    this.onInterrupt?.();
  }

  async news(): Promise<void> {
    if (!this.#hasNews) await new Promise<void>((resolve) => (this.#wake = resolve));
    this.#hasNews = false;
  }

  onClose(callback: () => void): void {
    this.#onClose.push(callback);
  }

  close(): void {
    for (const callback of this.#onClose.splice(0)) callback();
  }
}

export class HostWaits {
  readonly #session: Session;
  readonly #bySlot = new Map<number, HostWait>();
  #lastSlot = 0;

  constructor(session: Session) {
    this.#session = session;
  }

  /** A number that this process has given to nothing else. */
  nextSlot(): number {
    this.#lastSlot = this.#session.call?.nextSlot() ?? this.#lastSlot + 1;
    return this.#lastSlot;
  }

  open(signal: AbortSignal | undefined): HostWait {
    const wait = new HostWait(this.nextSlot(), readSignal(signal));
    this.#bySlot.set(wait.slot, wait);
    wait.onClose(() => this.#bySlot.delete(wait.slot));
    return wait;
  }

  /** Ends a wait's row, and puts back what it reserved. If that fails, `notifyReady` tries again when it matters. */
  async abandon(slot: number): Promise<void> {
    try {
      await this.#session.change((transaction) => endWait(transaction, ownerIn(transaction), slot, false));
    } catch {
      // The caller has a better error to report, and a machine that closes ends all its rows.
    }
  }

  notifyReady(): void {
    const worker = this.#session.scheduler.worker?.key;
    if (this.#lastSlot === 0 || worker === undefined) return;
    const ready = this.#session.body.store.use(selectReady).all(-worker);
    if (ready.length > MAX_REREAD_ROWS) void this.#markNotified(-worker, ready);
    for (const { slot } of ready) {
      const wait = this.#bySlot.get(slot);
      if (wait === undefined) void this.abandon(slot);
      else wait.notify();
    }
  }

  async #markNotified(owner: number, rows: readonly { slot: number }[]): Promise<void> {
    try {
      await this.#session.change((transaction) => {
        for (const { slot } of rows) transaction.use(markNotified).get(owner, slot);
      });
    } catch {
      // The rows are then only read again.
    }
  }

  notifyAll(): void {
    for (const wait of this.#bySlot.values()) wait.notify();
  }

  interruptAll(reason: unknown): void {
    for (const wait of this.#bySlot.values()) wait.interrupt(reason);
  }
}
