// The hub of one scope. Frames are checked as they come, signatures included, and applied in the order in which they
// came, as many as are ready in one transaction. Nothing is sent until that has committed.
//
// Whatever a hub holds in memory, it can do without. When it has none, after hibernating or a failed transaction, it
// challenges every socket again, and each body says what it wants and where it had got to.

import { encodePlain, equalBytes } from "../../values/encoding.ts";
import { CursorsError, messageOf } from "../../values/errors.ts";
import { malformed } from "../checks.ts";
import { type Hello, type Order, readToHub, type ToHub } from "../frames.ts";
import { FRAME_BYTES, HELLO_BYTES } from "../limits.ts";
import { helloText, Verifier } from "../seals.ts";
import { checkOrder, obey, readClaims, requireCurrent, requireUnexpired, unauthorized } from "./admission.ts";
import { checkBatch } from "./batches.ts";
import { type Plan, planResume, planSend, welcome } from "./dialogue.ts";
import type { HubHost, Peer } from "./host.ts";
import { type Line, Lines } from "./lines.ts";
import { Member } from "./member.ts";
import { Scope } from "./scope.ts";
import { readSeal } from "./stored-seals.ts";
import { Tables } from "./tables.ts";

/** Bodies end an entry by their own clocks, so the hub's alarm only has to collect it. */
const EXPIRY_ALARM_MS = 60_000;
/** Neither a timer nor an object's alarm can be set as far ahead as an entry may last. */
const LONGEST_ALARM_MS = 2 ** 31 - 1;
/** What a frame costs to hold, besides its bytes. */
const FRAME_OVERHEAD = 1024;

interface Arrival {
  line: Line;
  bytes: number;
  /** Resolves once `plan` is set. */
  checked: Promise<void>;
  plan?: () => Plan;
}

export class Hub {
  readonly #host: HubHost;
  readonly #tables: Tables;
  readonly #lines: Lines;
  readonly #verifier = new Verifier();
  readonly #inbox: Arrival[] = [];
  readonly #withNews = new Set<Member>();
  #afterCommit: (() => void)[] = [];
  #scope: Scope | undefined;
  #draining: Promise<void> | undefined;

  /** `peers` are the sockets that were open before this hub's memory began. */
  constructor(host: HubHost, peers: Iterable<Peer> = []) {
    this.#host = host;
    this.#tables = new Tables(host);
    this.#lines = new Lines(host, (member) => this.#scope?.remove(member));
    for (const peer of peers) this.#lines.challenge(peer);
  }

  get isIdle(): boolean {
    return this.#lines.isEmpty && this.#draining === undefined;
  }

  open(peer: Peer): void {
    this.#lines.makeRoom();
    this.#lines.challenge(peer);
  }

  /** Resolves once the message has been dealt with. A socket that the hub has ended can no longer make it act. */
  async receive(peer: Peer, message: Uint8Array | string): Promise<void> {
    const line = this.#lines.ofPeer(peer);
    if (line === undefined) return;
    if (line.member !== undefined) line.heardAt = this.#host.now();
    if (typeof message !== "string") this.#enqueue(line, message);
    await this.upkeep();
  }

  async close(peer: Peer): Promise<void> {
    const line = this.#lines.ofPeer(peer);
    if (line === undefined) return;
    this.#lines.forget(line, this.#host.now());
    await this.upkeep();
  }

  /** Ends what has run out, and deals with whatever has arrived. It never rejects. */
  upkeep(): Promise<void> {
    this.#draining ??= this.#drain();
    return this.#draining;
  }

  #enqueue(line: Line, message: Uint8Array): void {
    // It was sent to the hub as it was before its challenge, and will be sent again.
    const isStale = !line.hasGreeted && line.peer.admitted() !== undefined;
    const bytes = message.length + FRAME_OVERHEAD;
    try {
      if (isStale && message.length > HELLO_BYTES) return;
      if (message.length > (line.member === undefined ? HELLO_BYTES : FRAME_BYTES))
        throw new CursorsError("LIMIT_EXCEEDED", `a frame of ${message.length} bytes is too large`);
      if (line.waitingBytes > FRAME_BYTES)
        throw new CursorsError("RATE_LIMITED", "the body sends without waiting for receipts");
      const frame = readToHub(message);
      // The hub may have hibernated between a challenge and its answer. The body will answer the new one too.
      if (frame.type === "hello" && !equalBytes(frame.nonce, line.nonce)) return;
      const isGreeting = frame.type === "hello" || frame.type === "order";
      if (isGreeting ? line.hasGreeted : isStale) return;
      if (!isGreeting && line.member === undefined) throw malformed("a frame", "it comes before the hub's welcome");
      line.hasGreeted = true;
      const checking = this.#check(line, frame, bytes).catch((thrown) => (): Plan => {
        throw thrown;
      });
      const arrival: Arrival = {
        line,
        bytes,
        checked: checking.then((plan) => {
          arrival.plan = plan;
        }),
      };
      line.waitingBytes += bytes;
      this.#inbox.push(arrival);
    } catch (thrown) {
      this.#lines.drop(line, thrown);
    }
  }

  /** Does the checks that need no tables. What it gives does the rest, in the transaction. */
  async #check(line: Line, frame: ToHub, bytes: number): Promise<() => Plan> {
    if (frame.type === "hello") return this.#checkHello(line, frame);
    if (frame.type === "order") return this.#checkOrder(line, frame);
    const member = line.member as Member;
    const scope = (): Scope => this.#scope as Scope;
    if (frame.type === "resume") return () => planResume(scope(), member, frame);
    if (frame.type === "stored") {
      return () => () => {
        member.feed.noteStored(frame.bytes);
        this.#withNews.add(member);
      };
    }
    const batch = frame.batch && (await checkBatch(this.#verifier, this.#host.scope, member.body, frame.batch));
    return () => planSend(scope(), member, frame, batch, bytes);
  }

  async #checkHello(line: Line, hello: Hello): Promise<() => Plan> {
    const host = this.#host;
    const lines = this.#lines;
    const { body } = hello;
    const claims = readClaims(host, hello.token);
    requireCurrent(this.#tables, claims, host.now());
    if (!(await this.#verifier.isSigned(body, helloText(host.scope, line.nonce), hello.signature)))
      throw unauthorized("the hello is not signed by the body that it names");
    if (hello.isProbe) return () => () => line.peer.send(encodePlain({ type: "probed", rights: claims.rights }));
    if (!this.#tables.exist) this.#tables.create();
    return () => {
      requireCurrent(this.#tables, claims, host.now());
      // Readers with no token must not keep out those who have one.
      const room = hello.token === undefined ? Math.ceil(host.limits.bodies / 2) : host.limits.bodies;
      if (lines.ofBody(body) === undefined && lines.bodyCount >= room)
        throw new CursorsError("HUB_BUSY", `the scope has ${room} bodies already (bodies)`);
      return () => {
        const send = (frame: Uint8Array): void => line.peer.send(frame);
        const member = new Member(body, claims, send, () => this.#withNews.add(member));
        lines.admit(line, member);
        const reply = encodePlain(welcome(this.#scope as Scope, member, hello));
        this.#afterCommit.push(() => send(reply));
      };
    };
  }

  #checkOrder(line: Line, order: Order): () => Plan {
    const lines = this.#lines;
    const revoked = checkOrder(this.#host, order);
    if (!this.#tables.exist) this.#tables.create();
    return () => () => {
      const scope = this.#scope as Scope;
      const gone = lines.ofBody(order.release ?? "");
      if (gone !== undefined)
        lines.drop(gone, new CursorsError("RELEASED", "the owner has put back what the body held"));
      const report = encodePlain(obey(scope, order, revoked));
      for (const other of lines.all())
        lines.refusing(other, () => other.member && requireCurrent(this.#tables, other.member.claims, scope.now));
      this.#afterCommit.push(() => line.peer.send(report));
    };
  }

  async #drain(): Promise<void> {
    do {
      await this.#inbox[0]?.checked;
      await this.#host.gather();
      const waiting = this.#inbox.findIndex(({ plan }) => plan === undefined);
      try {
        this.#turn(this.#inbox.splice(0, waiting < 0 ? this.#inbox.length : waiting));
      } catch (thrown) {
        this.#startOver(thrown);
      }
    } while (this.#inbox.length > 0 || this.#lines.departures.length > 0);
    this.#draining = undefined;
  }

  #turn(arrivals: readonly Arrival[]): void {
    const host = this.#host;
    const lines = this.#lines;
    const now = host.now();
    lines.sweep(now);
    this.#scope ??= this.#tables.exist ? new Scope(host, this.#tables, (body) => lines.heardAt(body)) : undefined;
    const scope = this.#scope;
    if (scope === undefined) {
      lines.departures.length = 0;
      for (const arrival of arrivals) this.#apply(arrival);
      return;
    }
    scope.now = now;
    const { journal, leases, space, views } = scope;
    const before = journal.head;
    host.transact(() => {
      this.#review(scope);
      for (const arrival of arrivals) this.#apply(arrival);
      this.#review(scope);
      if (journal.head > before) journal.trim(scope.limits.journalLength);
    });
    for (const callback of this.#afterCommit.splice(0)) callback();
    if (journal.head > before)
      for (const member of scope.members()) if (views.isMarkDue(member)) this.#withNews.add(member);
    for (const member of this.#withNews) this.#flush(scope, member);
    this.#withNews.clear();
    const alarmAt = Math.min(leases.alarmAt, space.expiryAt + EXPIRY_ALARM_MS);
    if (alarmAt < Number.POSITIVE_INFINITY) host.wakeBy(Math.min(Math.max(alarmAt, now + 1), now + LONGEST_ALARM_MS));
  }

  #review(scope: Scope): void {
    for (const { body, heardAt } of this.#lines.departures.splice(0))
      if (this.#lines.ofBody(body) === undefined) scope.leases.noteGoing(body, heardAt);
    scope.jobs.review();
    scope.leases.review();
    scope.space.expire();
  }

  #apply({ line, bytes, plan }: Arrival): void {
    line.waitingBytes -= bytes;
    if (this.#lines.ofPeer(line.peer) !== line) return;
    const work = this.#lines.refusing(line, () => {
      if (line.member !== undefined) requireUnexpired(line.member.claims, this.#host.now());
      return plan?.();
    });
    work?.();
  }

  #flush(scope: Scope, member: Member): void {
    const line = this.#lines.ofBody(member.body);
    if (line?.member !== member) return;
    this.#lines.refusing(line, () => {
      requireUnexpired(member.claims, scope.now);
      member.feed.flush(
        (key) => readSeal(this.#tables, key),
        () => scope.views.markFor(member),
      );
    });
  }

  /** Memory may now be ahead of the tables. Bodies keep what has no receipt, and come back with it. */
  #startOver(thrown: unknown): void {
    this.#scope = undefined;
    for (const line of this.#lines.all()) this.#lines.drop(line, new Error(`the hub failed: ${messageOf(thrown)}`));
    this.#afterCommit = [];
    this.#lines.departures.length = 0;
    this.#withNews.clear();
    // A listener that throws must not leave the hub stuck.
    queueMicrotask(() => this.#host.report(thrown));
  }
}
