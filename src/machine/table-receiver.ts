// Applies the changes that arrive at one address. It waits as any host's receiver with a callback does, and applies an
// envelope in the transaction that consumes it. One that cannot be applied yet stays reserved, ahead of the rest.

import { endWait } from "../dataspace/interests.ts";
import { covers } from "../executor/capabilities.ts";
import type { Envelope, Interest, Matched } from "../executor/space-packet.ts";
import { mailValueOf } from "../executor/space-requests.ts";
import { foldCase } from "../query/sql-text.ts";
import type { Transaction } from "../store/transaction.ts";
import { type ApplicationConnection, ApplicationSql } from "../tables/application-sql.ts";
import { applyParcel } from "../tables/apply.ts";
import { unpackParcel } from "../tables/parcel.ts";
import { type Holder, hasRival, hold, letGo, type Problem, recordRefusal } from "../tables/receivers.ts";
import { CursorsError, messageOf } from "../values/errors.ts";
import type { ReceiverStatus, TableReceiver } from "./application-types.ts";
import { look } from "./host-matching.ts";
import { type HostWait, ownerIn } from "./host-waits.ts";
import type { Session } from "./session.ts";

export interface Source {
  scope: string;
  address: string;
  publishers: string[] | undefined;
}

/** What one transaction of the receiver's did. */
interface Round extends ReceiverStatus {
  hasMore: boolean;
  /** The key of the mail that blocks it. */
  blocker?: number;
}

const RETRY_MS = 1000;
/** Steps wait while a round runs, so it ends once it has read this many envelopes, or bytes. */
const ROUND_ENVELOPES = 256;
const ROUND_BYTES = 2 ** 16;
/** Nothing that the owner could do would mend these. */
const FINAL_CODES = ["INVALID_CHANGES", "TABLE_RESERVED", "UNKNOWN_PUBLISHER"];

export class Receiver implements TableReceiver {
  readonly #session: Session;
  readonly #connection: ApplicationConnection;
  readonly #source: Source;
  readonly #interest: Interest;
  /** One for all its envelopes, so that after a handover it finds what it had reserved. */
  readonly #wait: HostWait;
  #last: Round = { state: "receiving", problem: undefined, applied: 0, refused: 0, hasMore: false };
  #skipped: number | undefined;
  /** Those who wait for a round that has yet to begin, and leaves nothing more to do. */
  #listeners: (() => void)[] = [];
  #running: Promise<void> | undefined;

  static async start(session: Session, connection: ApplicationConnection, source: Source): Promise<Receiver> {
    const receiver = new Receiver(session, connection, source);
    try {
      await receiver.#takeRound();
    } catch (thrown) {
      receiver.#wait.close();
      throw thrown;
    }
    receiver.#running = receiver.#run();
    return receiver;
  }

  private constructor(session: Session, connection: ApplicationConnection, source: Source) {
    this.#session = session;
    this.#connection = connection;
    this.#source = source;
    this.#interest = session.requests.receipt(source.address, source.scope);
    this.#wait = session.rootFacet.openWait(undefined);
  }

  async status(): Promise<ReceiverStatus> {
    const { state, problem, applied, refused } = this.#last;
    return this.#isClosed
      ? { state: "closed", problem: undefined, applied, refused }
      : { state, problem, applied, refused };
  }

  async catchUp(): Promise<ReceiverStatus> {
    this.#wait.notify();
    if (!this.#isClosed) await new Promise<void>((resolve) => this.#listeners.push(resolve));
    return this.status();
  }

  skip(): Promise<ReceiverStatus> {
    this.#skipped = this.#last.blocker;
    return this.catchUp();
  }

  async close(): Promise<void> {
    this.#wait.interrupt(undefined);
    await this.#running;
    if (this.#session.isClosing) return;
    await this.#session.change((transaction) => {
      endWait(transaction, ownerIn(transaction), this.#wait.slot, false);
      letGo(transaction, this.#holder(-ownerIn(transaction)));
    });
    this.#wait.close();
  }

  get #isClosed(): boolean {
    return this.#wait.interruption !== undefined || this.#session.isClosing;
  }

  async #run(): Promise<void> {
    const listeners: (() => void)[] = [];
    while (!this.#isClosed) {
      if (!this.#last.hasMore) {
        for (const listener of listeners.splice(0)) listener();
        await this.#pause();
        if (this.#isClosed) break;
      }
      listeners.push(...this.#listeners.splice(0));
      await this.#takeRound().catch((thrown) => {
        this.#last = { ...this.#last, state: "blocked", problem: problemOf(thrown), hasMore: false };
      });
    }
    for (const listener of [...listeners, ...this.#listeners.splice(0)]) listener();
  }

  /** Nothing tells of a new grant, a new table or a rival's end, which may be any process's doing. */
  async #pause(): Promise<void> {
    const { clock } = this.#session.body;
    const cancel = this.#last.state === "receiving" ? undefined : clock.setTimer(() => this.#wait.notify(), RETRY_MS);
    await this.#wait.news();
    cancel?.();
  }

  async #takeRound(): Promise<void> {
    const { body, scheduler } = this.#session;
    // A round costs a sync, and a receiver may stand by for as long as it lives.
    if (this.#last.state === "standby" && hasRival(body.store, this.#holder(scheduler.worker?.key as number))) return;
    // It is recorded for no client: to repeat a round is harmless, and to be given an old one's result is not.
    const round = await this.#session.change(
      (transaction) => this.#round(transaction),
      (apply) => apply,
    );
    this.#last = { ...round, applied: this.#last.applied + round.applied, refused: this.#last.refused + round.refused };
  }

  #holder(worker: number): Holder {
    return [this.#source.scope, this.#source.address, worker, this.#wait.slot];
  }

  #round(transaction: Transaction): Round {
    transaction.isolateFromHere();
    const round: Round = { state: "receiving", problem: undefined, applied: 0, refused: 0, hasMore: false };
    const holder = this.#holder(-ownerIn(transaction));
    if (hasRival(transaction, holder)) return { ...round, state: "standby" };
    const plan = { interest: this.#interest, until: null, isTentative: true };
    for (let bytes = 0; !round.hasMore; ) {
      const found = look(transaction, this.#session.rootFacet, this.#wait, plan, true);
      if (typeof found === "string") break;
      const { key, content } = found.entry;
      const problem = this.#tryApply(transaction, found);
      if (problem !== undefined && !FINAL_CODES.includes(problem.code) && key !== this.#skipped) {
        Object.assign(round, { state: "blocked", problem, blocker: key });
        break;
      }
      if (problem !== undefined) recordRefusal(transaction, key, found.envelope as Envelope, problem);
      round[problem === undefined ? "applied" : "refused"]++;
      endWait(transaction, ownerIn(transaction), this.#wait.slot, true);
      bytes += content.length;
      round.hasMore = bytes >= ROUND_BYTES || round.applied + round.refused >= ROUND_ENVELOPES;
    }
    hold(transaction, holder, round.problem);
    return round;
  }

  /** Changes nothing if it gives a problem. */
  #tryApply(transaction: Transaction, { entry, envelope }: Matched): Problem | undefined {
    const { body, scheduler } = this.#session;
    const grants = body.grants.heldBy(scheduler.worker?.onlyId ?? "", transaction.now);
    // SQLite's names ignore case.
    const isGranted = (capability: string): boolean =>
      grants.some((grant) => covers(foldCase(grant), foldCase(capability)));
    let problem: Problem | undefined;
    transaction.isolate(
      [envelope as Envelope],
      (mail) => {
        if (this.#source.publishers?.includes(mail.publisher) === false)
          throw new CursorsError("UNKNOWN_PUBLISHER", `changes from ${mail.publisher} are not accepted here`);
        applyParcel(
          new ApplicationSql(this.#connection, transaction),
          unpackParcel(mailValueOf(entry)),
          mail,
          isGranted,
        );
      },
      (_, thrown) => {
        problem = problemOf(thrown);
      },
    );
    return problem;
  }
}

function problemOf(thrown: unknown): Problem {
  return { code: thrown instanceof CursorsError ? thrown.code : "INTERNAL_ERROR", message: messageOf(thrown) };
}
