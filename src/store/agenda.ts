const LEAST_RENEWAL_MS = 10;
const MOST_RENEWAL_MS = 5000;

/**
 * What this connection believes is waiting in the database, so that a turn queries only for what may be there.
 * It may promise work that is not there, but must never miss any: after a rollback, or another connection's commit,
 * it assumes everything.
 */
export class Agenda {
  hasRunnable = true;
  /** An effect in flight may have been cancelled, and its handler not yet signalled. */
  hasCancelledEffects = true;
  /** No timer or deadline is due before this. */
  timerAt = Number.NEGATIVE_INFINITY;
  /** No entry of a queue can start, and no schedule is due, before these. */
  queueAt = Number.NEGATIVE_INFINITY;
  scheduleAt = Number.NEGATIVE_INFINITY;
  /** No pending effect is due before this. */
  effectAt = Number.NEGATIVE_INFINITY;
  /** Nothing in the dataspace runs out, or needs other upkeep, before this. */
  expiryAt = Number.NEGATIVE_INFINITY;
  /** When the body's lease was last renewed, and the shortest lease that rides on it. */
  renewedAt = Number.NEGATIVE_INFINITY;
  shortestLeaseMs = 0;
  #readyOrder = 0;
  readonly #recalled = new Map<unknown, unknown>();

  get renewalAt(): number {
    if (this.shortestLeaseMs === Number.POSITIVE_INFINITY) return Number.POSITIVE_INFINITY;
    return this.renewedAt + Math.min(Math.max(Math.floor(this.shortestLeaseMs / 3), LEAST_RENEWAL_MS), MOST_RENEWAL_MS);
  }

  isRenewalDue(now: number): boolean {
    return now >= this.renewalAt || (now < this.renewedAt && this.renewalAt < Number.POSITIVE_INFINITY);
  }

  /** What `load` gave, kept until it is forgotten or everything is assumed. */
  recall<Source, Item>(load: (source: Source) => Item, source: Source): Item {
    if (!this.#recalled.has(load)) this.#recalled.set(load, load(source));
    return this.#recalled.get(load) as Item;
  }

  forget(load: (source: never) => unknown): void {
    this.#recalled.delete(load);
  }

  /** Follows the clock, so that processes queue fairly, and rises even if the clock stands still or is set back. */
  nextReadyOrder(now: number): number {
    this.#readyOrder = Math.max(this.#readyOrder + 1, now * 100);
    return this.#readyOrder;
  }

  noteTimer(at: number | null): void {
    if (at !== null && at < this.timerAt) this.timerAt = at;
  }

  noteQueue(at: number): void {
    if (at < this.queueAt) this.queueAt = at;
  }

  noteEffect(at: number): void {
    if (at < this.effectAt) this.effectAt = at;
  }

  noteExpiry(at: number | null): void {
    if (at !== null && at < this.expiryAt) this.expiryAt = at;
  }

  noteLease(leaseMs: number): void {
    if (leaseMs < this.shortestLeaseMs) this.shortestLeaseMs = leaseMs;
  }

  assumeEverything(): void {
    this.#recalled.clear();
    this.expiryAt = Number.NEGATIVE_INFINITY;
    this.renewedAt = Number.NEGATIVE_INFINITY;
    this.shortestLeaseMs = 0;
    this.hasRunnable = true;
    this.hasCancelledEffects = true;
    this.timerAt = Number.NEGATIVE_INFINITY;
    this.queueAt = Number.NEGATIVE_INFINITY;
    this.scheduleAt = Number.NEGATIVE_INFINITY;
    this.effectAt = Number.NEGATIVE_INFINITY;
  }
}
