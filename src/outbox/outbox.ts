// Effects enter the outbox with the step that asked for them, and are leased only in a synced transaction.
// A handler starts after that transaction has committed, so nothing happens in the world that a crash could disown.

import type { EffectRequest } from "../executor/packet.ts";
import { block, type Position } from "../store/continuations.ts";
import type { Grants } from "../store/grants.ts";
import { isPaused, PAUSE } from "../store/pauses.ts";
import { rateOfEffect, readRates, spendRate } from "../store/rates.ts";
import type { Transaction } from "../store/transaction.ts";
import { equalBytes } from "../values/encoding.ts";
import { CursorsError } from "../values/errors.ts";
import type { Attempt } from "./attempts.ts";
import * as statements from "./statements.ts";

/** What one worker may lease in one transaction. */
export interface Taker {
  readonly worker: number;
  /** The one family that it serves, if it is so confined. */
  readonly onlyId: string | undefined;
  /** How many more it can start. */
  room: number;
  /** Whether new effects must wait until a hub has the step that asked for them. */
  readonly holds?: boolean;
  handles(name: string): boolean;
  /** Called if and when the lease commits. */
  take(attempt: Attempt): void;
}

export class Outbox {
  readonly #grants: Grants;
  readonly #idPrefix: string;
  #idCount = 0;

  /**
   * `idPrefix` is random and serves one opening of the database. An id made from stored counters would come again
   * in a restored backup, for a different effect.
   */
  constructor(grants: Grants, idPrefix: string) {
    this.#grants = grants;
    this.#idPrefix = idPrefix;
  }

  /**
   * Records the effects that `waiter` has just parked on, and leases at once those that `taker` can start.
   * An effect that is already recorded at its position, byte for byte, keeps its id and is not recorded again.
   */
  add(transaction: Transaction, taker: Taker, waiter: Position, requests: readonly EffectRequest[]): void {
    const { now } = transaction;
    const rates = readRates(transaction);
    for (let position = 0; position < requests.length; position++) {
      const request = requests[position];
      const { name, capability, payload, timeoutMs } = request;
      // One that has a rate waits behind those that are already due.
      const isLeased =
        taker.room > 0 &&
        taker.handles(name) &&
        this.#grants.permits(capability, waiter.family, now) &&
        (rates.size === 0 || !rates.has(rateOfEffect(name)));
      const key = transaction.nextKey(statements.lastKey);
      const id = `${this.#idPrefix}-${(++this.#idCount).toString(36)}`;
      const inserted = transaction
        .use(statements.insertEffect)
        .run(
          key,
          id,
          waiter.key,
          waiter.head,
          position,
          name,
          capability,
          isLeased ? "leased" : taker.holds ? "held" : "pending",
          isLeased ? taker.worker : null,
          isLeased || taker.holds ? null : now,
          isLeased ? 1 : 0,
          request.maxAttempts,
          request.backoffMs,
          timeoutMs,
          payload,
        );
      if (inserted === 0) {
        requireSameEffect(transaction, waiter.head, position, request);
      } else if (isLeased) {
        const { key: continuation, id: continuationId, family, program, head: checkpoint } = waiter;
        const effect = {
          key,
          id,
          continuation,
          continuationId,
          family,
          program,
          checkpoint,
          name,
          capability,
          payload,
          attempts: 0,
          timeoutMs,
        };
        handOver(transaction, taker, effect, requests.length === 1 ? waiter : undefined);
      } else {
        transaction.agenda.noteEffect(now);
      }
    }
  }

  /** Leases the due effects that `taker` can handle, and blocks those that the body has no grant for. */
  claimDue(transaction: Transaction, taker: Taker): void {
    const { agenda, now } = transaction;
    if (now < agenda.effectAt || taker.room <= 0) return;
    agenda.effectAt = Number.POSITIVE_INFINITY;
    const family = taker.onlyId ?? null;
    const queues = this.#queuesFor(transaction, taker);
    // The longest-waiting name goes first, so that a busy one cannot starve the rest.
    for (const { name, dueAt } of queues.sort((left, right) => left.dueAt - right.dueAt)) {
      if (now < dueAt) {
        agenda.noteEffect(dueAt);
        continue;
      }
      const allowedAt = this.#claimNamed(transaction, taker, name);
      const nextAt = transaction.use(statements.selectNextDue).get(name, family)?.dueAt ?? Number.POSITIVE_INFINITY;
      agenda.noteEffect(Math.max(nextAt, allowedAt ?? nextAt));
    }
  }

  /** Gives the time at which the name's rate will allow another, if that is what stopped it. */
  #claimNamed(transaction: Transaction, taker: Taker, name: string): number | undefined {
    const hasRate = readRates(transaction).has(rateOfEffect(name));
    // Under a rate, most that are due may have to stay, so they are read one at a time.
    for (let left = hasRate ? taker.room : 1; left > 0; left--) {
      const due = transaction
        .use(statements.selectDue)
        .all(name, taker.onlyId ?? null, transaction.now, hasRate ? 1 : taker.room);
      for (const effect of due) {
        const allowedAt = this.#claim(transaction, taker, effect);
        if (allowedAt !== undefined) return allowedAt;
      }
      if (due.length === 0) break;
    }
    return undefined;
  }

  /** Leaves out the names that are granted but handled elsewhere. */
  #queuesFor(transaction: Transaction, taker: Taker): { name: string; dueAt: number }[] {
    const queues = [];
    const next = transaction.use(statements.selectNextName);
    for (let queue = next.get(""); queue !== undefined; queue = next.get(queue.name)) {
      if (taker.handles(queue.name) || !this.#grants.meets(queue.name, undefined, transaction.now)) queues.push(queue);
    }
    return queues;
  }

  #claim(transaction: Transaction, taker: Taker, effect: statements.DueEffect): number | undefined {
    const isGranted = this.#grants.permits(effect.capability, effect.family, transaction.now);
    if (!isGranted || isPaused(transaction, effect.continuationId, effect.family)) {
      transaction.use(statements.markBlocked).run(effect.key);
      block(transaction, effect.continuation, isGranted ? PAUSE : effect.capability);
      return undefined;
    }
    if (!taker.handles(effect.name)) return undefined;
    const allowedAt = spendRate(transaction, rateOfEffect(effect.name));
    if (allowedAt === undefined && transaction.use(statements.lease).run(taker.worker, effect.key) === 1) {
      handOver(transaction, taker, effect, undefined);
      transaction.afterCommit(() => transaction.counters.add("outbox_wait_ms", transaction.now - effect.dueAt));
    }
    return allowedAt;
  }
}

function handOver(
  transaction: Transaction,
  taker: Taker,
  effect: statements.ClaimedEffect,
  waiter: Position | undefined,
): void {
  taker.room--;
  const attempt = { key: effect.key, worker: taker.worker, attempts: effect.attempts + 1, effect, waiter };
  transaction.afterCommit(() => taker.take(attempt));
}

function requireSameEffect(
  transaction: Transaction,
  checkpoint: number,
  position: number,
  request: EffectRequest,
): void {
  const stored = transaction.use(statements.selectAtPosition).get(checkpoint, position);
  if (stored?.name === request.name && equalBytes(stored.payload, request.payload)) return;
  throw new CursorsError("EFFECT_CONFLICT", `effect ${stored?.id} is already recorded with another name or payload`);
}
