// Sends a hub the journal and the asks, within a window. It reads only what has committed, and writes nothing.

import { type JournalRow, lastJournalKey } from "../../dataspace/shared/journal.ts";
import type { Offer } from "../../scheduler/exec/adverts.ts";
import { fenceOf, selectGuestsOfScope } from "../../scheduler/exec/guests.ts";
import { sql } from "../../store/sql.ts";
import type { Ask, Send } from "../frames.ts";
import { ASKS_PER_FRAME, BATCH_BYTES, BATCH_RECORDS, SEND_WINDOW_BYTES, SEND_WINDOW_FRAMES } from "../limits.ts";
import { chainOf, headOf, sealText } from "../seals.ts";
import { type ChainEnd, readJournal } from "./receipts.ts";
import { type AskRow, OPEN_ASKS, toAsk } from "./resume.ts";
import type { Surroundings } from "./surroundings.ts";

/** A frame that has yet to be receipted. */
export interface InFlight extends ChainEnd {
  rows: JournalRow[];
  unasks: number[];
  bytes: number;
  isLeaving: boolean;
}

const selectAsks = sql<[scope: number, after: number], AskRow>(
  `${OPEN_ASKS} AND key > ? ORDER BY key LIMIT ${ASKS_PER_FRAME}`,
);
const selectEnded = sql<[scope: number, isObserve: number, limit: number], { key: number }>(
  "SELECT key FROM scope_asks INDEXED BY scope_asks_by_interest WHERE interest IS NULL AND scope = ? AND (mode = 'observe') = ? LIMIT ?",
);
const selectTurns = sql<[scope: string], { turn: number }>(
  "SELECT turn FROM cursor_tuples WHERE scope = ? AND turn IS NOT NULL AND status = 'reserved'",
);

export class Sender {
  /** How much of the chain has a stored receipt. */
  storedSequence: number;
  readonly #around: Surroundings;
  readonly #send: (frame: Send) => number;
  readonly #mayWrite: boolean;
  readonly #resumed: ReadonlySet<number>;
  readonly #inFlight = new Map<number, InFlight>();
  /** Asks whose end has been sent, and whose rows have yet to go. */
  readonly #unasked = new Set<number>();
  #chain: ChainEnd;
  #lastKey = 0;
  #lastAsk = 0;
  #number = 0;
  #bytesInFlight = 0;
  /** It is true of the journal as far as `after`, and so is sent behind that. */
  #holding: { after: number; holding: NonNullable<Send["holding"]> } | undefined;
  #offer: Offer | undefined;
  #isLeaving = false;
  #isSending = false;
  #isPaused = false;

  /** `resumed` are the asks that the hub has been told of already. `send` gives the frame's size. */
  constructor(
    around: Surroundings,
    chain: ChainEnd,
    mayWrite: boolean,
    resumed: ReadonlySet<number>,
    send: (frame: Send) => number,
  ) {
    this.#around = around;
    this.#chain = chain;
    this.storedSequence = chain.sequence;
    this.#mayWrite = mayWrite;
    this.#resumed = resumed;
    this.#send = send;
    this.#noteHolding();
  }

  get isOwed(): boolean {
    return this.#inFlight.size > 0;
  }

  offer(offer: Offer): void {
    this.#offer = offer;
  }

  /** Call it once no more news will be stored. */
  leave(): void {
    this.#isLeaving = true;
    this.#noteHolding();
  }

  pause(isPaused: boolean): void {
    this.#isPaused = isPaused;
  }

  /** Nothing if the frame has had its receipt before. */
  takeReceipt(number: number): InFlight | undefined {
    const sent = this.#inFlight.get(number);
    this.#inFlight.delete(number);
    this.#bytesInFlight -= sent?.bytes ?? 0;
    return sent;
  }

  noteStored({ sequence, unasks }: InFlight): void {
    this.storedSequence = sequence;
    for (const key of unasks) this.#unasked.delete(key);
  }

  async sendAll(): Promise<void> {
    if (this.#isSending) return;
    this.#isSending = true;
    const { body, name, sign } = this.#around;
    try {
      while (!this.#isPaused && this.#inFlight.size < SEND_WINDOW_FRAMES && this.#bytesInFlight < SEND_WINDOW_BYTES) {
        const next = body.store.read(() => this.#gather());
        if (next === undefined) return;
        const { frame, rows } = next;
        if (rows.length > 0) {
          const { sequence, head: previous } = this.#chain;
          const records = rows.map(({ record }) => record);
          const seal = { first: sequence + 1, digests: chainOf(previous, records) };
          this.#chain = { sequence: sequence + rows.length, head: headOf(seal.digests) };
          frame.batch = { first: seal.first, previous, records, signature: await sign(sealText(name, seal)) };
        }
        const bytes = this.#send(frame);
        this.#bytesInFlight += bytes;
        this.#inFlight.set(frame.number, {
          ...this.#chain,
          rows,
          unasks: frame.unasks,
          bytes,
          isLeaving: frame.isLeaving === true,
        });
      }
    } finally {
      this.#isSending = false;
    }
  }

  #noteHolding(): void {
    const { body, key, name } = this.#around;
    const { store } = body;
    this.#holding = store.read(() => ({
      after: lastJournalKey(store),
      holding: {
        turns: store
          .use(selectTurns)
          .all(name)
          .map(({ turn }) => turn),
        jobs: store.use(selectGuestsOfScope).all(key).map(fenceOf),
      },
    }));
  }

  #gather(): { frame: Send; rows: JournalRow[] } | undefined {
    const { rows, unsentKey } = this.#gatherRows();
    const now = this.#around.body.clock.now();
    const frame: Send = {
      type: "send",
      number: this.#number + 1,
      now,
      sequence: this.storedSequence,
      unasks: [],
      asks: [],
    };
    if (this.#holding !== undefined && this.#holding.after < unsentKey) {
      frame.holding = this.#holding.holding;
      frame.isLeaving = this.#isLeaving || undefined;
      this.#holding = undefined;
    }
    // The hub gives nothing until it has taken back what this body never got.
    if (this.#holding === undefined && !this.#isLeaving) {
      frame.offer = this.#offer;
      this.#offer = undefined;
      this.#gatherUnasks(frame, false);
      // Another observation may be relying on rows that the ended one brought, so the hub must have that first.
      if (frame.unasks.length < ASKS_PER_FRAME && this.#gatherAsks(frame.asks, unsentKey))
        this.#gatherUnasks(frame, true);
    }
    if (rows.length + frame.unasks.length + frame.asks.length === 0 && !frame.holding && !frame.offer) return undefined;
    this.#number++;
    return { frame, rows };
  }

  #gatherRows(): { rows: JournalRow[]; unsentKey: number } {
    const rows: JournalRow[] = [];
    let bytes = 0;
    for (const row of this.#mayWrite ? readJournal(this.#around.body.store, this.#around.key, this.#lastKey) : []) {
      const isFull = rows.length >= BATCH_RECORDS || bytes >= BATCH_BYTES;
      if (isFull && !rows[rows.length - 1].isJoined) return { rows, unsentKey: row.key };
      rows.push(row);
      bytes += row.record.length;
      this.#lastKey = row.key;
    }
    return { rows, unsentKey: Number.POSITIVE_INFINITY };
  }

  #gatherUnasks({ unasks }: Send, ofObserves: boolean): void {
    const { body, key: scope } = this.#around;
    for (const { key } of body.store
      .use(selectEnded)
      .all(scope, Number(ofObserves), this.#unasked.size + ASKS_PER_FRAME)) {
      if (this.#unasked.has(key) || unasks.length === ASKS_PER_FRAME) continue;
      this.#unasked.add(key);
      unasks.push(key);
    }
  }

  /** True if none is left. */
  #gatherAsks(asks: Ask[], unsentKey: number): boolean {
    const { body, key: scope } = this.#around;
    for (let bytes = 0; ; ) {
      const rows = body.store.use(selectAsks).all(scope, this.#lastAsk);
      for (const row of rows) {
        if (row.after >= unsentKey || bytes >= BATCH_BYTES || asks.length === ASKS_PER_FRAME) return false;
        this.#lastAsk = row.key;
        if (this.#resumed.has(row.key)) continue;
        asks.push(toAsk(row));
        bytes += row.question.length;
      }
      if (rows.length < ASKS_PER_FRAME) return true;
    }
  }
}
