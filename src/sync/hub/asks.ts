// The waits, queries and observations of the bodies that are connected. The oldest entry goes to the oldest ask.

import { READABLE } from "../../dataspace/search.ts";
import { RIGHT_TO_ASK } from "../../dataspace/shared/records.ts";
import { lacksRight } from "../../dataspace/shared/scopes.ts";
import { CONSUMER } from "../../dataspace/waiters.ts";
import type { Mode } from "../../executor/space-packet.ts";
import { isAdvertPattern } from "../../scheduler/exec/adverts.ts";
import type { News, Problem } from "../frames.ts";
import { ASK_CHARACTERS } from "../limits.ts";
import { AskIndex } from "./ask-index.ts";
import { type Entry, itemOf, readEntry, search, tupleOf } from "./entries.ts";
import type { HeldAsk, Member } from "./member.ts";
import type { Asking } from "./patterns.ts";
import type { Scope } from "./scope.ts";

type Waiting = Exclude<Mode, "query" | "observe">;

export class Asks {
  readonly #scope: Scope;
  readonly #waiting: Record<Waiting, AskIndex<HeldAsk>> = {
    interest: new AskIndex(),
    take: new AskIndex(),
    receive: new AskIndex(),
    exchange: new AskIndex(),
  };
  #order = 0;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** Gives the ask as it is held, or tells the member why it is not. */
  admit(member: Member, asking: Asking): HeldAsk | undefined {
    const problem = this.#problemWith(member, asking);
    if (problem !== undefined) member.tell({ type: "answered", ask: asking.id, problem });
    if (problem !== undefined || member.asks.has(asking.id)) return undefined;
    const ask = Object.assign(asking, { member, order: ++this.#order });
    member.asks.set(ask.id, ask);
    member.shapes.set(ask.shape, (member.shapes.get(ask.shape) ?? 0) + 1);
    if (ask.mode === "observe") this.#scope.views.observe(ask);
    return ask;
  }

  answer(ask: HeldAsk): void {
    const { tables, views, space } = this.#scope;
    const { member, mode } = ask;
    if (mode === "observe") {
      member.tell(views.snapshot(ask));
      return;
    }
    const found = search(tables, ask, () => this.#scope.chargeSearch(member));
    if (mode === "query") {
      this.#list(ask, found);
      return;
    }
    const entry = found.next().value;
    if (entry === undefined) {
      this.#waiting[mode].add(ask);
      if (ask.isTimed) member.tell({ type: "answered", ask: ask.id });
    } else if (mode === "interest") {
      this.#show(ask, entry);
    } else {
      space.reserve(entry, member);
      this.grant(ask, entry);
    }
  }

  /** Shows an arrival to every reader that waits for it, and gives the oldest ask that would consume it. */
  offer(entry: Entry): HeldAsk | undefined {
    const consumer = CONSUMER[entry.sort];
    if (READABLE.includes(entry.sort) && !this.#waiting.interest.isEmpty) {
      for (const asks of this.#waiting.interest.matching(tupleOf(entry)))
        for (const ask of asks) this.#show(ask, entry);
    }
    if (consumer === undefined || this.#waiting[consumer].isEmpty) return undefined;
    let oldest: HeldAsk | undefined;
    for (const [first] of this.#waiting[consumer].matching(tupleOf(entry)))
      if (oldest === undefined || first.order < oldest.order) oldest = first;
    return oldest;
  }

  /** The ask is remembered until the reservation ends, in case its wait has ended first. */
  grant(ask: HeldAsk, { key, turn }: Entry): void {
    this.#waiting[ask.mode as Waiting].delete(ask);
    ask.granted = { key, turn };
    ask.member.askOfTurn.set(turn, ask);
    ask.member.tell(this.#read("granted", ask.id, [key], turn));
  }

  noteSettled(member: Member, turn: number): void {
    const ask = member.askOfTurn.get(turn);
    if (ask !== undefined) this.#forget(ask);
  }

  /** A body withdraws only an ask whose grant it has not used, and never will. */
  withdraw(member: Member, ids: readonly number[]): void {
    const asks = ids.flatMap((id) => member.asks.get(id) ?? []);
    for (const ask of asks) this.#forget(ask);
    const grants = asks.flatMap(({ granted }) => granted ?? []).sort((left, right) => left.key - right.key);
    for (const { key, turn } of grants) this.#scope.space.release(key, turn);
  }

  /** What has been reserved for the member stays so. */
  forgetAll(member: Member): void {
    for (const ask of member.asks.values()) this.#forget(ask);
  }

  #forget(ask: HeldAsk): void {
    const { member, mode, shape } = ask;
    if (mode === "observe") this.#scope.views.unobserve(ask);
    else if (mode !== "query") this.#waiting[mode].delete(ask);
    member.asks.delete(ask.id);
    if (ask.granted !== undefined) member.askOfTurn.delete(ask.granted.turn);
    const others = (member.shapes.get(shape) as number) - 1;
    if (others === 0) member.shapes.delete(shape);
    else member.shapes.set(shape, others);
  }

  #show(ask: HeldAsk, { key }: Entry): void {
    this.#waiting.interest.delete(ask);
    ask.member.tell(this.#match(ask, key));
  }

  /** If the entry has been trimmed by the time that the body has room for it, the ask waits for another. */
  *#match(ask: HeldAsk, key: number): Generator<News, undefined> {
    if (ask.member.asks.get(ask.id) !== ask) return;
    const news = this.#read("matched", ask.id, [key]).next().value;
    if (news === undefined) {
      this.answer(ask);
      return;
    }
    this.#forget(ask);
    yield news;
  }

  /** The matches are those of this moment, however long they take to send. */
  #list(ask: HeldAsk, found: Iterable<Entry>): void {
    const { member, id, limit: [most, mostBytes] = [0, 0] } = ask;
    const keys: number[] = [];
    let bytes = 0;
    for (const { key, record } of most === 0 ? [] : found) {
      this.#scope.chargeSearch(member);
      bytes += record.length;
      if (keys.push(key) === most || bytes > mostBytes) break;
    }
    this.#forget(ask);
    if (bytes <= mostBytes) member.tell(this.#read("listed", id, keys), keys.length);
    member.tell({ type: "answered", ask: id, isCut: bytes > mostBytes });
  }

  *#read(
    type: "granted" | "matched" | "listed",
    ask: number,
    keys: number[],
    turn?: number,
  ): Generator<News, undefined> {
    for (const key of keys) {
      const entry = readEntry(this.#scope.tables, key);
      const isStale = turn !== undefined && entry?.turn !== turn;
      if (entry !== undefined && !isStale) yield { type, ask, ...itemOf(entry, this.#scope.now) };
    }
  }

  #problemWith(member: Member, ask: Asking): Problem | undefined {
    const { limits, name } = this.#scope;
    const right = RIGHT_TO_ASK[ask.mode];
    if (!member.may(right) && !(ask.mode === "observe" && member.may("exec") && isAdvertPattern(ask))) {
      const { code, message } = lacksRight(name, right);
      return { code, message };
    }
    if (ask.shape.length + ask.constants.length > ASK_CHARACTERS)
      return { code: "LIMIT_EXCEEDED", message: `a hub takes a pattern of ${ASK_CHARACTERS} characters at most` };
    const over = (limit: "asksPerBody" | "shapesPerBody", what: string): Problem => ({
      code: "LIMIT_EXCEEDED",
      message: `the hub holds ${limits[limit]} ${what} for one body at most (${limit})`,
    });
    if (member.asks.size >= limits.asksPerBody) return over("asksPerBody", "waits");
    const isNewShape = !member.shapes.has(ask.shape);
    return isNewShape && member.shapes.size >= limits.shapesPerBody
      ? over("shapesPerBody", "shapes of pattern")
      : undefined;
  }
}
