// Checks each record in a hub's news against its sender's signature, and gathers what comes in pieces. It gives changes
// for a transaction to make, and these touch nothing but the database.

import type { Fence } from "../../dataspace/shared/records.ts";
import type { SharedScope } from "../../dataspace/shared/scopes.ts";
import { sql } from "../../store/sql.ts";
import type { Transaction } from "../../store/transaction.ts";
import { CursorsError } from "../../values/errors.ts";
import { failPlaced, findJob, followJob, noteStanding } from "../exec/origin.ts";
import { adopt, cancelGuest, fenceOff } from "../exec/runner.ts";
import type { Item, News, NewsFrame, Signed } from "../frames.ts";
import { forged, readRecord } from "../records.ts";
import { isUnderSeal } from "../seals.ts";
import { answerWait, finishAnswer } from "./answers.ts";
import type { Line, Proven, ScopeSeal } from "./signed.ts";
import type { Surroundings } from "./surroundings.ts";
import { add, findNamed, keepOnly, type ProvenItem, remove } from "./view.ts";

export type Change = (transaction: Transaction, shared: SharedScope) => void;

/** What concerns the conversation itself. */
export type Own = Extract<News, { type: "receipt" | "caughtUp" }>;

const setMark = sql<[mark: number, name: string, key: number]>(
  "UPDATE shared_scopes SET mark = ?, mark_name = ? WHERE key = ?",
);

export class Receiver {
  readonly #around: Surroundings;
  readonly #onDeclined: () => void;
  readonly #seals = new Map<number, ScopeSeal>();
  readonly #listed = new Map<number, ProvenItem[]>();
  /** By job: the parts of a message for its origin, and the log for a runner. */
  readonly #parts = new Map<string, Line[]>();
  readonly #assigned = new Map<string, { fence: Fence; length: number; lines: Line[] }>();

  constructor(around: Surroundings, onDeclined: () => void) {
    this.#around = around;
    this.#onDeclined = onDeclined;
  }

  /** Frames may be checked side by side, but must be read in order. */
  async areSealsTrue({ seals }: NewsFrame): Promise<boolean> {
    const { verifier, name } = this.#around;
    return !(await Promise.all(seals.map((seal) => verifier.isSealed(name, seal)))).includes(false);
  }

  read(frame: NewsFrame, readOwn: (news: Own) => Change | undefined): Change[] {
    if (frame.dropsSeals) this.#seals.clear();
    for (const seal of frame.seals) this.#seals.set(seal.id, { ...seal, scope: this.#around.name });
    const changes: Change[] = [];
    for (const news of frame.news) {
      const change = news.type === "receipt" || news.type === "caughtUp" ? readOwn(news) : this.#read(news);
      if (change !== undefined) changes.push(change);
    }
    return changes;
  }

  #read(news: Exclude<News, Own>): Change | undefined {
    const { body, id } = this.#around;
    switch (news.type) {
      case "added": {
        const item = this.#item(news);
        return (transaction, shared) => add(transaction, shared, item, item.seal.body === id);
      }
      case "removed":
        return (transaction, shared) => {
          const row = findNamed(transaction, shared, news.name);
          // The row may have come from a later look at the hub's tables than this news did.
          if (row !== undefined && news.turn >= (row.turn ?? 0)) remove(transaction, shared, row, news.ending);
        };
      case "only":
        return (transaction, shared) => keepOnly(transaction, shared, news);
      case "mark":
        return (transaction, shared) => transaction.use(setMark).get(news.mark, news.name, shared.key);
      case "granted":
      case "matched": {
        const item = this.#item(news);
        return (transaction, shared) => answerWait(transaction, shared, news.ask, item, news.type === "granted");
      }
      case "listed":
        gather(this.#listed, news.ask, this.#item(news));
        return undefined;
      case "answered": {
        const listed = this.#listed.get(news.ask) ?? [];
        this.#listed.delete(news.ask);
        if (news.problem !== undefined) this.#around.noteRefusal(news.problem);
        return (transaction, shared) => finishAnswer(transaction, shared, news, listed);
      }
      case "assigned":
        this.#assigned.set(news.fence[0], { ...news, lines: [] });
        return undefined;
      case "logged": {
        const line = { ...this.#prove(news), index: news.index, ageMs: news.ageMs };
        return news.isForRunner ? this.#readAsRunner(news.job, line) : this.#readAsOrigin(news.job, line);
      }
      case "standing":
        return (transaction) => noteStanding(transaction, body, news);
      case "fenced":
        if (this.#assigned.get(news.fence[0])?.fence[1] === news.fence[1]) this.#assigned.delete(news.fence[0]);
        return (transaction) => fenceOff(transaction, body, news.fence);
      case "lost":
        return (transaction) => {
          const placement = findJob(transaction, news.job);
          const error = new CursorsError(
            "PLACEMENT_LOST",
            "the hub no longer has the exec, which may have run in part",
          );
          if (placement !== undefined) failPlaced(transaction, body, placement, error);
        };
    }
  }

  #readAsOrigin(job: string, line: Line): Change | undefined {
    const lines = gather(this.#parts, job, line);
    if (line.record.type === "log" && line.record.ends === "nothing") return undefined;
    this.#parts.delete(job);
    return (transaction) => followJob(transaction, this.#around.body, job, lines);
  }

  #readAsRunner(job: string, line: Line): Change | undefined {
    const { body, offer } = this.#around;
    const assigned = this.#assigned.get(job);
    if (assigned === undefined) {
      const isCancel = line.record.type === "cancel" && line.record.job === job;
      return isCancel ? (transaction) => cancelGuest(transaction, body, job) : undefined;
    }
    if (assigned.lines.push(line) < assigned.length) return undefined;
    this.#assigned.delete(job);
    return (transaction, shared) => {
      if (!adopt(transaction, body, shared, offer, assigned.fence, assigned.lines))
        transaction.afterCommit(this.#onDeclined);
    };
  }

  #prove({ seal: id, position, record: encoded }: Signed): Proven {
    const seal = this.#seals.get(id);
    if (seal === undefined || !isUnderSeal(seal, position, encoded))
      throw forged("the hub sent a record that nobody signed");
    return { seal, position, encoded, record: readRecord(encoded, seal.body) };
  }

  #item(item: Item): ProvenItem {
    const { seal, position, encoded, record } = this.#prove(item);
    if (record.type !== "publish") throw forged("the hub sent another kind of record as a tuple");
    const { turn, ageMs, ttlMs, leaseMs } = item;
    return { seal, position, encoded, record, turn, ageMs, ttlMs, leaseMs };
  }
}

function gather<Key, Piece>(pieces: Map<Key, Piece[]>, key: Key, piece: Piece): Piece[] {
  const gathered = pieces.get(key) ?? [];
  pieces.set(key, gathered);
  gathered.push(piece);
  return gathered;
}
