// Decides when the scheduler takes a turn: as soon as the event loop allows while there is work, and otherwise on one
// timer. The timer never waits longer than POLL_MS, which also catches lost hints, dead peers and a clock that jumps.

import { explainFault, isBusy } from "../store/storage-error.ts";
import type { Body } from "./body.ts";
import { systemClock } from "./clock.ts";
import type { Scheduler } from "./scheduler.ts";

export const POLL_MS = 1000;
const BUSY_RETRY_MS = 5;
/** How long callers wait on a locked database before they are told. */
export const BUSY_PATIENCE_MS = 30_000;
const FAULT_RETRY_MS = 1000;

/** What a bounded spell of work did. */
export interface Progress {
  steps: number;
  effectsStarted: number;
  /** When there will next be something to do, if that is known. */
  nextDueAt: number | undefined;
}

export interface PumpListener {
  /** Another connection has committed. */
  onExternalChange(): void;
  /** The database cannot be used for now. Work in hand is kept, and tried again. */
  onFault(error: unknown): void;
}

interface Spell {
  until: number;
  stepsBefore: number;
  effectsBefore: number;
  resolve(progress: Progress): void;
  reject(error: unknown): void;
}

export class Pump {
  readonly #body: Body;
  readonly #scheduler: Scheduler;
  readonly #listener: PumpListener;
  #isAutomatic: boolean;
  #spells: Spell[] = [];
  #isDeferred = false;
  #isStopped = true;
  #timer: { at: number; cancel(): void } | undefined;
  #isHinted = false;
  #polledAt = Number.NEGATIVE_INFINITY;
  #version: number;
  #busySince: number | undefined;

  constructor(body: Body, scheduler: Scheduler, isAutomatic: boolean, listener: PumpListener) {
    this.#body = body;
    this.#scheduler = scheduler;
    this.#isAutomatic = isAutomatic;
    this.#listener = listener;
    this.#version = body.store.dataVersion();
    body.host.onHint(() => {
      this.#isHinted = true;
      this.request();
    });
  }

  start(): void {
    this.#isStopped = false;
    this.request();
  }

  /** Everything requested before the event loop next turns is served together. */
  request(): void {
    if (this.#isDeferred || this.#isStopped) return;
    this.#isDeferred = true;
    this.#body.host.defer(this.#run);
  }

  /** Takes at least one turn, and goes on while anything can happen before `until`. */
  workUntil(until: number): Promise<Progress> {
    return new Promise((resolve, reject) => {
      const { steps, effectsStarted } = this.#scheduler.progress;
      this.#spells.push({ until, stepsBefore: steps, effectsBefore: effectsStarted, resolve, reject });
      this.#isHinted = true;
      this.request();
    });
  }

  /** From now on only stores what callers and handlers hand in. */
  stopWorking(): void {
    this.#isAutomatic = false;
    this.#endSpells(() => true);
  }

  stop(): void {
    this.#isStopped = true;
    this.#timer?.cancel();
  }

  get #isWorking(): boolean {
    return this.#isAutomatic || this.#spells.length > 0;
  }

  get #dueAt(): number {
    const scheduler = this.#scheduler;
    const workAt = this.#isWorking || scheduler.hasWrites ? scheduler.dueAt : scheduler.attempts.timeoutAt;
    return Math.min(workAt, scheduler.upkeepAt);
  }

  readonly #run = (): void => {
    this.#isDeferred = false;
    if (this.#isStopped) return;
    try {
      this.#step();
      this.#busySince = undefined;
    } catch (thrown) {
      this.#recover(thrown);
      return;
    }
    const now = this.#body.clock.now();
    if (this.#spells.length > 0) this.#endSpells(({ until }) => this.#isSpellOver(until, now));
    this.#arm(now);
  };

  /** Unless the machine works by itself, nothing but the spell would commit the steps that threads have in hand. */
  #isSpellOver(until: number, now: number): boolean {
    const { dueAt, attempts, hasStepsOnThreads } = this.#scheduler;
    if (now >= until) return this.#isAutomatic || !hasStepsOnThreads;
    return attempts.size === 0 && !hasStepsOnThreads && dueAt > until;
  }

  #step(): void {
    const scheduler = this.#scheduler;
    const { clock, host } = this.#body;
    const now = clock.now();
    if (host.isShared) this.#poll(now);
    scheduler.attempts.timeOut(now);
    if (this.#isWorking && now >= scheduler.dueAt) scheduler.turn();
    else if (
      scheduler.hasWrites ||
      now >= scheduler.upkeepAt ||
      (host.isShared && scheduler.worker?.isHeartbeatDue(now))
    )
      scheduler.storeOnly();
  }

  #poll(now: number): void {
    const isDue = Math.abs(now - this.#polledAt) >= POLL_MS;
    if (!isDue && !this.#isHinted) return;
    if (isDue || this.#spells.length > 0) {
      this.#scheduler.checkPeers();
      this.#polledAt = now;
    }
    this.#isHinted = false;
    const { store } = this.#body;
    const version = store.dataVersion();
    if (version === this.#version) return;
    store.agenda.assumeEverything();
    this.#listener.onExternalChange();
    this.#version = version;
  }

  #arm(now: number): void {
    const { clock, host } = this.#body;
    const dueAt = this.#spells.reduce((at, { until }) => (until > now ? Math.min(at, until) : at), this.#dueAt);
    if (dueAt <= now) {
      this.request();
    } else if (host.isShared || dueAt < Number.POSITIVE_INFINITY) {
      const at = Math.min(dueAt, (host.isShared ? Math.min(now, this.#polledAt) : now) + POLL_MS);
      // A timer that fires early does no harm, and keeping it spares a busy machine one for every turn.
      if (this.#timer === undefined || at < this.#timer.at) this.#setTimer(at, clock, Math.max(1, at - now));
    }
  }

  #setTimer(at: number, clock: Body["clock"], delayMs: number): void {
    this.#timer?.cancel();
    const fire = (): void => {
      this.#timer = undefined;
      this.#isHinted = true;
      this.request();
    };
    this.#timer = { at, cancel: clock.setTimer(fire, delayMs) };
  }

  /** Locks and disks recover in real time, whatever clock the machine was given. */
  #recover(thrown: unknown): void {
    if (isBusy(thrown)) this.#busySince ??= performance.now();
    const isPassing = isBusy(thrown) && performance.now() - (this.#busySince as number) < BUSY_PATIENCE_MS;
    if (!isPassing) {
      const error = explainFault(thrown, this.#body.store.path);
      this.#busySince = undefined;
      this.#scheduler.commands.rejectAll(error);
      for (const spell of this.#spells.splice(0)) spell.reject(error);
      this.#listener.onFault(error);
    }
    this.#setTimer(Number.POSITIVE_INFINITY, systemClock, isPassing ? BUSY_RETRY_MS : FAULT_RETRY_MS);
  }

  #endSpells(isOver: (spell: Spell) => boolean): void {
    const { progress, dueAt } = this.#scheduler;
    const nextDueAt = dueAt === Number.POSITIVE_INFINITY ? undefined : Math.max(dueAt, this.#body.clock.now());
    for (const { resolve, stepsBefore, effectsBefore } of this.#spells.filter(isOver)) {
      resolve({
        steps: progress.steps - stepsBefore,
        effectsStarted: progress.effectsStarted - effectsBefore,
        nextDueAt,
      });
    }
    this.#spells = this.#spells.filter((spell) => !isOver(spell));
  }
}
