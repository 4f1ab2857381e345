// The states that an executor keeps between steps. One is good for one cursor, under the lease that follows the one
// which made it. Whatever takes a lease away raises the epoch, so the state of an overtaken step is never resumed.
// A step that ran ahead had no lease, so the scheduler must have its state forgotten if it did not commit,
// and as soon as another worker may have run the same step.

import type { LuaState } from "../lua/index.ts";
import type { TaskPacket, Wait, WaitKind } from "./packet.ts";
import { RecentCache } from "./recent-cache.ts";

/** A state in memory is taken to need this much, and so many times its stored size. */
const OVERHEAD_BYTES = 4 * 2 ** 10;
const EXPANSION = 4;

/**
 * A state that may wait for days is cheap to restore if it is small. Were all such states kept, a flood of them would
 * pass through the cache into the old heap, which grows to several times their size before it is collected.
 */
const OPEN_ENDED: ReadonlySet<WaitKind> = new Set(["sleep", "take", "interest", "receive", "select", "observe"]);
const SMALL_BYTES = 16 * 2 ** 10;
const LONG_SLEEP_MS = 1000;
const ADMITTED_AT_ONCE = 2500;
const ADMITTED_PER_MS = 0.05;

export type Place = Pick<TaskPacket, "key" | "cursor" | "epoch">;

/** A state that is kept for a next step. */
export interface Held {
  readonly cursor: number;
  /** Of the step that made it. */
  readonly epoch: number;
  /** Its base and deltas together. */
  readonly storedBytes: number;
}

export interface Warm extends Held {
  readonly state: LuaState;
  /** Whether it has been kept through an open-ended wait. */
  isAdmitted: boolean;
}

/** Steps that run ahead of their receipts share an epoch. Only 32 bits of an epoch reach a thread. */
export function servesAt<Kept extends Held>(held: Kept | undefined, { cursor, epoch }: Place): held is Kept {
  return held?.cursor === cursor && (epoch - held.epoch) >>> 0 <= 1;
}

export class WarmStates {
  readonly #states: RecentCache<number, Warm>;
  readonly #now: () => number;
  #admissions = ADMITTED_AT_ONCE;
  #admittedAt = 0;

  constructor(capacityBytes: number, now: () => number) {
    this.#now = now;
    this.#states = new RecentCache(capacityBytes);
  }

  at(place: Place): Warm | undefined {
    const warm = this.#states.peek(place.key);
    return servesAt(warm, place) ? warm : undefined;
  }

  offer(key: number, warm: Warm, wait: Wait): void {
    if (warm.storedBytes < SMALL_BYTES && OPEN_ENDED.has(wait.kind)) {
      const isLongSleep = wait.kind === "sleep" && wait.until - this.#now() >= LONG_SLEEP_MS;
      warm.isAdmitted = !isLongSleep && (warm.isAdmitted || this.#admit());
      if (!warm.isAdmitted) {
        this.forget(key);
        return;
      }
    }
    this.#states.set(key, warm, OVERHEAD_BYTES + EXPANSION * warm.storedBytes);
  }

  forget(key: number): void {
    this.#states.delete(key);
  }

  forgetAll(): void {
    this.#states.clear();
  }

  #admit(): boolean {
    const now = performance.now();
    this.#admissions = Math.min(ADMITTED_AT_ONCE, this.#admissions + (now - this.#admittedAt) * ADMITTED_PER_MS);
    this.#admittedAt = now;
    if (this.#admissions < 1) return false;
    this.#admissions--;
    return true;
  }
}
