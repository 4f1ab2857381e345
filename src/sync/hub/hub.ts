// The hub of one scope. Frames are checked as they come, signatures included, and applied in the order in which they
// came, as many as are ready in one transaction. Nothing is sent until that has committed.
//
// Whatever a hub holds in memory, it can do without. When it has none, after hibernating or a failed transaction, it
// challenges every socket again, and each body says what it wants and where it had got to.

import { randomBytes } from "@noble/hashes/utils.js";
import { encodePlain } from "../../values/encoding.ts";
import { CursorsError, messageOf } from "../../values/errors.ts";
import { type Hello, type Order, readToHub, type ToBody, type ToHub } from "../frames.ts";
import { FRAME_BYTES, HELLO_BYTES, MOST_SILENCE_MS, PROTOCOL_VERSION } from "../limits.ts";
import { helloText, Verifier } from "../seals.ts";
import { checkOrder, obey, readClaims, requireCurrent, requireUnexpired, unauthorized } from "./admission.ts";
import { checkBatch } from "./batches.ts";
import { type Plan, planResume, planSend, welcome } from "./dialogue.ts";
import type { HubHost, Peer } from "./host.ts";
import { Member } from "./member.ts";
import { Scope } from "./scope.ts";
import { readSeal } from "./stored-seals.ts";
import { Tables } from "./tables.ts";

/** A socket that has been silent this long is closed, so that nothing more is reserved for it. */
const DEAD_AFTER_MS = 2 * MOST_SILENCE_MS;
const SWEEP_EVERY_MS = 1000;
/** Bodies end an entry by their own clocks, so the hub's alarm only has to collect it. */
const EXPIRY_ALARM_MS = 60_000;
/** What a frame costs to hold, besides its bytes. */
const FRAME_OVERHEAD = 1024;

interface Line {
  readonly peer: Peer;
  nonce: Uint8Array;
  heardAt: number;
  /** The body that has said hello since the challenge, whether or not that has been checked yet. */
  greeter: string | undefined;
  member: Member | undefined;
  waitingBytes: number;
}

interface Arrival {
  line: Line;
  nonce: Uint8Array;
  bytes: number;
  /** Resolves once `plan` is set. */
  checked: Promise<void>;
  plan?: () => Plan;
}

export class Hub {
  readonly #host: HubHost;
  readonly #tables: Tables;
  readonly #verifier = new Verifier();
  readonly #lines = new Map<Peer, Line>();
  /** The line on which each body was last admitted. */
  readonly #lineOf = new Map<string, Line>();
  readonly #inbox: Arrival[] = [];
  readonly #withNews = new Set<Member>();
  #afterCommit: (() => void)[] = [];
  #departures: { body: string; heardAt: number }[] = [];
  #scope: Scope | undefined;
  #draining: Promise<void> | undefined;
  #sweptAt = 0;

  /** `peers` are the sockets that were open before this hub's memory began. */
  constructor(host: HubHost, peers: Iterable<Peer> = []) {
    this.#host = host;
    this.#tables = new Tables(host);
    for (const peer of peers) this.#challenge(peer);
  }

  get isIdle(): boolean {
    return this.#lines.size === 0 && this.#draining === undefined;
  }

  open(peer: Peer): void {
    const { bodies } = this.#host.limits;
    // Strangers who never say hello must not keep members out.
    const stranger = this.#lines.size < 2 * bodies ? undefined : [...this.#lines.values()].find((line) => !line.member);
    if (stranger !== undefined) this.#drop(stranger, new CursorsError("HUB_BUSY", "too many sockets are open"));
    this.#challenge(peer);
  }

  /** Resolves once the message has been dealt with. It never rejects. */
  receive(peer: Peer, message: Uint8Array | string): Promise<void> {
    const line = this.#lines.get(peer);
    if (line?.member !== undefined) line.heardAt = this.#host.now();
    if (line !== undefined && typeof message !== "string") this.#enqueue(line, message);
    return this.upkeep();
  }

  close(peer: Peer): Promise<void> {
    const line = this.#lines.get(peer);
    if (line !== undefined) this.#forget(line, this.#host.now());
    return this.upkeep();
  }

  /** Ends what has run out, and deals with whatever has arrived. */
  upkeep(): Promise<void> {
    this.#draining ??= this.#drain();
    return this.#draining;
  }

  #challenge(peer: Peer): void {
    const admitted = peer.admitted();
    const heardAt = admitted?.at ?? this.#host.now();
    const line = { peer, nonce: randomBytes(16), heardAt, greeter: undefined, member: undefined, waitingBytes: 0 };
    this.#lines.set(peer, line);
    if (admitted !== undefined) this.#lineOf.set(admitted.body, line);
    peer.send(encodePlain({ type: "challenge", version: PROTOCOL_VERSION, nonce: line.nonce } satisfies ToBody));
  }

  #enqueue(line: Line, message: Uint8Array): void {
    const { greeter } = line;
    // It was sent to the hub as it was before its challenge, and will be sent again.
    const isStale = greeter === undefined && line.peer.admitted() !== undefined;
    const bytes = message.length + FRAME_OVERHEAD;
    try {
      if (isStale && message.length > HELLO_BYTES) return;
      if (message.length > (line.member === undefined ? HELLO_BYTES : FRAME_BYTES))
        throw new CursorsError("LIMIT_EXCEEDED", `a frame of ${message.length} bytes is too large`);
      if (line.waitingBytes > FRAME_BYTES)
        throw new CursorsError("RATE_LIMITED", "the body sends without waiting for receipts");
      const frame = readToHub(message);
      const isGreeting = frame.type === "hello" || frame.type === "order";
      if (isGreeting ? greeter !== undefined : isStale) return;
      if (!isGreeting && line.member === undefined) throw unauthorized("a body must begin with its hello");
      if (isGreeting) line.greeter = frame.type === "hello" ? frame.body : "";
      const checking = this.#check(line, frame, bytes).catch((thrown) => (): Plan => {
        throw thrown;
      });
      const arrival: Arrival = {
        line,
        nonce: line.nonce,
        bytes,
        checked: checking.then((plan) => {
          arrival.plan = plan;
        }),
      };
      line.waitingBytes += bytes;
      this.#inbox.push(arrival);
    } catch (thrown) {
      this.#drop(line, thrown);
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
    const { body } = hello;
    const claims = readClaims(host, hello.token);
    requireCurrent(this.#tables, claims, host.now());
    if (!(await this.#verifier.isSigned(body, helloText(host.scope, line.nonce), hello.signature)))
      throw unauthorized("the hello is not signed by the body that it names");
    if (hello.isProbe) return () => () => line.peer.send(encodePlain({ type: "probed", rights: claims.rights }));
    if (!this.#tables.exist) this.#tables.create();
    return () => {
      requireCurrent(this.#tables, claims, host.now());
      const earlier = this.#lineOf.get(body);
      // Readers with no token must not keep out those who have one.
      const room = hello.token === undefined ? Math.ceil(host.limits.bodies / 2) : host.limits.bodies;
      if (earlier === undefined && this.#lineOf.size >= room)
        throw new CursorsError("HUB_BUSY", `the scope has ${room} bodies already (bodies)`);
      return () => {
        if (earlier !== undefined && earlier !== line)
          this.#drop(earlier, new CursorsError("REPLACED", "the same body has connected again, or a copy of it has"));
        const send = (frame: Uint8Array): void => line.peer.send(frame);
        line.member = new Member(body, claims, send, (member) => this.#withNews.add(member));
        line.heardAt = host.now();
        line.peer.noteAdmitted(body, line.heardAt);
        this.#lineOf.set(body, line);
        const reply = encodePlain(welcome(this.#scope as Scope, line.member, hello));
        this.#afterCommit.push(() => send(reply));
      };
    };
  }

  #checkOrder(line: Line, order: Order): () => Plan {
    const revoked = checkOrder(this.#host, order);
    if (!this.#tables.exist) this.#tables.create();
    return () => () => {
      const scope = this.#scope as Scope;
      const gone = this.#lineOf.get(order.release ?? "");
      if (gone !== undefined)
        this.#drop(gone, new CursorsError("RELEASED", "the owner has put back what the body held"));
      const report = encodePlain(obey(scope, order, revoked));
      for (const other of this.#lines.values())
        this.#refusing(other, () => other.member && requireCurrent(this.#tables, other.member.claims, scope.now));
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
    } while (this.#inbox.length > 0 || this.#departures.length > 0);
    this.#draining = undefined;
  }

  #turn(arrivals: readonly Arrival[]): void {
    const host = this.#host;
    const now = host.now();
    this.#sweep(now);
    this.#scope ??= this.#tables.exist ? new Scope(host, this.#tables, (body) => this.#heardAt(body)) : undefined;
    const scope = this.#scope;
    if (scope === undefined) {
      this.#departures = [];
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
    if (alarmAt < Number.POSITIVE_INFINITY) host.wakeBy(Math.max(alarmAt, now + 1));
  }

  #review(scope: Scope): void {
    for (const { body, heardAt } of this.#departures.splice(0))
      if (!this.#lineOf.has(body)) scope.leases.noteGoing(body, heardAt);
    scope.leases.review();
    scope.space.expire();
  }

  #apply({ line, nonce, bytes, plan }: Arrival): void {
    line.waitingBytes -= bytes;
    if (this.#lines.get(line.peer)?.nonce !== nonce) return;
    const work = this.#refusing(line, () => {
      if (line.member !== undefined) requireUnexpired(line.member.claims, this.#host.now());
      return plan?.();
    });
    work?.();
  }

  #flush(scope: Scope, member: Member): void {
    const line = this.#lineOf.get(member.body);
    if (line?.member !== member) return;
    this.#refusing(line, () => {
      requireUnexpired(member.claims, scope.now);
      member.feed.flush(
        (key) => readSeal(this.#tables, key),
        () => scope.views.markFor(member),
      );
    });
  }

  /** Ends the line if `work` finds its body at fault. */
  #refusing<Result>(line: Line, work: () => Result): Result | undefined {
    try {
      return work();
    } catch (thrown) {
      if (!(thrown instanceof CursorsError)) throw thrown;
      this.#drop(line, thrown);
      return undefined;
    }
  }

  #heardAt(body: string): number | undefined {
    const line = this.#lineOf.get(body);
    return line && Math.max(line.heardAt, line.peer.pingedAt());
  }

  #sweep(now: number): void {
    if (Math.abs(now - this.#sweptAt) < SWEEP_EVERY_MS) return;
    this.#sweptAt = now;
    for (const line of this.#lines.values()) {
      const heardAt = this.#heardAt(line.peer.admitted()?.body ?? "") ?? line.heardAt;
      if (now - heardAt >= DEAD_AFTER_MS)
        this.#drop(line, new CursorsError("SILENT", "the hub has long heard nothing"), heardAt);
      else this.#refusing(line, () => line.member && requireUnexpired(line.member.claims, now));
    }
  }

  #drop(line: Line, thrown: unknown, heardAt = this.#host.now()): void {
    const code = thrown instanceof CursorsError ? thrown.code : "HUB_FAILED";
    line.peer.send(encodePlain({ type: "refused", code, message: messageOf(thrown).slice(0, 2000) } satisfies ToBody));
    line.peer.close();
    this.#forget(line, heardAt);
  }

  #forget(line: Line, heardAt: number): void {
    this.#lines.delete(line.peer);
    const body = line.peer.admitted()?.body;
    if (body === undefined || this.#lineOf.get(body) !== line) return;
    this.#lineOf.delete(body);
    if (line.member !== undefined) this.#scope?.remove(line.member);
    this.#departures.push({ body, heardAt });
  }

  /** Memory may now be ahead of the tables. Bodies keep what has no receipt, and come back with it. */
  #startOver(thrown: unknown): void {
    this.#host.report(thrown);
    this.#scope = undefined;
    for (const line of this.#lines.values()) this.#drop(line, new Error(`the hub failed: ${messageOf(thrown)}`));
    this.#afterCommit = [];
    this.#departures = [];
    this.#withNews.clear();
  }
}
