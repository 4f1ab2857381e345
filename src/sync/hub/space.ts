// The life of an entry. A hub reserves, the body commits, and then says so: silence never gives a tuple to another.

import type { Terms } from "../../dataspace/shared/records.ts";
import { sql } from "../../store/sql.ts";
import { stableId } from "../../values/stable-id.ts";
import type { Ending, Problem, Signed } from "../frames.ts";
import type { Published } from "../records.ts";
import { ENTRIES, type Entry, findEntry, insertEntry, readEntry, updateEntry, updateLease } from "./entries.ts";
import type { Member } from "./member.ts";
import { keyOf } from "./members.ts";
import type { Scope } from "./scope.ts";

const DUPLICATE: Problem = { code: "DUPLICATE", message: "the scope has had it before" };
const EXPIRED_AT_ONCE = 32;

const selectUsedId = sql<[id: string], object>("SELECT 1 FROM hub_used_ids WHERE id = ?");
const insertUsedId = sql<[id: string]>("INSERT INTO hub_used_ids VALUES (?)");
const selectHeld = sql<[holder: number], { key: number; turn: number }>(
  "SELECT key, turn FROM hub_entries WHERE holder = ? ORDER BY key",
);
const EXPIRING =
  "INDEXED BY hub_entries_expiring WHERE status = 'live' AND expires_at IS NOT NULL AND lease_ms IS NULL";
const selectExpired = sql<[now: number], Entry>(
  `${ENTRIES} ${EXPIRING} AND expires_at <= ? ORDER BY expires_at LIMIT ${EXPIRED_AT_ONCE}`,
);
const selectNextExpiry = sql<[], { at: number | null }>(`SELECT min(expires_at) AS at FROM hub_entries ${EXPIRING}`);

/** A sender's times may be anything, and what is stored must be read back as a safe integer. */
function within(time: number, latest: number): number {
  return Math.max(0, Math.min(time, latest));
}

export class Space {
  /** No entry's time runs out before this. */
  expiryAt = Number.NEGATIVE_INFINITY;
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** `skewMs` turns the sender's times into the hub's. */
  publish(member: Member, published: Published, signed: Signed, skewMs: number): Problem | undefined {
    const { tables, journal, now } = this.#scope;
    const { name, sort, tuple, id } = published;
    const earlier = findEntry(tables, name);
    if (earlier !== undefined)
      return earlier.status === "live" || earlier.status === "reserved" ? undefined : DUPLICATE;
    if (id !== undefined) {
      const used = stableId(sort, (Array.isArray(tuple) && tuple[0]) ?? null, id);
      if (tables.use(selectUsedId).get(used) !== undefined) return DUPLICATE;
      tables.use(insertUsedId).get(used);
    }
    const key = journal.advance(name);
    const entry: Entry = {
      key,
      name,
      member: keyOf(tables, member),
      sort,
      status: "live",
      turn: key,
      holder: null,
      sentAt: within(published.at + skewMs, now),
      expiresAt: null,
      leaseMs: null,
      seal: signed.seal,
      position: signed.position,
      record: signed.record,
      tuple,
    };
    this.#setTerms(entry, published, skewMs);
    // It ran out while it was queued, and is shown to nobody.
    if (this.#hasExpired(entry)) this.#leave(entry, "expired");
    else this.#arrive(entry);
    insertEntry(tables, entry);
    return undefined;
  }

  renew(name: string, terms: Terms, skewMs: number): void {
    const { tables, journal, views } = this.#scope;
    const entry = findEntry(tables, name);
    if (entry?.status !== "live" || entry.sort !== "assertion" || (terms.leaseMs ?? terms.expiresAt) === undefined)
      return;
    this.#setTerms(entry, terms, skewMs);
    updateLease(tables, entry);
    journal.append(entry, null);
    updateEntry(tables, entry, true);
    views.announce(entry, null);
  }

  /** Mail that a receiver holds is left with it, but will not be put back. */
  retract(name: string): void {
    const { tables, now } = this.#scope;
    const entry = findEntry(tables, name);
    if (entry?.status === "live") this.end(entry, "retracted");
    else if (entry?.status === "reserved") updateLease(tables, { ...entry, expiresAt: now });
  }

  end(entry: Entry, ending: Ending): void {
    this.#leave(entry, ending);
    updateEntry(this.#scope.tables, entry, true);
  }

  /** For an entry that was found live. */
  reserve(entry: Entry, member: Member): void {
    this.#reserve(entry, member);
    updateEntry(this.#scope.tables, entry, true);
  }

  /** Changes nothing unless the member holds that very reservation. */
  settle(member: Member, name: string, turn: number, isTaken: boolean): void {
    const { tables, journal, asks } = this.#scope;
    const entry = findEntry(tables, name);
    asks.noteSettled(member, turn);
    if (entry === undefined || entry.holder !== member.key || entry.turn !== turn) return;
    if (!isTaken) {
      this.#putBack(entry);
      return;
    }
    // The reservation's own change is what will trim the entry, unless that has gone already.
    if (turn <= journal.horizon) journal.append(entry, "taken");
    updateEntry(tables, Object.assign(entry, { status: "taken", holder: null }), false);
  }

  release(key: number, turn: number): void {
    const entry = readEntry(this.#scope.tables, key);
    if (entry?.status === "reserved" && entry.turn === turn) this.#putBack(entry);
  }

  releaseAllBut(holder: number, turns: ReadonlySet<number>): void {
    for (const { key, turn } of this.#scope.tables.use(selectHeld).all(holder))
      if (!turns.has(turn)) this.release(key, turn);
  }

  expire(): void {
    const { tables, now } = this.#scope;
    while (now >= this.expiryAt) {
      for (const entry of tables.use(selectExpired).all(now)) this.end(entry, "expired");
      this.expiryAt = tables.use(selectNextExpiry).get()?.at ?? Number.POSITIVE_INFINITY;
    }
  }

  /** It keeps its key, and so its place. */
  #putBack(entry: Entry): void {
    Object.assign(entry, { status: "live", holder: null });
    if (this.#hasExpired(entry)) {
      this.#leave(entry, "expired");
    } else {
      this.#scope.journal.append(entry, null);
      this.#noteExpiry(entry);
      this.#arrive(entry);
    }
    updateEntry(this.#scope.tables, entry, false);
  }

  #arrive(entry: Entry): void {
    const { views, asks } = this.#scope;
    views.announce(entry, null);
    const taker = asks.offer(entry);
    if (taker === undefined) return;
    this.#reserve(entry, taker.member);
    asks.grant(taker, entry);
  }

  #reserve(entry: Entry, member: Member): void {
    this.#leave(entry, "taken");
    Object.assign(entry, { status: "reserved", holder: keyOf(this.#scope.tables, member) });
  }

  #leave(entry: Entry, ending: Ending): void {
    entry.status = ending;
    this.#scope.journal.append(entry, ending);
    this.#scope.views.announce(entry, ending);
  }

  #setTerms(entry: Entry, { leaseMs, expiresAt }: Terms, skewMs: number): void {
    entry.leaseMs = leaseMs ?? null;
    entry.expiresAt = expiresAt === undefined ? null : within(expiresAt + skewMs, Number.MAX_SAFE_INTEGER);
    if (leaseMs !== undefined) this.#scope.leases.note(entry.member, leaseMs);
    else this.#noteExpiry(entry);
  }

  #noteExpiry({ expiresAt }: Entry): void {
    this.expiryAt = Math.min(this.expiryAt, expiresAt ?? Number.POSITIVE_INFINITY);
  }

  #hasExpired({ leaseMs, expiresAt }: Entry): boolean {
    return leaseMs === null && expiresAt !== null && expiresAt <= this.#scope.now;
  }
}
