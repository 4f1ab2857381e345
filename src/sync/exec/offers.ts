import { assert, retractAll } from "../../dataspace/assertions.ts";
import { CONNECTION_OWNER } from "../../dataspace/shared/presence.ts";
import { BY_HOST } from "../../dataspace/tuples.ts";
import { readLeaseMs } from "../../executor/space-requests.ts";
import { ABI, ADVERT_REQUESTS, advertsOf, type Offer } from "../../scheduler/exec/adverts.ts";
import { sql } from "../../store/sql.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { Surroundings } from "../link/surroundings.ts";
import { lastProgramKey } from "./programs.ts";

const selectAdvertised = sql<[facet: number], { tuple: string }>(`
  SELECT t.tuple FROM assertion_holds h CROSS JOIN cursor_tuples t ON t.key = h.tuple
  WHERE h.owner = ${CONNECTION_OWNER} AND h.facet = ? ORDER BY h.slot`);

/** Keeps a hub told of what this body offers: those of the capabilities named to `connect` that it holds now. */
export class Offers {
  readonly #around: Surroundings;
  #told: string | undefined;
  /** The last program that was installed when a job was declined. Another may be the one that was lacking. */
  #declinedAt: number | undefined;

  constructor(around: Surroundings) {
    this.#around = around;
  }

  noteDeclined(): void {
    this.#declinedAt ??= lastProgramKey(this.#around.body.store);
  }

  /** Gives the offer if the hub must be told it again. `watch` is given the work of asserting it. */
  review(watch: (advertising: Promise<void>) => void): Offer | undefined {
    const { body, offer: named, change } = this.#around;
    if (named.length === 0) return undefined;
    const now = body.clock.now();
    const held = body.grants.heldBy("", now).join();
    const hasInstalled = this.#declinedAt !== undefined && this.#declinedAt !== lastProgramKey(body.store);
    if (held === this.#told && !hasInstalled) return undefined;
    this.#told = held;
    this.#declinedAt = undefined;
    const offer = { abi: ABI, capabilities: named.filter((capability) => body.grants.meets(capability, "", now)) };
    watch(change((transaction) => this.#advertise(transaction, offer)));
    return offer;
  }

  #advertise(transaction: Transaction, offer: Offer): void {
    const { id, key, name } = this.#around;
    const adverts = advertsOf(id, offer);
    const standing = transaction.use(selectAdvertised).all(key);
    if (JSON.stringify(standing.map(({ tuple }) => JSON.parse(tuple))) === JSON.stringify(adverts)) return;
    retractAll(transaction, CONNECTION_OWNER, key);
    for (const [slot, tuple] of adverts.entries()) {
      const hold = { facet: key, slot, leaseMs: readLeaseMs(undefined), republish: true };
      assert(transaction, CONNECTION_OWNER, BY_HOST, ADVERT_REQUESTS.publication("assertion", tuple, null, name), hold);
    }
  }
}
