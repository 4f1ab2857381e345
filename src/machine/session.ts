import { releaseOwned } from "../dataspace/body-lease.ts";
import { hasIdentity, storeIdentity } from "../dataspace/identity.ts";
import { SpaceRequests } from "../executor/space-requests.ts";
import { Outbox } from "../outbox/outbox.ts";
import type { Body } from "../scheduler/body.ts";
import { systemClock } from "../scheduler/clock.ts";
import { type Host, randomToken } from "../scheduler/host.ts";
import { BUSY_PATIENCE_MS, type Progress, Pump } from "../scheduler/pump.ts";
import { Scheduler } from "../scheduler/scheduler.ts";
import { isUpkeepDue } from "../scheduler/upkeep.ts";
import type { Driver } from "../store/driver.ts";
import { Grants } from "../store/grants.ts";
import { Programs } from "../store/programs.ts";
import { retryWhileBusy } from "../store/retry-busy.ts";
import { explainFault } from "../store/storage-error.ts";
import { Store } from "../store/store.ts";
import type { Transaction } from "../store/transaction.ts";
import type { LinkOwner } from "../sync/link/link.ts";
import type { LoadedApplication } from "./application.ts";
import type { RecordedCall, Recorder } from "./call-records.ts";
import { machineClosed } from "./closed.ts";
import { HostFacet } from "./host-facet.ts";
import { HostWaits, ownerIn } from "./host-waits.ts";
import { lazyApplication } from "./lazy-application.ts";
import { Links } from "./links.ts";
import { Observers } from "./observers.ts";
import { keepPruning } from "./operations/retention.ts";
import { Queries } from "./query.ts";
import type { Settings } from "./settings.ts";
import { invalid } from "./validate.ts";

/** How long a handler has to clean up once it has been signalled that the machine is closing. */
const SIGNALLED_GRACE_MS = 100;

/** One opening of a body: its parts, and the ways in which the public API reaches them. */
export class Session {
  readonly body: Body;
  readonly observers: Observers;
  readonly scheduler: Scheduler;
  readonly queries: Queries;
  /** The host is confined by no `allow`. */
  readonly requests: SpaceRequests;
  readonly hostWaits = new HostWaits(this);
  readonly rootFacet = new HostFacet(this);
  readonly links = new Links();
  readonly application: LoadedApplication;
  readonly linkOwner: LinkOwner;
  /** The call that a client is making, for as long as it runs without waiting. */
  call: RecordedCall | undefined;
  readonly #pump: Pump;
  readonly #retentionMs: number | undefined;
  #stopPruning: (() => void) | undefined;
  #closing: Promise<void> | undefined;
  #callbackCount = 0;
  #isStopped = false;
  #onDrained: (() => void) | undefined;

  constructor(settings: Settings, driver: Driver, host: Host) {
    const { mode, handlers, capabilities, onlyId, workers, batchSize, clock, limits } = settings;
    const store = new Store(driver, settings.path, settings.isRelaxed);
    const grants = new Grants();
    const outbox = new Outbox(grants, randomToken(host));
    this.body = { store, programs: new Programs(store), grants, outbox, host, clock, limits };
    this.linkOwner = {
      body: this.body,
      worker: () => this.scheduler.worker?.key,
      submit: (apply) => this.submit(apply),
    };
    this.application = lazyApplication(this, driver);
    this.#retentionMs = mode === "inspect" ? undefined : settings.retentionMs;
    this.observers = new Observers(store);
    this.queries = new Queries(host.queries, limits, clock);
    this.requests = new SpaceRequests(limits, undefined);
    const allHandlers = new Map([["sql", this.queries.effect], ...handlers]);
    this.scheduler = new Scheduler(this.body, {
      work: mode === "inspect" ? undefined : { handlers: allHandlers, capabilities, onlyId },
      batchSize,
      transact: this.application.transact,
      workers: mode === "inspect" ? 1 : workers,
      hasSystemClock: clock === systemClock,
      // A tick promises a whole step.
      mayPause: mode === "run",
      onWork: () => {
        this.#pump.request();
        if (this.#isDrained) this.#onDrained?.();
      },
      onReturn: (transaction) => {
        this.rootFacet.republish(transaction);
        transaction.afterCommit(() => this.hostWaits.notifyAll());
      },
      onDurable: (transaction) => {
        this.observers.noteCommit(transaction);
        if (transaction.hasNewsForHosts) this.hostWaits.notifyReady();
        this.links.look();
      },
    });
    this.#pump = new Pump(this.body, this.scheduler, mode === "run", {
      onExternalChange: () => {
        this.observers.noteExternalChange();
        this.hostWaits.notifyReady();
        this.links.look();
      },
      onFault: (error) => {
        this.observers.failAll(error);
        // The fault may have swallowed a notice, so each looks for itself.
        this.hostWaits.notifyAll();
      },
    });
  }

  get isClosing(): boolean {
    return this.#closing !== undefined;
  }

  /** Registers the worker, and takes over from any that are dead. */
  async start(): Promise<void> {
    const { scheduler } = this;
    try {
      await this.#makeIdentity();
      if (scheduler.worker !== undefined) await scheduler.schedules.loadIfNeeded();
      await scheduler.startThreads();
      if (scheduler.worker !== undefined) await retryWhileBusy(BUSY_PATIENCE_MS, () => scheduler.storeOnly());
      if (this.body.host.client !== undefined) scheduler.resumeAttempts();
    } catch (thrown) {
      await scheduler.stopThreads();
      throw thrown;
    }
    this.#pump.start();
    if (this.#retentionMs !== undefined) this.#stopPruning = keepPruning(this, this.#retentionMs);
  }

  /** It needs no sync: whatever shows the body's id to anyone comes after one. */
  async #makeIdentity(): Promise<void> {
    const { store, host, clock } = this.body;
    if (hasIdentity(store)) return;
    const keys = await host.generateKeys();
    await retryWhileBusy(BUSY_PATIENCE_MS, () =>
      store.write("unsynced", clock.now, (transaction) => storeIdentity(transaction, keys)),
    );
  }

  during<Result>(call: RecordedCall | undefined, work: () => Result): Result {
    this.call = call;
    try {
      return work();
    } finally {
      this.call = undefined;
    }
  }

  /**
   * Resolves once the change is durable. `apply` may run more than once, so it must change only the database.
   * A call that waits before it changes something must take its `record` first, or a handover could apply it twice.
   */
  change<Result>(apply: (transaction: Transaction) => Result, record = this.call?.nextStep()): Promise<Result> {
    this.requireOpen();
    return this.#submit(apply, record);
  }

  /** For a change of the machine's own. It is no part of any call, and may be made while the machine closes. */
  submit<Result>(apply: (transaction: Transaction) => Result): Promise<Result> {
    return this.#isStopped ? Promise.reject(machineClosed()) : this.#submit(apply, undefined);
  }

  #submit<Result>(apply: (transaction: Transaction) => Result, record: Recorder | undefined): Promise<Result> {
    this.#pump.request();
    return this.scheduler.commands.submit(record?.(apply) ?? apply);
  }

  /** Runs a caller's callback and then stores `apply`. Closing gives it the same grace as a handler. */
  async changeAfter<Result, Applied>(
    callback: () => Result,
    apply: (transaction: Transaction) => Applied,
    record: Recorder | undefined,
  ): Promise<[Awaited<Result>, Applied]> {
    this.#callbackCount++;
    try {
      const result = await callback();
      if (this.#isStopped) throw machineClosed();
      return [result, await this.#submit(apply, record)];
    } finally {
      this.#callbackCount--;
      if (this.#isDrained) this.#onDrained?.();
    }
  }

  get #isDrained(): boolean {
    return this.scheduler.attempts.size === 0 && this.#callbackCount === 0;
  }

  /** Stores whatever time or a death has done to the dataspace, so that a read that follows shows the present. */
  async catchUp(): Promise<void> {
    if (this.readOnce(() => isUpkeepDue(this.body, this.scheduler.worker !== undefined))) await this.change(() => {});
  }

  /** Runs queries on one snapshot. */
  read<Result>(query: () => Result): Result {
    return this.readOnce(() => this.body.store.read(query));
  }

  /** For a single query, which is a snapshot by itself. */
  readOnce<Result>(query: () => Result): Result {
    this.requireOpen();
    try {
      return query();
    } catch (thrown) {
      throw explainFault(thrown, this.body.store.path);
    }
  }

  work(durationMs: number): Promise<Progress> {
    this.requireOpen();
    if (this.scheduler.worker === undefined) throw invalid('a machine opened in the mode "inspect" runs nothing');
    return this.#pump.workUntil(durationMs === 0 ? Number.NEGATIVE_INFINITY : this.body.clock.now() + durationMs);
  }

  close(graceMs: number): Promise<void> {
    this.#closing ??= this.#close(graceMs);
    return this.#closing;
  }

  /** Stops at once and stores nothing, as if the thread had died. The client may go on with another machine. */
  suspend(): Promise<void> {
    if (this.#closing !== undefined) return this.#closing;
    const { scheduler } = this;
    this.#closing = Promise.all([this.queries.close(machineClosed()), scheduler.stopThreads()]).then(() => {});
    this.links.stopAll();
    this.#pump.stopWorking();
    this.#pump.stop();
    this.#isStopped = true;
    scheduler.attempts.signal("MACHINE_CLOSED", "the machine is closing");
    scheduler.attempts.abandonAll();
    scheduler.commands.rejectAll(machineClosed());
    this.#letGo();
    return this.#closing;
  }

  #letGo(): void {
    this.#stopPruning?.();
    this.observers.failAll(machineClosed());
    this.hostWaits.interruptAll(machineClosed());
    this.body.store.close();
    this.body.host.close();
  }

  async #close(graceMs: number): Promise<void> {
    const { scheduler, body } = this;
    this.#pump.stopWorking();
    await this.#drain(graceMs);
    scheduler.attempts.signal("MACHINE_CLOSED", "the machine is closing");
    await this.#drain(SIGNALLED_GRACE_MS);
    scheduler.attempts.abandonAll();
    if (!this.links.isEmpty) await this.#leaveScopes(graceMs);
    this.#pump.stop();
    this.#isStopped = true;
    await Promise.all([this.queries.close(machineClosed()), scheduler.stopThreads()]);
    try {
      await retryWhileBusy(BUSY_PATIENCE_MS, () => {
        if (scheduler.hasWrites) scheduler.storeOnly();
        scheduler.retire();
      });
    } catch (thrown) {
      const error = explainFault(thrown, body.store.path);
      scheduler.commands.rejectAll(error);
      throw error;
    } finally {
      this.#letGo();
    }
  }

  /** What the host asserted ends first, so that the hubs hear of it and need not wait for a lease. */
  async #leaveScopes(graceMs: number): Promise<void> {
    this.hostWaits.interruptAll(machineClosed());
    await this.#submit((transaction) => releaseOwned(transaction, ownerIn(transaction)), undefined).catch(() => {});
    await this.links.closeAll(graceMs);
  }

  /** Handlers run in real time, whatever clock the machine was given. */
  async #drain(patienceMs: number): Promise<void> {
    // A handler may close the machine before the rest of its batch has started.
    await undefined;
    if (this.#isDrained) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    await new Promise<void>((resolve) => {
      this.#onDrained = resolve;
      timer = setTimeout(resolve, Math.min(patienceMs, 2 ** 31 - 1));
    });
    clearTimeout(timer);
  }

  requireOpen(): void {
    if (this.#closing !== undefined) throw machineClosed();
  }
}
