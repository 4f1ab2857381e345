// A body's view is what it has published and what it observes. It is kept up to date by changes as they happen; by
// the journal, if it has fallen behind or been away; and by comparing ranges, if the journal no longer goes back so far.

import { READABLE } from "../../dataspace/search.ts";
import { equalBytes } from "../../values/encoding.ts";
import { CursorsError } from "../../values/errors.ts";
import type { Ending, News, Range } from "../frames.ts";
import { digestOfNames, LAST_NAME } from "../ranges.ts";
import { AskIndex } from "./ask-index.ts";
import { type Entry, itemOf, search, tupleOf } from "./entries.ts";
import type { Journal } from "./journal.ts";
import type { HeldAsk, Member } from "./member.ts";
import type { Scope } from "./scope.ts";

/** A body that has heard of nothing is still told how far the journal has come, this often. */
const MARK_EVERY = 1024;
const NAMES_AT_ONCE = 1024;

function isReadable({ sort }: Entry): boolean {
  return READABLE.includes(sort);
}

function isInView(member: Member, entry: Entry): boolean {
  if (entry.member === member.key) return true;
  return isReadable(entry) && !member.observes.isEmpty && member.observes.matching(tupleOf(entry)).length > 0;
}

/** A publisher knows of its own arrivals, renewals and retractions. */
function isOwnDoing(member: Member, entry: Entry, at: number, ending: Ending | null): boolean {
  if (entry.member !== member.key) return false;
  return ending === "retracted" || (ending === null && (at === entry.key || entry.sort === "assertion"));
}

export class Views {
  readonly #scope: Scope;
  readonly #journal: Journal;
  readonly #observes = new AskIndex<HeldAsk>();

  constructor(scope: Scope) {
    this.#scope = scope;
    this.#journal = scope.journal;
  }

  observe(ask: HeldAsk): void {
    this.#observes.add(ask);
    ask.member.observes.add(ask);
  }

  unobserve(ask: HeldAsk): void {
    this.#observes.delete(ask);
    ask.member.observes.delete(ask);
  }

  /** Tells of the change that has just been numbered. */
  announce(entry: Entry, ending: Ending | null): void {
    const at = this.#journal.head;
    const audience = new Set<Member>();
    const publisher = this.#scope.memberByKey(entry.member);
    if (publisher !== undefined) audience.add(publisher);
    if (isReadable(entry) && !this.#observes.isEmpty) {
      for (const asks of this.#observes.matching(tupleOf(entry))) for (const ask of asks) audience.add(ask.member);
    }
    let news: News | undefined;
    for (const member of audience) {
      if (!member.isLive || isOwnDoing(member, entry, at, ending)) continue;
      if (member.feed.isBackedUp) {
        this.replay(member, at - 1, true);
      } else {
        news ??= this.#newsOf(entry, ending);
        member.isPastMark = true;
        member.tell(news);
      }
    }
  }

  /** For the end of a frame, when all that came before has been sent. */
  markFor(member: Member): News | undefined {
    const { head, headName } = this.#journal;
    if (!member.isLive || !(member.isPastMark || this.isMarkDue(member))) return undefined;
    member.isPastMark = false;
    member.mark = head;
    return { type: "mark", mark: head, name: headName };
  }

  isMarkDue(member: Member): boolean {
    return (
      member.isLive && this.#journal.head - member.mark >= Math.min(MARK_EVERY, this.#scope.limits.journalLength / 2)
    );
  }

  replay(member: Member, mark: number, isGapless: boolean): void {
    member.isLive = false;
    member.tell(this.#replay(member, mark, isGapless));
  }

  *#replay(member: Member, from: number, isGapless: boolean): Generator<News, undefined> {
    const journal = this.#journal;
    for (let mark = from; ; ) {
      if (mark < journal.horizon)
        throw new CursorsError("FELL_BEHIND", "the body reads more slowly than the scope changes");
      const page = journal.pageAfter(mark);
      if (page.length === 0) break;
      for (const change of page) {
        const { at, ending } = change;
        mark = at;
        // A body that has been away must not act on what is no longer so.
        const isOutdated = ending === null && change.status !== "live" && !isGapless;
        if (isOutdated || isOwnDoing(member, change, at, ending) || !isInView(member, change)) continue;
        yield this.#newsOf({ ...change, turn: at }, ending);
      }
    }
    member.isLive = true;
    member.isPastMark = member.mark !== journal.head;
  }

  /** The present matches of a new observation. */
  *snapshot(ask: HeldAsk): Generator<News, undefined> {
    const { member } = ask;
    for (const entry of search(this.#scope.tables, ask, () => this.#scope.chargeSearch(member))) {
      if (member.asks.get(ask.id) !== ask) return;
      if (entry.member !== member.key) yield this.#newsOf(entry, null);
    }
    yield { type: "answered", ask: ask.id };
  }

  /** Sends the ranges in which the body's view differs from what it should be. */
  *reconcile(member: Member, ranges: readonly Range[]): Generator<News, undefined> {
    const journal = this.#journal;
    let from = "";
    for (const { to, digest } of ranges) {
      const names = function* (): Generator<string> {
        for (const entry of journal.liveBetween(from, to ?? LAST_NAME)) if (isInView(member, entry)) yield entry.name;
      };
      if (!equalBytes(digestOfNames(names()), digest)) yield* this.#resend(member, from, to);
      if (to === undefined || to <= from) return;
      from = to;
    }
  }

  *#resend(member: Member, after: string, to: string | undefined): Generator<News, undefined> {
    let from = after;
    let names: string[] = [];
    for (const entry of this.#journal.liveBetween(after, to ?? LAST_NAME)) {
      if (!isInView(member, entry)) continue;
      yield this.#newsOf(entry, null);
      if (names.push(entry.name) < NAMES_AT_ONCE) continue;
      yield { type: "only", from, to: entry.name, names };
      from = entry.name;
      names = [];
    }
    yield { type: "only", from, to, names };
  }

  #newsOf(entry: Entry, ending: Ending | null): News {
    if (ending !== null) return { type: "removed", name: entry.name, turn: entry.turn, ending };
    return { type: "added", ...itemOf(entry, this.#scope.now) };
  }
}
