import type { Clock } from "../../scheduler/clock.ts";

interface Timer {
  at: number;
  callback(): void;
}

/** Moves only when it is told to. */
export class TestClock implements Clock {
  #now: number;
  readonly #timers = new Set<Timer>();

  constructor(now: number) {
    this.#now = now;
  }

  readonly now = (): number => this.#now;

  setTimer(callback: () => void, delayMs: number): () => void {
    const timer = { at: this.#now + delayMs, callback };
    this.#timers.add(timer);
    return () => this.#timers.delete(timer);
  }

  /** It never goes back. */
  moveTo(at: number): void {
    this.#now = Math.max(this.#now, at);
    for (const timer of [...this.#timers]) if (timer.at <= at && this.#timers.delete(timer)) timer.callback();
  }
}
