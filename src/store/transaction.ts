import type { Agenda } from "./agenda.ts";
import type { CancelReason, StoredEnding } from "./continuations.ts";
import type { Counters } from "./counters.ts";
import type { SqlValue, Statement } from "./driver.ts";
import { type Sql, sql } from "./sql.ts";
import { isStorageFault } from "./storage-error.ts";

const savepoint = sql("SAVEPOINT job");
const releaseSavepoint = sql("RELEASE job");
const rollBackToSavepoint = sql("ROLLBACK TO job");

export interface Reader {
  use<Parameters extends SqlValue[], Row>(definition: Sql<Parameters, Row>): Statement<Parameters, Row>;
}

export interface Connection extends Reader {
  readonly agenda: Agenda;
  readonly counters: Counters;
}

export type LastKey = Sql<[], { key: number | null }>;

export class IsolationNeeded extends Error {}

/** A write in progress. Code that runs in one changes memory only through `afterCommit`, the agenda or the counters. */
export class Transaction implements Connection {
  readonly agenda: Agenda;
  readonly counters: Counters;
  readonly now: number;
  /** The place in the queue of whatever becomes runnable in this transaction. */
  readonly readyOrder: number;
  /** Whether another connection has committed, or this one rolled back, since the last commit here. */
  readonly isCacheStale: boolean;
  /** The keys of continuations whose observers have something to see. */
  readonly touched: number[] = [];
  /** The continuations that have reached their final status. */
  readonly ended: (StoredEnding & { key: number })[] = [];
  /** Cancels that other transitions have called for. Whoever began the transition carries them out, in a loop. */
  readonly cancels: { key: number; reason: CancelReason; isForced: boolean }[] = [];
  /** The key of this process's worker, once its heartbeat has been found live. */
  worker: number | undefined;
  /** Whether a host's wait or observation, in any process, has something to see. */
  hasNewsForHosts = false;
  hasSavedCounters = false;
  readonly #connection: Connection;
  #isIsolating: boolean;
  readonly #callbacks: (() => void)[] = [];
  readonly #lastKeys = new Map<LastKey, number>();

  constructor(connection: Connection, now: number, isIsolating: boolean, isCacheStale: boolean) {
    this.#connection = connection;
    this.agenda = connection.agenda;
    this.counters = connection.counters;
    this.now = now;
    this.readyOrder = connection.agenda.nextReadyOrder(now);
    this.#isIsolating = isIsolating;
    this.isCacheStale = isCacheStale;
  }

  use<Parameters extends SqlValue[], Row>(definition: Sql<Parameters, Row>): Statement<Parameters, Row> {
    return this.#connection.use(definition);
  }

  /** The key for a table's next row, known before the row is written so that others can point at it. */
  nextKey(lastKey: LastKey): number {
    const key = (this.#lastKeys.get(lastKey) ?? this.use(lastKey).get()?.key ?? 0) + 1;
    this.#lastKeys.set(lastKey, key);
    return key;
  }

  afterCommit(callback: () => void): void {
    this.#callbacks.push(callback);
  }

  /**
   * Runs a job for each item, so that one which throws is undone alone and `recover` runs in its place.
   * Savepoints copy every page that they guard, so the first try does without; if a job throws, the store starts the
   * whole transaction again with them.
   */
  isolate<Item>(
    items: readonly Item[],
    job: (item: Item) => void,
    recover: (item: Item, thrown: unknown) => void,
  ): void {
    for (const item of items) {
      const callbackCount = this.#callbacks.length;
      const endedCount = this.ended.length;
      if (this.#isIsolating) this.use(savepoint).get();
      try {
        job(item);
      } catch (thrown) {
        if (isStorageFault(thrown)) throw thrown;
        if (!this.#isIsolating) throw new IsolationNeeded();
        this.use(rollBackToSavepoint).get();
        this.agenda.assumeEverything();
        this.#callbacks.length = callbackCount;
        this.ended.length = endedCount;
        this.cancels.length = 0;
        recover(item, thrown);
      }
      if (this.#isIsolating) this.use(releaseSavepoint).get();
    }
  }

  /**
   * For a job of `isolate` that must not be run twice, before it writes. It and all later jobs get savepoints, so
   * nothing can have the transaction started again.
   */
  isolateFromHere(): void {
    if (this.#isIsolating) return;
    this.use(savepoint).get();
    this.#isIsolating = true;
  }

  runCallbacks(): void {
    for (const callback of this.#callbacks) callback();
  }
}
