import { assert, contentAfter, replace, retract } from "../dataspace/assertions.ts";
import { releaseOwned } from "../dataspace/body-lease.ts";
import { requireRight } from "../dataspace/shared/scopes.ts";
import { BY_HOST } from "../dataspace/tuples.ts";
import type { Hold, Publication, Replacement } from "../executor/space-packet.ts";
import type { Transaction } from "../store/transaction.ts";
import { CursorsError } from "../values/errors.ts";
import { type HostWait, ownerIn } from "./host-waits.ts";
import type { Session } from "./session.ts";

const ROOT_FACET = 0;
const NOBODY = 0;

/** One assertion of a host, with all that it takes to make it again. */
export interface Held {
  hold: Hold;
  publication: Publication;
  isOwned: boolean;
}

/** What one facet of a host has made. The root facet is the process itself. */
export class HostFacet {
  readonly session: Session;
  readonly id: number;
  readonly #parent: HostFacet | undefined;
  readonly #republish: boolean;
  readonly #inner = new Set<HostFacet>();
  readonly #waits = new Set<HostWait>();
  readonly #held = new Set<Held>();
  #hasEnded = false;

  constructor(session: Session, parent?: HostFacet, republish?: boolean) {
    this.session = session;
    this.id = parent === undefined ? ROOT_FACET : session.hostWaits.nextSlot();
    this.#parent = parent;
    this.#republish = republish ?? (parent === undefined || parent.#republish);
  }

  requireOpen(): void {
    if (this.#hasEnded) throw facetEnded();
  }

  openFacet(republish: boolean | undefined): HostFacet {
    this.requireOpen();
    const facet = new HostFacet(this.session, this, republish);
    this.#inner.add(facet);
    return facet;
  }

  openWait(signal: AbortSignal | undefined): HostWait {
    this.requireOpen();
    const wait = this.session.hostWaits.open(signal);
    this.#waits.add(wait);
    wait.onClose(() => this.#waits.delete(wait));
    return wait;
  }

  async assert(publication: Publication, leaseMs: number | undefined): Promise<Held> {
    this.requireOpen();
    const isOwned = leaseMs !== undefined || this.id !== ROOT_FACET;
    // Every process shares the slots of nobody.
    const slot = isOwned ? this.session.hostWaits.nextSlot() : this.session.body.host.random();
    const hold = { facet: this.id, slot, leaseMs, republish: this.#republish };
    const held: Held = { hold, publication, isOwned };
    // A repeated call is told the slot that it drew the first time.
    hold.slot = await this.session.change((transaction) => {
      requireRight(transaction, publication.scope, "assert");
      store(transaction, held);
      return slot;
    });
    if (isOwned && this.#republish) this.#held.add(held);
    return held;
  }

  async replace(held: Held, replacement: Replacement): Promise<boolean> {
    const isReplaced = await this.session.change((transaction) =>
      replace(transaction, ownerOf(transaction, held), BY_HOST, replacement),
    );
    held.publication.content = contentAfter(held.publication.content, replacement);
    return isReplaced;
  }

  retract(held: Held): Promise<boolean> {
    this.#held.delete(held);
    return this.session.change((transaction) => retract(transaction, ownerOf(transaction, held), held.hold));
  }

  /** Makes the assertions again, in the transaction in which a worker that was taken for dead comes back. */
  republish(transaction: Transaction): void {
    for (const held of this.#held) store(transaction, held);
    for (const inner of this.#inner) inner.republish(transaction);
  }

  async end(): Promise<void> {
    const ids = this.#stop();
    if (ids.length === 0 || this.session.isClosing) return;
    await this.session.change((transaction) => {
      if (transaction.worker !== undefined) releaseOwned(transaction, ownerIn(transaction), ids);
    });
  }

  #stop(): number[] {
    if (this.#hasEnded) return [];
    this.#hasEnded = true;
    if (this.#parent !== undefined) this.#parent.#inner.delete(this);
    for (const wait of this.#waits) wait.interrupt(facetEnded());
    return [this.id, ...[...this.#inner].flatMap((inner) => inner.#stop())];
  }
}

function ownerOf(transaction: Transaction, { isOwned }: Held): number {
  return isOwned ? ownerIn(transaction) : NOBODY;
}

function store(transaction: Transaction, held: Held): void {
  assert(transaction, ownerOf(transaction, held), BY_HOST, held.publication, held.hold);
}

function facetEnded(): CursorsError {
  return new CursorsError("FACET_ENDED", "the facet has ended");
}
