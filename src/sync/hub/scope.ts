import { Asks } from "./asks.ts";
import type { HubHost } from "./host.ts";
import { Jobs } from "./jobs.ts";
import { Journal } from "./journal.ts";
import { Leases } from "./leases.ts";
import type { HubLimits } from "./limits.ts";
import type { Member } from "./member.ts";
import { Space } from "./space.ts";
import { lastSealKey } from "./stored-seals.ts";
import type { Tables } from "./tables.ts";
import { Views } from "./views.ts";

/** Passing over a row costs about this much of a record. */
const SEARCH_COST = 0.1;

/** The parts of a hub that its tables and its members make up. All of it is dropped if a transaction fails. */
export class Scope {
  readonly name: string;
  readonly id: string;
  readonly limits: HubLimits;
  readonly tables: Tables;
  readonly journal: Journal;
  readonly views: Views;
  readonly asks = new Asks(this);
  readonly space = new Space(this);
  readonly leases: Leases;
  readonly jobs: Jobs;
  /** When a body was last heard, if it has a socket open. */
  readonly heardAt: (body: string) => number | undefined;
  now: number;
  lastSeal: number;
  readonly #host: HubHost;
  readonly #members = new Map<string, Member>();
  readonly #byKey = new Map<number, Member | undefined>();

  constructor(host: HubHost, tables: Tables, heardAt: (body: string) => number | undefined) {
    const { id, horizon } = tables.readScope();
    this.#host = host;
    this.name = host.scope;
    this.id = id;
    this.limits = host.limits;
    this.tables = tables;
    this.heardAt = heardAt;
    this.now = host.now();
    this.lastSeal = lastSealKey(tables);
    this.journal = new Journal(tables, horizon);
    this.views = new Views(this);
    this.leases = new Leases(this);
    this.jobs = new Jobs(this);
  }

  /** False if the hub is full even without its journal, which bodies can do without. */
  makeRoom(): boolean {
    while (this.#host.storedBytes() > this.limits.storageBytes) if (!this.journal.dropOldest(0, 1024)) return false;
    return true;
  }

  members(): Iterable<Member> {
    return this.#members.values();
  }

  memberOf(body: string): Member | undefined {
    return this.#members.get(body);
  }

  memberByKey(key: number): Member | undefined {
    if (!this.#byKey.has(key))
      this.#byKey.set(
        key,
        [...this.#members.values()].find((member) => member.key === key),
      );
    return this.#byKey.get(key);
  }

  add(member: Member): void {
    this.#members.set(member.body, member);
    this.#byKey.clear();
  }

  remove(member: Member): void {
    this.asks.forgetAll(member);
    this.#members.delete(member.body);
    this.#byKey.clear();
  }

  chargeSearch(member: Member): void {
    member.charge(SEARCH_COST, 0, this.limits, this.now);
  }
}
