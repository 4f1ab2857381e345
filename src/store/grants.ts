import { covers, overlaps } from "../executor/capabilities.ts";
import { sql } from "./sql.ts";
import type { Reader, Transaction } from "./transaction.ts";

interface Grant {
  capability: string;
  until: number | null;
  /** The worker that it lasts as long as, if any. */
  worker: number | null;
  /** A worker that runs one continuation grants only to that one and its descendants. */
  onlyId: string | null;
}

const selectAll = sql<[], Grant>(`
  SELECT g.capability, g.until, g.worker, w.only_id AS onlyId
  FROM body_capabilities g LEFT JOIN workers w ON w.key = g.worker`);
const upsert = sql<[capability: string, worker: number | null, until: number | null]>(
  "INSERT OR REPLACE INTO body_capabilities (capability, worker, until) VALUES (?, ?, ?)",
);
const deleteCapability = sql<[capability: string]>("DELETE FROM body_capabilities WHERE capability = ?");
const deleteOfWorker = sql<[worker: number]>("DELETE FROM body_capabilities WHERE worker = ?");

/** A copy of the body's grants. It is as good as the table if reloaded whenever a transaction's cache is stale. */
export class Grants {
  #grants: Grant[] = [];

  reload(reader: Reader): this {
    this.#grants = reader.use(selectAll).all();
    return this;
  }

  add(transaction: Transaction, capabilities: readonly string[], worker: number | null, until: number | null): void {
    for (const capability of capabilities) transaction.use(upsert).run(capability, worker, until);
    this.reload(transaction);
  }

  revoke(transaction: Transaction, capability: string): void {
    for (const grant of this.#grants) {
      if (covers(capability, grant.capability)) transaction.use(deleteCapability).run(grant.capability);
    }
    this.reload(transaction);
  }

  endWith(transaction: Transaction, worker: number): void {
    transaction.use(deleteOfWorker).run(worker);
    this.reload(transaction);
  }

  ofWorker(worker: number): string[] {
    return this.#grants.filter((grant) => grant.worker === worker).map((grant) => grant.capability);
  }

  /** All that a continuation of this family is granted. */
  heldBy(family: string, now: number): string[] {
    return this.#grants.filter((grant) => applies(grant, family, now)).map((grant) => grant.capability);
  }

  /** Whether a continuation of this family may use exactly this capability. */
  permits(capability: string, family: string, now: number): boolean {
    return this.#grants.some((grant) => covers(grant.capability, capability) && applies(grant, family, now));
  }

  /** Whether a need is met at least in part, as `http` is by one origin. With no `family`, for any continuation. */
  meets(need: string, family: string | undefined, now: number): boolean {
    return this.#grants.some((grant) => overlaps(grant.capability, need) && applies(grant, family, now));
  }

  unmet(needs: readonly string[], family: string, now: number): string[] {
    return needs.filter((need) => !this.meets(need, family, now));
  }
}

function applies(grant: Grant, family: string | undefined, now: number): boolean {
  return (
    (grant.until === null || now < grant.until) &&
    (grant.onlyId === null || family === undefined || grant.onlyId === family)
  );
}
