// A turn is two transactions with the running of steps between them, when no lock is held:
//
//   1. unsynced: callers' commands, receipts, timers and claims. A crash can lose it all and break no promise.
//   2. synced: the steps' intents and states, and leases on effects. Its one sync covers both transactions.
//
// The first is left out when it has nothing to do, as when each step in hand has run ahead of its receipt.
// Only then are callers answered, observers told and handlers started. Whatever a turn has in hand stays in memory
// until the transaction that stores it has committed, so a turn that throws can simply be taken again.

import { renewLeases } from "../dataspace/body-lease.ts";
import { expire } from "../dataspace/expiry.ts";
import { isAllowed } from "../executor/capabilities.ts";
import { faultStep } from "../executor/failure.ts";
import { type Attempt, Attempts, type AttemptsOptions } from "../outbox/attempts.ts";
import type { EffectHandler } from "../outbox/handler.ts";
import type { Taker } from "../outbox/outbox.ts";
import { selectCancelledOfWorker, selectClaimedOfWorker } from "../outbox/statements.ts";
import type { Durability } from "../store/store.ts";
import type { Transaction } from "../store/transaction.ts";
import { commitAhead, runAhead } from "./ahead.ts";
import type { Body } from "./body.ts";
import { Claims, releaseTasks, type Step } from "./claims.ts";
import { Commands } from "./commands.ts";
import { commitStep } from "./commit.ts";
import type { PlacementOptions } from "./placement.ts";
import { dequeueEnded } from "./queues/entries.ts";
import { startQueued } from "./queues/starts.ts";
import { Runner } from "./runner.ts";
import { Schedules } from "./schedules.ts";
import { type Settled, settle } from "./settle.ts";
import { fireTimers } from "./timers.ts";
import { noticeDeaths } from "./upkeep.ts";
import { Worker } from "./worker.ts";

/** A machine that has synced this often will likely sync often enough to repay making room in the log. */
const SYNCS_BEFORE_RESERVING = 16;

/** Queues go on starting this many a turn, however long the line of runnable steps. */
const LEAST_STARTS = 16;

export interface SchedulerOptions extends PlacementOptions, Pick<AttemptsOptions, "transact"> {
  /** Left out by a machine that only inspects. */
  work:
    | { handlers: ReadonlyMap<string, EffectHandler>; capabilities: string[]; onlyId: string | undefined }
    | undefined;
  batchSize: number;
  /** Called in the transaction in which a worker that was taken for dead registers again. */
  onReturn(transaction: Transaction): void;
  /** Told of each transaction once it is durable. */
  onDurable(transaction: Transaction): void;
}

export class Scheduler {
  readonly commands = new Commands();
  readonly attempts: Attempts;
  readonly schedules: Schedules;
  readonly worker: Worker | undefined;
  /** Totals since the machine was opened. */
  readonly progress = { steps: 0, effectsStarted: 0 };
  readonly #body: Body;
  readonly #options: SchedulerOptions;
  readonly #runner: Runner;
  #settlements: Settled[] = [];
  #steps: Step[] = [];
  #leased: Attempt[] = [];
  #cancelled: number[] = [];
  #unsynced: Transaction[] = [];
  #shouldReconcile = true;
  #syncs = 0;

  constructor(body: Body, options: SchedulerOptions) {
    const { clock, limits, programs, grants } = body;
    const { work } = options;
    this.#body = body;
    this.#options = options;
    this.#runner = new Runner(body, options);
    this.schedules = new Schedules(body, options.onWork);
    this.worker = work && new Worker(body, work.capabilities, work.onlyId, () => this.#dropLostWork());
    body.store.counters.occupy("open_ms", work === undefined ? 0 : 1);
    this.attempts = new Attempts({
      handlers: work?.handlers ?? new Map(),
      valueBytes: limits.valueBytes,
      now: clock.now,
      transact: options.transact,
      isGranted: (effect, capability) =>
        isAllowed(programs.get(effect.program).allow, capability) &&
        grants.permits(capability, effect.family, clock.now()),
      onCount: (count) => body.store.counters.occupy("network_ms", count),
      onSettled: (settlement) => {
        if (settlement !== undefined) this.#settlements.push(settlement);
        options.onWork();
      },
    });
  }

  /** Whether something in hand needs storing, even by a machine that is not to work. */
  get hasWrites(): boolean {
    return (
      this.commands.hasWaiting || this.#settlements.length > 0 || this.#steps.length > 0 || this.#unsynced.length > 0
    );
  }

  /** When a working turn will next find something to do. */
  get dueAt(): number {
    const { agenda } = this.#body.store;
    if (this.hasWrites || this.#runner.hasWork || (agenda.hasRunnable && this.#room > 0) || this.#shouldReconcile)
      return Number.NEGATIVE_INFINITY;
    const effectAt = this.#effectRoom > 0 ? agenda.effectAt : Number.POSITIVE_INFINITY;
    return Math.min(agenda.timerAt, agenda.expiryAt, effectAt, this.#startAt, this.attempts.timeoutAt);
  }

  /** When a schedule or a queue may next start something. A worker that runs one continuation leaves that to others. */
  get #startAt(): number {
    const { scheduleAt, queueAt } = this.#body.store.agenda;
    if (this.worker?.onlyId !== undefined) return Number.POSITIVE_INFINITY;
    return this.#room > 0 ? Math.min(scheduleAt, queueAt) : scheduleAt;
  }

  /** When the dataspace next needs a write, even of a worker that is not to work. */
  get upkeepAt(): number {
    const { store, host } = this.#body;
    if (this.worker === undefined) return Number.POSITIVE_INFINITY;
    // Nobody can find the lease of an unshared body run out, so its next write is soon enough to renew it.
    return Math.min(store.agenda.expiryAt, host.isShared ? store.agenda.renewalAt : Number.POSITIVE_INFINITY);
  }

  get hasStepsOnThreads(): boolean {
    return this.#runner.placement.pool?.isBusy === true;
  }

  /** How many more steps may be taken up. A tick is one batch, however many turns its threads need. */
  get #room(): number {
    if (!this.#options.mayPause && this.hasStepsOnThreads) return 0;
    return this.#options.batchSize - this.#runner.load - this.#steps.length;
  }

  get #effectRoom(): number {
    return this.#body.limits.effectsInFlight - this.attempts.size;
  }

  async startThreads(): Promise<void> {
    await this.#runner.placement.start();
  }

  /** Drops the steps that they have in hand. */
  async stopThreads(): Promise<void> {
    await this.#runner.placement.pool?.stop();
  }

  /** Looks for dead workers without taking the write lock. The next turn reconciles them. */
  checkPeers(): void {
    const { store, clock } = this.#body;
    if (this.worker?.findDeadPeers(store, clock.now()).length) this.#shouldReconcile = true;
  }

  /** Stores what is in hand and keeps the lease. Claims nothing and starts nothing. */
  storeOnly(): void {
    const isSynced = this.hasWrites;
    const stored = this.#write(isSynced ? "synced" : "unsynced", (transaction, worker) => {
      this.commands.apply(transaction);
      this.#settle(transaction, undefined);
      if (worker !== undefined) this.#commitSteps(transaction, this.#taker(worker, 0));
      if (this.#unsynced.length > 0) this.#body.store.counters.save(transaction);
    });
    if (!isSynced && (stored.touched.length > 0 || stored.hasNewsForHosts)) this.#body.host.sendHint();
    this.#publish();
  }

  turn(): void {
    const { store, clock } = this.#body;
    const hadWrites = this.hasWrites;
    this.#runner.beginTurn();
    // Nobody is overtaken while the queue is empty, and a step that may not pause would keep its receipt waiting.
    if (this.#settlements.length > 0 && !store.agenda.hasRunnable && this.#options.mayPause)
      this.#settlements = runAhead(this.#runner, this.#settlements, this.#room, this.#steps);
    const intake = this.#needsIntake(clock.now())
      ? this.#write("unsynced", (transaction, worker) => this.#takeIn(transaction, worker as number))
      : undefined;
    // Each query outside a transaction takes and drops a file lock, which costs more than the query.
    if (this.#runner.load > 1) store.read(() => this.#runner.run(this.#steps));
    else this.#runner.run(this.#steps);
    const ranAt = performance.now();
    const owesSync = hadWrites || (intake !== undefined && (intake.touched.length > 0 || intake.hasNewsForHosts));
    if (owesSync || this.#steps.length > 0 || (this.#effectRoom > 0 && clock.now() >= store.agenda.effectAt)) {
      this.#write("synced", (transaction, worker) => {
        const taker = this.#taker(worker as number, this.#effectRoom);
        // Effects that have waited go ahead of new ones.
        this.#body.outbox.claimDue(transaction, taker);
        const committed = this.#commitSteps(transaction, taker);
        this.#body.outbox.claimDue(transaction, taker);
        // SQLite syncs only a transaction that has written something.
        if (owesSync && committed === 0) store.counters.save(transaction);
      });
    }
    this.#publish();
    this.#startAttempts(ranAt);
  }

  /** Takes up the effects that an earlier machine had leased for the same client, whose handlers may still be running. */
  resumeAttempts(): void {
    const worker = this.worker?.key;
    if (worker === undefined) return;
    for (const effect of this.#body.store.use(selectClaimedOfWorker).all(worker)) {
      this.attempts.start({ key: effect.key, worker, attempts: effect.attempts, effect, waiter: undefined });
    }
    this.#body.store.agenda.assumeEverything();
  }

  /** For a machine that works only when asked: gives up the steps that it has claimed and had no time to begin. */
  releaseClaims(): void {
    if (this.#options.mayPause || !this.#runner.hasWork) return;
    this.#write("unsynced", (transaction, worker) => releaseTasks(transaction, worker as number));
    this.#runner.dropAll();
    this.#publish();
  }

  /** Hands back every lease, so that no other worker need wait for it. */
  retire(): void {
    this.attempts.abandonAll();
    if (this.worker === undefined) return;
    const { store, clock } = this.#body;
    this.#unsynced.push(
      store.write("synced", clock.now, (transaction) => {
        this.worker?.retire(transaction);
        dequeueEnded(transaction);
        store.counters.save(transaction);
      }),
    );
    this.#body.host.sendHint();
    this.#publish();
  }

  #write(durability: Durability, work: (transaction: Transaction, worker: number | undefined) => void): Transaction {
    const { store, clock, grants, programs, host } = this.#body;
    const committed = store.write(durability, clock.now, (transaction) => {
      if (transaction.isCacheStale) {
        grants.reload(transaction);
        programs.forgetAll();
      }
      if (durability === "synced" && ++this.#syncs === SYNCS_BEFORE_RESERVING) host.reserveLog?.();
      expire(transaction);
      const worker = this.#checkIn(transaction);
      work(transaction, worker);
      dequeueEnded(transaction);
      if (worker === undefined) return;
      // The work may have made the first assertion, or one with a shorter lease.
      renewLeases(transaction);
      this.#signalCancelled(transaction, worker);
    });
    this.#shouldReconcile = false;
    this.#unsynced.push(committed);
    if (durability === "synced") host.sendHint();
    return committed;
  }

  /** Keeps this process's leases and ends those of the dead. Gives the worker's key. */
  #checkIn(transaction: Transaction): number | undefined {
    const { worker } = this;
    if (worker === undefined) {
      noticeDeaths(transaction, this.#body);
      return undefined;
    }
    transaction.worker = worker.heartbeat(transaction);
    if (this.#shouldReconcile) worker.reconcile(transaction);
    renewLeases(transaction);
    if (worker.key !== undefined && worker.key !== transaction.worker) this.#options.onReturn(transaction);
    return transaction.worker;
  }

  #needsIntake(now: number): boolean {
    const { agenda } = this.#body.store;
    if (this.commands.hasWaiting || this.#settlements.length > 0 || this.#shouldReconcile) return true;
    if (agenda.hasRunnable || agenda.hasCancelledEffects || this.worker?.isHeartbeatDue(now)) return true;
    return now >= Math.min(agenda.timerAt, agenda.expiryAt, this.#startAt) || agenda.isRenewalDue(now);
  }

  #takeIn(transaction: Transaction, worker: number): void {
    const onlyId = this.worker?.onlyId;
    this.commands.apply(transaction);
    fireTimers(transaction, this.#body);
    if (onlyId === undefined) this.schedules.fire(transaction);
    const startedAt = performance.now();
    const claims = new Claims(transaction, this.#body, worker, this.#room, (task) => this.#runner.add(task));
    // The queue is served first: any room that it leaves means that nobody is overtaken by a direct claim.
    claims.claimRunnable(onlyId);
    this.#settle(transaction, claims);
    if (onlyId === undefined && this.#room > 0)
      startQueued(transaction, Math.max(claims.room, Math.min(LEAST_STARTS, this.#room)));
    claims.claimRunnable(onlyId);
    this.#body.store.counters.add("claim_ms", performance.now() - startedAt);
  }

  #settle(transaction: Transaction, claims: Claims | undefined): void {
    if (this.#settlements.length === 0) return;
    settle(transaction, this.#body, this.#settlements, claims);
    transaction.afterCommit(() => {
      this.#settlements = [];
    });
  }

  /** Returns how many committed. The executor forgets every state that did not. */
  #commitSteps(transaction: Transaction, taker: Taker): number {
    const body = this.#body;
    let committed = 0;
    transaction.isolate(
      this.#steps,
      (step) => {
        const { claim, result, receipt } = step;
        const isLive =
          receipt === undefined
            ? commitStep(transaction, body, taker, claim, result)
            : commitAhead(transaction, body, taker, step, receipt);
        if (isLive) committed++;
        else this.#runner.forget(claim.key);
      },
      ({ claim, receipt }, thrown) => {
        this.#runner.forget(claim.key);
        // Either may be at fault. The usual course tries them one at a time.
        if (receipt !== undefined) settle(transaction, body, [receipt], undefined);
        else if (commitStep(transaction, body, taker, claim, faultStep(thrown))) committed++;
      },
    );
    transaction.afterCommit(() => {
      const { counters } = this.#body.store;
      counters.add("steps", committed);
      counters.add("stale_steps", this.#steps.length - committed);
      this.progress.steps += committed;
      this.#steps = [];
    });
    return committed;
  }

  #taker(worker: number, room: number): Taker {
    const { work } = this.#options;
    return {
      worker,
      onlyId: work?.onlyId,
      room,
      handles: (name) => work?.handlers.has(name) === true,
      take: (attempt) => this.#leased.push(attempt),
    };
  }

  #signalCancelled(transaction: Transaction, worker: number): void {
    if (!transaction.agenda.hasCancelledEffects) return;
    transaction.agenda.hasCancelledEffects = false;
    for (const { key } of transaction.use(selectCancelledOfWorker).all(worker)) {
      transaction.afterCommit(() => this.#cancelled.push(key));
    }
  }

  #publish(): void {
    for (const transaction of this.#unsynced.splice(0)) this.#options.onDurable(transaction);
    this.commands.answer();
    if (this.#cancelled.length === 0) return;
    this.attempts.signal("CANCELLED", "the continuation was cancelled", new Set(this.#cancelled.splice(0)));
  }

  #startAttempts(askedAt: number): void {
    const leased = this.#leased.splice(0);
    const { counters } = this.#body.store;
    counters.add("effect_attempts", leased.length);
    counters.add("outbox_wait_ms", leased.length * (performance.now() - askedAt));
    this.progress.effectsStarted += leased.length;
    for (const attempt of leased) this.attempts.start(attempt);
  }

  #dropLostWork(): void {
    this.#runner.dropAll();
    this.attempts.signal("LEASE_LOST", "another worker has taken the effect over");
  }
}
