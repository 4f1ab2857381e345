import { lastCheckpointKey, readEndedSince } from "../store/checkpoints.ts";
import type { Store } from "../store/store.ts";
import type { Transaction } from "../store/transaction.ts";

export interface Observer {
  notify(): void;
  fail(error: unknown): void;
}

/** No continuation has this key. Under it stand those who are told of every change. */
export const ANY_CONTINUATION = 0;

class Registry {
  readonly byKey = new Map<number, Set<Observer>>();

  add(key: number, observer: Observer): () => void {
    const observers = this.byKey.get(key) ?? new Set();
    this.byKey.set(key, observers.add(observer));
    return () => {
      if (observers.delete(observer) && observers.size === 0) this.byKey.delete(key);
    };
  }

  notify(keys: Iterable<number>): void {
    if (this.byKey.size === 0) return;
    for (const key of keys) {
      const observers = this.byKey.get(key);
      if (observers !== undefined) for (const observer of observers) observer.notify();
    }
  }

  fail(error: unknown): void {
    for (const observers of this.byKey.values()) for (const observer of observers) observer.fail(error);
  }
}

/** Tells those who wait on a continuation to look at it again. */
export class Observers {
  /** Notified when their continuation may have changed. */
  readonly ofChanges = new Registry();
  /** Notified when their continuation may have ended: not for each of its steps. */
  readonly ofEndings = new Registry();
  readonly #store: Store;
  #seenCheckpoint: number;

  constructor(store: Store) {
    this.#store = store;
    this.#seenCheckpoint = lastCheckpointKey(store);
  }

  noteCommit(transaction: Transaction): void {
    this.ofChanges.notify(transaction.touched);
    if (transaction.touched.length > 0) this.ofChanges.notify([ANY_CONTINUATION]);
    const { ended } = transaction;
    // Each observer reads its ending, and one snapshot spares them a file lock apiece.
    if (ended.length > 1) this.#store.read(() => this.ofEndings.notify(ended));
    else this.ofEndings.notify(ended);
  }

  noteExternalChange(): void {
    const last = lastCheckpointKey(this.#store);
    const { byKey } = this.ofEndings;
    // Whichever is less to read: the history written since the last look, or the rows that are waited for.
    const isHistoryShorter = last - this.#seenCheckpoint < byKey.size * 8;
    this.ofEndings.notify(isHistoryShorter ? readEndedSince(this.#store, this.#seenCheckpoint) : byKey.keys());
    this.#seenCheckpoint = last;
    this.ofChanges.notify(this.ofChanges.byKey.keys());
  }

  failAll(error: unknown): void {
    this.ofChanges.fail(error);
    this.ofEndings.fail(error);
  }
}
