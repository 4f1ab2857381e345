// From one welcome until the next challenge or the end of the socket. The body catches up first, and only then sends
// and asks, so nothing that waits on the scope goes on from a stale view.

import { dropAsk } from "../../dataspace/shared/asks.ts";
import { mayWrite } from "../../dataspace/shared/records.ts";
import { lacksRight } from "../../dataspace/shared/scopes.ts";
import { malformed } from "../checks.ts";
import { Offers } from "../exec/offers.ts";
import { hasPlacingToDo, placeWaiting } from "../exec/placer.ts";
import type { NewsFrame, Problem, ToHub, Welcome } from "../frames.ts";
import { NEWS_WINDOW_BYTES } from "../limits.ts";
import { forged } from "../records.ts";
import { isExpected, storeReceipt } from "./receipts.ts";
import { type Change, type Own, Receiver } from "./receiver.ts";
import { noteCaughtUp, resume } from "./resume.ts";
import { type InFlight, Sender } from "./sender.ts";
import type { Surroundings } from "./surroundings.ts";
import { firstQueuedKey } from "./view.ts";

export interface ConversationListener {
  /** Gives the frame's size. */
  send(frame: ToHub): number;
  onCaughtUp(): void;
  onStored(): void;
  onFault(error: unknown): void;
}

const HUB_BEHIND: Problem = {
  code: "HUB_BEHIND",
  message:
    "the hub has lost records that it had receipted, as a new or restored one has; tuples and mail are not sent again",
};

interface Arrival {
  frame: NewsFrame;
  bytes: number;
  checked: Promise<unknown>;
  isTrue?: boolean;
}

export class Conversation {
  readonly #around: Surroundings;
  readonly #listener: ConversationListener;
  readonly #welcome: Welcome;
  readonly #receiver: Receiver;
  readonly #offers: Offers;
  readonly #arrivals: Arrival[] = [];
  /** By number, the frames whose receipts have come and have yet to be stored. */
  readonly #receipted = new Map<number, InFlight>();
  #resumed = new Set<number>();
  #sender: Sender | undefined;
  #storing: Promise<void> | undefined;
  #lastFrame = 0;
  #storedBytes = 0;
  #reportedBytes = 0;
  #lastConsidered = 0;
  #isPlacing = false;
  #cancelPause: (() => void) | undefined;
  #onLeft: (() => void) | undefined;
  #hasEnded = false;

  constructor(around: Surroundings, welcome: Welcome, listener: ConversationListener) {
    this.#around = around;
    this.#listener = listener;
    this.#welcome = welcome;
    this.#offers = new Offers(around);
    this.#receiver = new Receiver(around, () => this.#offers.noteDeclined());
    this.#watch(this.#resume());
  }

  get isOwed(): boolean {
    return this.#sender?.isOwed ?? true;
  }

  end(): void {
    this.#hasEnded = true;
    this.#sender?.pause(true);
    this.#cancelPause?.();
    this.#onLeft?.();
  }

  /** Resolves once the hub has taken back whatever it had given that will now never be stored. */
  async leave(): Promise<void> {
    const left = new Promise<void>((resolve) => (this.#onLeft = resolve));
    await this.#storing;
    if (this.#sender === undefined || this.#hasEnded) return;
    this.#sender.leave();
    this.#watch(this.#sender.sendAll());
    await left;
  }

  /** For when something has committed. */
  look(): void {
    const sender = this.#sender;
    if (sender === undefined || this.#hasEnded || this.#onLeft !== undefined) return;
    const { body, key, change } = this.#around;
    this.#noteUnsendable();
    const offer = this.#offers.review((advertising) => this.#watch(advertising));
    if (offer !== undefined) sender.offer(offer);
    this.#watch(sender.sendAll());
    if (
      this.#isPlacing ||
      !this.#welcome.rights.includes("exec") ||
      !hasPlacingToDo(body.store, key, this.#lastConsidered)
    )
      return;
    this.#isPlacing = true;
    const placing = change((transaction, shared) => placeWaiting(transaction, body, shared, this.#lastConsidered));
    this.#watch(
      placing.then((last) => {
        this.#lastConsidered = last;
        this.#isPlacing = false;
        this.look();
      }),
    );
  }

  hear(frame: NewsFrame, bytes: number): void {
    if (frame.number <= this.#lastFrame) return;
    if (frame.number > ++this.#lastFrame) throw malformed("a frame from the hub", "one before it is missing");
    // The window opens without waiting for the disk.
    for (const news of frame.news) if (news.type === "receipt") this.#hearReceipt(news);
    if (this.#onLeft !== undefined) return;
    const arrival: Arrival = {
      frame,
      bytes,
      checked: this.#receiver.areSealsTrue(frame).then((isTrue) => (arrival.isTrue = isTrue)),
    };
    this.#arrivals.push(arrival);
    this.#storing ??= this.#storeArrivals().catch((thrown) => this.#fail(thrown));
  }

  async #resume(): Promise<void> {
    const { body, change, noteRefusal } = this.#around;
    const welcome = this.#welcome;
    const { frame, isHubBehind } = await change((transaction, shared) => resume(transaction, body, shared, welcome));
    if (isHubBehind) noteRefusal(HUB_BEHIND);
    for (const refusal of welcome.refusals) if (!isExpected(refusal)) noteRefusal(refusal);
    this.#resumed = new Set(frame.observes.map(({ id }) => id));
    if (!this.#hasEnded) this.#listener.send(frame);
  }

  #hearReceipt({ number, pauseMs }: Extract<Own, { type: "receipt" }>): void {
    const sender = this.#sender;
    const sent = sender?.takeReceipt(number);
    if (sender === undefined || sent === undefined) return;
    this.#receipted.set(number, sent);
    if (sent.isLeaving) this.#onLeft?.();
    if (pauseMs > 0) {
      sender.pause(true);
      this.#cancelPause?.();
      this.#cancelPause = this.#around.body.clock.setTimer(
        () => {
          sender.pause(false);
          this.#watch(sender.sendAll());
        },
        Math.min(pauseMs, 60_000),
      );
    }
    this.#watch(sender.sendAll());
  }

  async #storeArrivals(): Promise<void> {
    const arrivals = this.#arrivals;
    while (arrivals.length > 0) {
      await arrivals[0].checked;
      if (this.#hasEnded || this.#onLeft !== undefined) break;
      const unchecked = arrivals.findIndex(({ isTrue }) => isTrue === undefined);
      const afterwards: (() => void)[] = [];
      const changes = arrivals
        .splice(0, unchecked < 0 ? arrivals.length : unchecked)
        .flatMap(({ frame, bytes, isTrue }) => {
          if (!isTrue) throw forged("the hub sent a seal that its body did not sign");
          this.#storedBytes += bytes;
          return this.#receiver.read(frame, (news) => this.#readOwn(news, afterwards));
        });
      if (changes.length > 0) {
        await this.#around.change((transaction, shared) => {
          for (const change of changes) change(transaction, shared);
        });
      }
      if (this.#hasEnded) break;
      for (const callback of afterwards) callback();
      if (this.#storedBytes - this.#reportedBytes >= NEWS_WINDOW_BYTES / 4) {
        this.#reportedBytes = this.#storedBytes;
        this.#listener.send({ type: "stored", bytes: this.#storedBytes });
      }
      if (changes.length > 0) this.#listener.onStored();
    }
    this.#storing = undefined;
  }

  #readOwn(news: Own, afterwards: (() => void)[]): Change | undefined {
    if (news.type === "caughtUp") {
      afterwards.push(() => this.#begin());
      return noteCaughtUp;
    }
    const sent = this.#receipted.get(news.number);
    this.#receipted.delete(news.number);
    if (sent === undefined || sent.rows.length + sent.unasks.length === 0) return undefined;
    for (const refusal of news.refusals) if (!isExpected(refusal)) this.#around.noteRefusal(refusal);
    afterwards.push(() => this.#sender?.noteStored(sent));
    return (transaction, shared) => {
      if (sent.rows.length > 0) storeReceipt(transaction, this.#around.body, shared, sent.rows, sent, news.refusals);
      for (const key of sent.unasks) dropAsk(transaction, key);
    };
  }

  #begin(): void {
    if (this.#sender !== undefined) return;
    const isWriter = mayWrite(this.#welcome.rights);
    this.#noteUnsendable();
    const send = (frame: ToHub): number => (this.#hasEnded ? 0 : this.#listener.send(frame));
    this.#sender = new Sender(this.#around, this.#welcome, isWriter, this.#resumed, send);
    this.#listener.onCaughtUp();
  }

  /** What a reader publishes stays queued, for a better token. */
  #noteUnsendable(): void {
    const { body, key, name, noteRefusal } = this.#around;
    if (!mayWrite(this.#welcome.rights) && firstQueuedKey(body.store, key) < Number.POSITIVE_INFINITY)
      noteRefusal(lacksRight(name, "assert"));
  }

  #watch(work: Promise<unknown>): void {
    work.catch((thrown) => this.#fail(thrown));
  }

  #fail(thrown: unknown): void {
    if (!this.#hasEnded) this.#listener.onFault(thrown);
  }
}
