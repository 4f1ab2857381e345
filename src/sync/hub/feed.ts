// What a hub has yet to tell one body. News is sent only while the body has room for it, and what may be long waits
// as a generator that reads the tables when its turn comes. So a slow body costs the hub a window, and no more.

import { encodePlain } from "../../values/encoding.ts";
import type { News, NewsFrame } from "../frames.ts";
import { BATCH_BYTES, NEWS_WINDOW_BYTES } from "../limits.ts";
import type { Seal } from "../seals.ts";

const NEWS_BYTES = 80;
/** About what it costs to hold a piece of news or a generator, in keys. */
const PLACE_KEYS = 32;
const REMEMBERED_SEALS = 256;

export type SealReader = (key: number) => (Seal & { id: number }) | undefined;

function sizeOf(news: News): number {
  return NEWS_BYTES * ("names" in news ? news.names.length + 1 : 1) + ("record" in news ? news.record.length : 0);
}

export class Feed {
  /** How many pieces of news are waiting, with the keys that generators hold counted as parts of one. */
  backlog = 0;
  readonly #send: (frame: Uint8Array) => void;
  #queue: { news: News | Iterator<News>; weight: number }[] = [];
  #next = 0;
  /** These go ahead of the rest, and whatever the window says: a body sends nothing more without them. */
  #receipts: News[] = [];
  #queuedBytes = 0;
  #sentBytes = 0;
  #storedBytes = 0;
  #number = 0;
  readonly #sentSeals = new Set<number>();

  constructor(send: (frame: Uint8Array) => void) {
    this.#send = send;
  }

  get isEmpty(): boolean {
    return this.#next === this.#queue.length;
  }

  get isBackedUp(): boolean {
    return this.#queuedBytes > NEWS_WINDOW_BYTES;
  }

  push(news: News | Iterator<News>, heldKeys: number): void {
    if ("type" in news && news.type === "receipt") {
      this.#receipts.push(news);
      return;
    }
    const weight = 1 + Math.floor(heldKeys / PLACE_KEYS);
    this.backlog += weight;
    this.#queue.push({ news, weight });
    if ("type" in news) this.#queuedBytes += sizeOf(news);
  }

  noteStored(bytes: number): void {
    this.#storedBytes = Math.max(this.#storedBytes, Math.min(bytes, this.#sentBytes));
  }

  /** `last` gives what should end a frame that has emptied the queue. */
  flush(readSeal: SealReader, last: () => News | undefined): void {
    for (;;) {
      const dropsSeals = this.#sentSeals.size > REMEMBERED_SEALS;
      const frame: NewsFrame = { type: "news", number: this.#number + 1, dropsSeals, seals: [], news: this.#receipts };
      this.#receipts = [];
      const hasRoom = this.#sentBytes - this.#storedBytes < NEWS_WINDOW_BYTES;
      if (frame.news.length === 0 && !hasRoom) return;
      const seals = dropsSeals ? new Set<number>() : this.#sentSeals;
      if (hasRoom) this.#fill(frame, seals, readSeal);
      const ending = this.isEmpty ? last() : undefined;
      if (ending !== undefined) frame.news.push(ending);
      if (frame.news.length === 0) return;
      if (dropsSeals) this.#sentSeals.clear();
      for (const { id } of frame.seals) this.#sentSeals.add(id);
      const encoded = encodePlain(frame);
      this.#number++;
      this.#sentBytes += encoded.length;
      this.#send(encoded);
    }
  }

  #fill(frame: NewsFrame, seals: Set<number>, readSeal: SealReader): void {
    for (let bytes = 0; bytes < BATCH_BYTES; ) {
      const news = this.#take();
      if (news === undefined) return;
      if ("seal" in news && !seals.has(news.seal)) {
        const seal = readSeal(news.seal);
        // The record has ended and been trimmed while it waited here.
        if (seal === undefined) continue;
        seals.add(seal.id);
        frame.seals.push(seal);
        bytes += seal.digests.length;
      }
      frame.news.push(news);
      bytes += sizeOf(news);
    }
  }

  #take(): News | undefined {
    while (!this.isEmpty) {
      const first = this.#queue[this.#next].news;
      const news = "type" in first ? first : first.next().value;
      if (news === first) this.#queuedBytes -= sizeOf(news);
      if (news === first || news === undefined) this.#advance();
      if (news !== undefined) return news;
    }
    return undefined;
  }

  #advance(): void {
    this.backlog -= this.#queue[this.#next].weight;
    if (++this.#next * 2 < this.#queue.length) return;
    this.#queue = this.#queue.slice(this.#next);
    this.#next = 0;
  }
}
