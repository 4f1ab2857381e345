import { lastCheckpointKey, readEndedSince } from "../store/checkpoints.ts";
import type { StoredEnding } from "../store/continuations.ts";
import type { Store } from "../store/store.ts";
import type { Transaction } from "../store/transaction.ts";

export interface Observer {
  /** The ending is given if it is at hand, and need not be read. */
  notify(ending?: StoredEnding): void;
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
    for (const key of keys) this.notifyOne(key);
  }

  notifyOne(key: number, ending?: StoredEnding): void {
    for (const observer of this.byKey.get(key) ?? []) observer.notify(ending);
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
  readonly #ofEndings = new Registry();
  readonly #store: Store;
  #seenCheckpoint: number;
  #newcomers: Observer[] = [];

  constructor(store: Store) {
    this.#store = store;
    this.#seenCheckpoint = lastCheckpointKey(store);
  }

  /** The observer is soon notified once in any case, since its continuation may have ended already. */
  addOfEnding(key: number, observer: Observer): () => void {
    if (this.#newcomers.push(observer) === 1) queueMicrotask(() => this.#notifyNewcomers());
    return this.#ofEndings.add(key, observer);
  }

  noteCommit(transaction: Transaction): void {
    this.ofChanges.notify(transaction.touched);
    if (transaction.touched.length > 0) this.ofChanges.notify([ANY_CONTINUATION]);
    for (const ending of transaction.ended) this.#ofEndings.notifyOne(ending.key, ending);
  }

  noteExternalChange(): void {
    const last = lastCheckpointKey(this.#store);
    const { byKey } = this.#ofEndings;
    // Whichever is less to read: the history written since the last look, or the rows that are waited for.
    const isHistoryShorter = last - this.#seenCheckpoint < byKey.size * 8;
    this.#ofEndings.notify(isHistoryShorter ? readEndedSince(this.#store, this.#seenCheckpoint) : byKey.keys());
    this.#seenCheckpoint = last;
    this.ofChanges.notify(this.ofChanges.byKey.keys());
  }

  failAll(error: unknown): void {
    this.ofChanges.fail(error);
    this.#ofEndings.fail(error);
  }

  /** Each reads its ending, and one snapshot spares them a file lock apiece. */
  #notifyNewcomers(): void {
    const newcomers = this.#newcomers.splice(0);
    const notifyAll = (): void => {
      for (const observer of newcomers) observer.notify();
    };
    try {
      if (newcomers.length > 1) this.#store.read(notifyAll);
      else notifyAll();
    } catch (thrown) {
      for (const observer of newcomers) observer.fail(thrown);
    }
  }
}
