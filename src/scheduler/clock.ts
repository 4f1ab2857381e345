export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  /** Calls back once after the delay. Returns a function that cancels the call. */
  setTimer(callback: () => void, delayMs: number): () => void;
}

export const systemClock: Clock = {
  now: Date.now,
  setTimer(callback: () => void, delayMs: number): () => void {
    const timer = setTimeout(callback, delayMs);
    return () => clearTimeout(timer);
  },
};
