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
  /** No pending effect is due before this. */
  effectAt = Number.NEGATIVE_INFINITY;
  #readyOrder = 0;

  /** Follows the clock, so that processes queue fairly, and rises even if the clock stands still or is set back. */
  nextReadyOrder(now: number): number {
    this.#readyOrder = Math.max(this.#readyOrder + 1, now * 100);
    return this.#readyOrder;
  }

  noteTimer(at: number | null): void {
    if (at !== null && at < this.timerAt) this.timerAt = at;
  }

  noteEffect(at: number): void {
    if (at < this.effectAt) this.effectAt = at;
  }

  assumeEverything(): void {
    this.hasRunnable = true;
    this.hasCancelledEffects = true;
    this.timerAt = Number.NEGATIVE_INFINITY;
    this.effectAt = Number.NEGATIVE_INFINITY;
  }
}
