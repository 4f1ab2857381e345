// A body's assertions and jobs ride on its being heard, which is noted in memory or by the host: renewing writes no
// row. A row is written when it leaves. While its socket stays open no alarm is set either, since a lapse matters only
// to someone who looks, and every look comes here first.

import { sql } from "../../store/sql.ts";
import { LEAST_SILENCE_MS } from "../limits.ts";
import { type Entry, readEntry } from "./entries.ts";
import { findMember, noteLeft, readMember } from "./members.ts";
import type { Scope } from "./scope.ts";

const NEVER = Number.POSITIVE_INFINITY;

interface Holder {
  body: string;
  leftAt: number | null;
  /** No longer than the shortest lease that it has not yet lost. */
  shortestMs: number;
}

const LEASED = "FROM hub_entries INDEXED BY hub_entries_leased WHERE status = 'live' AND lease_ms IS NOT NULL";
const selectNextHolder = sql<[after: number], { member: number; leaseMs: number }>(
  `SELECT member, lease_ms AS leaseMs ${LEASED} AND member > ? ORDER BY member, lease_ms LIMIT 1`,
);
const selectRunOut = sql<[member: number, silentMs: number], { key: number; expiresAt: number | null }>(
  `SELECT key, expires_at AS expiresAt ${LEASED} AND member = ? AND lease_ms <= ? ORDER BY key`,
);
const selectShortest = sql<[member: number], { leaseMs: number | null }>(
  `SELECT min(lease_ms) AS leaseMs ${LEASED} AND member = ?`,
);

export class Leases {
  /** No lease runs out before this; and none of a body that has left, before this. */
  dueAt = Number.NEGATIVE_INFINITY;
  alarmAt = NEVER;
  readonly #scope: Scope;
  readonly #holders = new Map<number, Holder>();

  constructor(scope: Scope) {
    this.#scope = scope;
    const next = scope.tables.use(selectNextHolder);
    for (let row = next.get(0); row !== undefined; row = next.get(row.member)) this.note(row.member, row.leaseMs);
  }

  note(member: number, leaseMs: number): void {
    let holder = this.#holders.get(member);
    if (holder === undefined) {
      const { body, leftAt } = readMember(this.#scope.tables, member);
      holder = { body, leftAt, shortestMs: NEVER };
      this.#holders.set(member, holder);
    }
    if (leaseMs >= holder.shortestMs) return;
    holder.shortestMs = leaseMs;
    this.dueAt = Number.NEGATIVE_INFINITY;
  }

  noteComing(member: number, leftAt: number | null): void {
    if (leftAt !== null) this.#setLeft(member, null);
    this.dueAt = Number.NEGATIVE_INFINITY;
  }

  noteGoing(body: string, heardAt: number): void {
    const member = findMember(this.#scope.tables, body)?.key;
    if (member !== undefined && this.#holders.has(member)) this.#setLeft(member, heardAt);
    this.dueAt = Number.NEGATIVE_INFINITY;
  }

  /** Ends what has run out. */
  review(): void {
    const { now } = this.#scope;
    if (now < this.dueAt) return;
    this.dueAt = NEVER;
    this.alarmAt = NEVER;
    for (const [member, holder] of this.#holders) {
      const connectedAt = this.#scope.heardAt(holder.body);
      // The hub stopped while the body was connected, so its lease counts from now.
      if (connectedAt === undefined && holder.leftAt === null) this.#setLeft(member, now);
      const heardAt = connectedAt ?? (holder.leftAt as number);
      const dueAt = (): number =>
        heardAt + Math.max(holder.shortestMs, connectedAt === undefined ? 0 : LEAST_SILENCE_MS);
      if (now >= dueAt()) holder.shortestMs = this.#lapse(member, now - heardAt);
      if (holder.shortestMs === NEVER) this.#holders.delete(member);
      this.dueAt = Math.min(this.dueAt, dueAt());
      if (connectedAt === undefined) this.alarmAt = Math.min(this.alarmAt, dueAt());
    }
  }

  /** Gives the shortest lease that is left. */
  #lapse(member: number, silentMs: number): number {
    const { tables, space, jobs, now } = this.#scope;
    for (const { key, expiresAt } of tables.use(selectRunOut).all(member, silentMs)) {
      const entry = readEntry(tables, key) as Entry;
      // It was also asserted until a set time, which has yet to come.
      if (expiresAt !== null && expiresAt > now) space.renew(entry.name, { expiresAt }, 0);
      else space.end(entry, "expired");
    }
    return Math.min(tables.use(selectShortest).get(member)?.leaseMs ?? NEVER, jobs.lapse(member, silentMs));
  }

  #setLeft(member: number, at: number | null): void {
    noteLeft(this.#scope.tables, member, at);
    const holder = this.#holders.get(member);
    if (holder !== undefined) holder.leftAt = at;
  }
}
