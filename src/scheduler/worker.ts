// Every task and effect that a worker holds rides on the lease in its row, so renewing them all is one write.
// The end of a lease changes nothing by itself: work changes hands only when another worker reconciles the row.
// So a worker that was kept busy past its lease, and finds its row still there, has lost nothing.

import { releaseOwned, renewLeases } from "../dataspace/body-lease.ts";
import { expire } from "../dataspace/expiry.ts";
import { endConnectionsOf } from "../dataspace/shared/presence.ts";
import { releaseEffects } from "../outbox/receipts.ts";
import { sql } from "../store/sql.ts";
import type { Reader, Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";
import { releaseTasks } from "./claims.ts";
import { cancelEphemeral } from "./ephemeral.ts";
import { randomToken } from "./host.ts";
import { isDead, LEASE_MS, lastHeardAt, type Peer, readPeers } from "./peers.ts";
import { unblockGranted } from "./unblock.ts";
import { noticeDeaths } from "./upkeep.ts";

const MAX_LEASE_MS = 3_600_000;

const insert = sql<
  [token: string, process: string, onlyId: string | null, now: number, leaseUntil: number],
  { key: number }
>("INSERT INTO workers (token, process, only_id, started_at, lease_until) VALUES (?, ?, ?, ?, ?) RETURNING key");
const selectSelf = sql<[token: string], { key: number }>("SELECT key FROM workers WHERE token = ?");
const renew = sql<[leaseUntil: number, key: number]>("UPDATE workers SET lease_until = ? WHERE key = ?");
const remove = sql<[key: number]>("DELETE FROM workers WHERE key = ?");

/** This process's row in `workers`. */
export class Worker {
  /** The one continuation that it runs, if it is so confined. */
  readonly onlyId: string | undefined;
  readonly #body: Body;
  readonly #token: string;
  readonly #onEvicted: () => void;
  #capabilities: readonly string[];
  #key: number | undefined;
  #leaseMs = LEASE_MS;
  #renewedAt = Number.NEGATIVE_INFINITY;

  /** `onEvicted` is called when the worker finds that another has reconciled it, and its leases are gone. */
  constructor(body: Body, capabilities: readonly string[], onlyId: string | undefined, onEvicted: () => void) {
    this.#body = body;
    this.#token = body.host.client ?? randomToken(body.host);
    this.#capabilities = capabilities;
    this.onlyId = onlyId;
    this.#onEvicted = onEvicted;
  }

  /** As of its last commit. */
  get key(): number | undefined {
    return this.#key;
  }

  isHeartbeatDue(now: number): boolean {
    return Math.abs(now - this.#renewedAt) >= LEASE_MS / 3;
  }

  /** Makes sure that the worker has a live lease in this transaction, and returns its key. */
  heartbeat(transaction: Transaction): number {
    const key = transaction.isCacheStale ? transaction.use(selectSelf).get(this.#token)?.key : this.#key;
    if (key === undefined) return this.#register(transaction);
    if (this.isHeartbeatDue(transaction.now)) {
      transaction.counters.timeRenewal(() => transaction.use(renew).run(transaction.now + this.#leaseMs, key));
      transaction.counters.save(transaction);
      transaction.afterCommit(() => {
        // A client's row may have been left by an earlier machine.
        this.#key = key;
        this.#renewedAt = transaction.now;
      });
    }
    if (transaction.isCacheStale) transaction.afterCommit(() => this.noteGrants());
    return key;
  }

  /** Remembers which of its grants are left, so that registering again does not undo a revoke. */
  noteGrants(): void {
    if (this.#key !== undefined) this.#capabilities = this.#body.grants.ofWorker(this.#key);
  }

  /** The workers that are proven gone, or that cannot be proven alive and have let their leases end. */
  findDeadPeers(reader: Reader, now: number): Peer[] {
    return readPeers(reader, this.#token).filter((peer) => isDead(this.#body.host, peer, now));
  }

  reconcile(transaction: Transaction): void {
    for (const peer of this.findDeadPeers(transaction, transaction.now)) {
      endConnectionsOf(transaction, peer.key, lastHeardAt(peer, transaction.now));
      this.#remove(transaction, peer.key, peer.token);
      transaction.afterCommit(() => this.#body.store.counters.add("workers_reconciled", 1));
    }
  }

  retire(transaction: Transaction): void {
    const key = transaction.use(selectSelf).get(this.#token)?.key;
    if (key === undefined) return;
    expire(transaction);
    endConnectionsOf(transaction, key, transaction.now);
    this.#remove(transaction, key, this.#token);
    renewLeases(transaction, true);
  }

  #register(transaction: Transaction): number {
    const { host, grants } = this.#body;
    const { now } = transaction;
    const wasEvicted = this.#key !== undefined;
    // A worker that was taken for dead asks for longer next time, or two slow ones could evict each other for ever.
    const leaseMs = wasEvicted ? Math.min(MAX_LEASE_MS, 2 * Math.max(this.#leaseMs, now - this.#renewedAt)) : LEASE_MS;
    host.provePresence(this.#token);
    const { key } = transaction
      .use(insert)
      .get(this.#token, host.process, this.onlyId ?? null, now, now + leaseMs) as Peer;
    transaction.agenda.assumeEverything();
    noticeDeaths(transaction, this.#body, this.#token);
    grants.add(transaction, this.#capabilities, key, null);
    unblockGranted(transaction, grants, this.onlyId);
    transaction.afterCommit(() => {
      this.#key = key;
      this.#leaseMs = leaseMs;
      this.#renewedAt = now;
      if (wasEvicted) this.#onEvicted();
    });
    return key;
  }

  #remove(transaction: Transaction, key: number, token: string): void {
    releaseTasks(transaction, key);
    releaseEffects(transaction, key);
    releaseOwned(transaction, -key);
    cancelEphemeral(transaction, this.#body, key);
    this.#body.grants.endWith(transaction, key);
    transaction.use(remove).run(key);
    // A pending effect may have lost its only grant, and should now say that it is blocked.
    transaction.agenda.assumeEverything();
    transaction.afterCommit(() => this.#body.host.withdrawPresence(token));
  }
}
