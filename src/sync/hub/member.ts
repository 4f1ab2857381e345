import type { Right } from "../../dataspace/shared/records.ts";
import type { Offer } from "../../scheduler/exec/adverts.ts";
import { CursorsError } from "../../values/errors.ts";
import type { News } from "../frames.ts";
import type { Claims } from "../tokens.ts";
import { AskIndex } from "./ask-index.ts";
import { Feed } from "./feed.ts";
import type { HubLimits } from "./limits.ts";
import type { Asking } from "./patterns.ts";

export interface HeldAsk extends Asking {
  member: Member;
  /** Rises with each ask that the hub hears. */
  order: number;
  /** The entry that has been reserved for it. */
  granted?: { key: number; turn: number };
}

/**
 * One admitted body, for as long as its connection and the hub's memory both last. None of this is stored: a body
 * says it all again whenever it is challenged.
 */
export class Member {
  readonly body: string;
  readonly claims: Claims;
  readonly feed: Feed;
  /** Its row in `hub_members`, which one that only reads never has. */
  key: number | undefined;
  hasResumed = false;
  lastFrame = 0;
  /** Whether it is told of changes as they happen. If not, its feed is replaying the journal, or soon will. */
  isLive = false;
  /** The last mark that it was sent, and whether it has been sent a change since. */
  mark = 0;
  isPastMark = false;
  readonly asks = new Map<number, HeldAsk>();
  readonly askOfTurn = new Map<number, HeldAsk>();
  readonly observes = new AskIndex<HeldAsk>();
  readonly shapes = new Map<string, number>();
  offer: Offer | undefined;
  /** How many jobs it runs, and why it would not run others. */
  load = 0;
  readonly declined = new Map<number, string>();
  /** How much of the log of each job that it placed it has been sent, and whether more is queued. */
  readonly following = new Map<number, { line: number; isQueued: boolean }>();
  /** It has used up its rates until then. */
  #busyUntil = 0;
  #framesInPause = 0;
  readonly #onNews: () => void;

  constructor(body: string, claims: Claims, send: (frame: Uint8Array) => void, onNews: () => void) {
    this.body = body;
    this.claims = claims;
    this.feed = new Feed(send);
    this.#onNews = onNews;
  }

  may(right: Right): boolean {
    return this.claims.rights.includes(right);
  }

  tell(news: News | Iterator<News>, heldKeys = 0): void {
    this.feed.push(news, heldKeys);
    this.#onNews();
  }

  /** How long it must now wait before it sends more. */
  pauseMs(now: number): number {
    return Math.max(0, Math.ceil(this.#busyUntil - now - 1000));
  }

  charge(records: number, bytes: number, limits: HubLimits, now: number): void {
    const seconds = Math.max(records / limits.recordsPerSecond, bytes / limits.bytesPerSecond);
    this.#busyUntil = Math.max(this.#busyUntil, now) + seconds * 1000;
  }

  /** Frames that were on their way when it was told to pause are let through. */
  requireWithinRate(framesOnTheWay: number, now: number): void {
    this.#framesInPause = this.pauseMs(now) > 0 ? this.#framesInPause + 1 : 0;
    if (this.#framesInPause > 2 * framesOnTheWay)
      throw new CursorsError("RATE_LIMITED", "the body went on sending after the hub had told it to pause");
  }
}
