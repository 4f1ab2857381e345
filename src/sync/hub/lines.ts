// The sockets of one scope: who is on each, when it was last heard, and its end. None of this touches the tables.

import { randomBytes } from "@noble/hashes/utils.js";
import { encodePlain } from "../../values/encoding.ts";
import { CursorsError, messageOf } from "../../values/errors.ts";
import type { ToBody } from "../frames.ts";
import { MOST_SILENCE_MS, PROTOCOL_VERSION } from "../limits.ts";
import { requireUnexpired } from "./admission.ts";
import type { HubHost, Peer } from "./host.ts";
import type { Member } from "./member.ts";

/** A socket that has been silent this long is closed, so that nothing more is reserved for it. */
const DEAD_AFTER_MS = 2 * MOST_SILENCE_MS;
const SWEEP_EVERY_MS = 1000;

export interface Line {
  readonly peer: Peer;
  readonly nonce: Uint8Array;
  readonly challengedAt: number;
  heardAt: number;
  /** Whether a hello or an order has come since the challenge, checked yet or not. */
  hasGreeted: boolean;
  member: Member | undefined;
  waitingBytes: number;
}

export interface Departure {
  body: string;
  heardAt: number;
}

function lastHeard({ heardAt, peer }: Line): number {
  return Math.max(heardAt, peer.pingedAt());
}

export class Lines {
  /** The bodies that have left, and whose leases have yet to be told. */
  readonly departures: Departure[] = [];
  readonly #host: HubHost;
  readonly #onGone: (member: Member) => void;
  readonly #byPeer = new Map<Peer, Line>();
  /** The line on which each body was last admitted. */
  readonly #byBody = new Map<string, Line>();
  #sweptAt = 0;

  constructor(host: HubHost, onGone: (member: Member) => void) {
    this.#host = host;
    this.#onGone = onGone;
  }

  get isEmpty(): boolean {
    return this.#byPeer.size === 0;
  }

  get bodyCount(): number {
    return this.#byBody.size;
  }

  all(): Iterable<Line> {
    return this.#byPeer.values();
  }

  ofPeer(peer: Peer): Line | undefined {
    return this.#byPeer.get(peer);
  }

  ofBody(body: string): Line | undefined {
    return this.#byBody.get(body);
  }

  heardAt(body: string): number | undefined {
    const line = this.#byBody.get(body);
    return line && lastHeard(line);
  }

  /** Strangers who never say hello must not keep members out. */
  makeRoom(): void {
    if (this.#byPeer.size < 2 * this.#host.limits.bodies) return;
    const stranger = [...this.all()].find(({ peer }) => peer.admitted() === undefined);
    if (stranger !== undefined) this.drop(stranger, new CursorsError("HUB_BUSY", "too many sockets are open"));
  }

  challenge(peer: Peer): void {
    const admitted = peer.admitted();
    const challengedAt = this.#host.now();
    const line: Line = {
      peer,
      nonce: randomBytes(16),
      challengedAt,
      heardAt: admitted?.at ?? challengedAt,
      hasGreeted: false,
      member: undefined,
      waitingBytes: 0,
    };
    this.#byPeer.set(peer, line);
    // A socket that was replaced may still be waiting for an answer to its close.
    if (admitted !== undefined && lastHeard(line) >= (this.heardAt(admitted.body) ?? 0))
      this.#byBody.set(admitted.body, line);
    peer.send(encodePlain({ type: "challenge", version: PROTOCOL_VERSION, nonce: line.nonce } satisfies ToBody));
  }

  admit(line: Line, member: Member): void {
    const earlier = this.#byBody.get(member.body);
    if (earlier !== undefined && earlier !== line)
      this.drop(earlier, new CursorsError("REPLACED", "the same body has connected again, or a copy of it has"));
    this.#vacate(line, lastHeard(line));
    line.member = member;
    line.heardAt = this.#host.now();
    line.peer.noteAdmitted(member.body, line.heardAt);
    this.#byBody.set(member.body, line);
  }

  /** Ends the line if `work` finds its body at fault. */
  refusing<Result>(line: Line, work: () => Result): Result | undefined {
    try {
      return work();
    } catch (thrown) {
      if (!(thrown instanceof CursorsError)) throw thrown;
      this.drop(line, thrown);
      return undefined;
    }
  }

  sweep(now: number): void {
    if (Math.abs(now - this.#sweptAt) < SWEEP_EVERY_MS) return;
    this.#sweptAt = now;
    for (const line of this.all()) {
      const heardAt = lastHeard(line);
      // Pings alone do not answer a challenge.
      if (now - Math.min(heardAt, line.member ? now : line.challengedAt) >= DEAD_AFTER_MS)
        this.drop(line, new CursorsError("SILENT", "the hub has long heard nothing"), heardAt);
      else this.refusing(line, () => line.member && requireUnexpired(line.member.claims, now));
    }
  }

  drop(line: Line, thrown: unknown, heardAt = this.#host.now()): void {
    const code = thrown instanceof CursorsError ? thrown.code : "HUB_FAILED";
    line.peer.send(encodePlain({ type: "refused", code, message: messageOf(thrown).slice(0, 2000) } satisfies ToBody));
    line.peer.close();
    this.forget(line, heardAt);
  }

  forget(line: Line, heardAt: number): void {
    this.#byPeer.delete(line.peer);
    this.#vacate(line, heardAt);
  }

  #vacate(line: Line, heardAt: number): void {
    const body = line.peer.admitted()?.body;
    if (body === undefined || this.#byBody.get(body) !== line) return;
    this.#byBody.delete(body);
    if (line.member !== undefined) this.#onGone(line.member);
    this.departures.push({ body, heardAt });
  }
}
