// Pings renew this body's leases at the hub, and their answers renew the other bodies' here. Silence is counted in
// beats and not by the clock, so a process that has been suspended does not blame the hub.

import { THIS_BODY } from "../../dataspace/identity.ts";
import { LEASED_BY_OTHERS } from "../../dataspace/shared/mirror.ts";
import { mayHaveGuests } from "../../scheduler/exec/guests.ts";
import { sql } from "../../store/sql.ts";
import { LEAST_SILENCE_MS, LOOK, MOST_SILENCE_MS, PING } from "../limits.ts";
import { type Line, unreachable } from "./line.ts";
import type { Surroundings } from "./surroundings.ts";

const BEATS_IN_SILENCE = 3;
/** A pong comes from the socket's host, so it does not show that the hub has had a frame, or that its answer got out. */
const UNANSWERED_MS = 2 * MOST_SILENCE_MS;
const MOST_SLACK = 16;
/** The slack is halved once this many beats in a row have been answered before the next. */
const BEATS_TO_TIGHTEN = 8;

const selectShortest = sql<[scope: string], { own: number | null; others: number | null }>(`
  SELECT (SELECT min(lease_ms) FROM ${LEASED_BY_OTHERS} AND scope = ?1) AS others,
    (SELECT min(lease_ms) FROM cursor_tuples
      WHERE body = ${THIS_BODY} AND name IS NOT NULL AND lease_ms IS NOT NULL AND status = 'live' AND scope = ?1) AS own`);

export interface PulseListener {
  onBeat(): void;
  /** Whether the hub has yet to answer something. */
  isOwed(): boolean;
}

export class Pulse {
  heardAt: number;
  /** Multiplies how long the hub may be silent. The next line's pulse begins with it. */
  slack: number;
  /** How long the hub lets a body that runs an exec be silent. */
  execLeaseMs = MOST_SILENCE_MS;
  readonly #around: Surroundings;
  readonly #line: Line;
  readonly #listener: PulseListener;
  #beatMs = Number.POSITIVE_INFINITY;
  #isWatching = false;
  #hasHeard = false;
  #unanswered = 0;
  #promptBeats = 0;
  #owedMs = 0;
  #cancel: (() => void) | undefined;

  constructor(around: Surroundings, line: Line, slack: number, listener: PulseListener) {
    this.#around = around;
    this.#line = line;
    this.slack = slack;
    this.#listener = listener;
    this.heardAt = around.body.clock.now();
    this.#beatMs = MOST_SILENCE_MS / BEATS_IN_SILENCE;
    this.#arm();
  }

  noteSound(isFrame: boolean): void {
    if (isFrame) this.#owedMs = 0;
    this.#hasHeard = true;
    this.#unanswered = 0;
    this.heardAt = this.#around.body.clock.now();
  }

  /** Keeps to the shortest lease in the scope. */
  adjust(): void {
    const { body, name, offer } = this.#around;
    const { own, others } = body.store.use(selectShortest).get(name) as { own: number | null; others: number | null };
    const exec = offer.length > 0 || mayHaveGuests(body.store) ? this.execLeaseMs : null;
    const shortestMs = Math.min(MOST_SILENCE_MS, ...[own, others, exec].filter((leaseMs) => leaseMs !== null));
    const before = this.#beatMs;
    this.#beatMs = Math.floor(Math.max(shortestMs, LEAST_SILENCE_MS) / BEATS_IN_SILENCE);
    // Only a body that would act on another's lapse need wake the hub to look for one.
    this.#isWatching = others !== null || offer.length > 0;
    if (this.#beatMs < before) this.#arm();
  }

  stop(): void {
    this.#cancel?.();
  }

  #arm(): void {
    this.#cancel?.();
    this.#cancel = this.#around.body.clock.setTimer(() => this.#beat(), this.#beatMs);
  }

  #beat(): void {
    this.#promptBeats = this.#unanswered === 0 ? this.#promptBeats + 1 : 0;
    if (this.#promptBeats > 0 && this.#promptBeats % BEATS_TO_TIGHTEN === 0) this.slack = Math.ceil(this.slack / 2);
    if (++this.#unanswered > BEATS_IN_SILENCE * this.slack) {
      // A slow line would otherwise never get a large frame through within a short lease.
      if (this.#hasHeard) this.slack = Math.min(2 * this.slack, MOST_SLACK);
      this.#line.end(unreachable("it has gone silent"));
      return;
    }
    this.#owedMs = this.#listener.isOwed() ? this.#owedMs + this.#beatMs : 0;
    if (this.#owedMs > UNANSWERED_MS * this.slack) {
      this.#line.end(unreachable("it answers nothing but pings"));
      return;
    }
    this.#line.send(PING);
    if (this.#isWatching) this.#line.send(LOOK);
    this.#arm();
    this.#listener.onBeat();
  }
}
