// The client's side of effects. An attempt is remembered until its outcome is stored, so that a new server which offers
// it again is given the same handler's outcome, and no handler runs twice because a server was lost.

import { covers, isAllowed } from "../executor/capabilities.ts";
import { describeThrown, invalidResult } from "../outbox/failure.ts";
import type { EffectContext, EffectHandler } from "../outbox/handler.ts";
import { CursorsError } from "../values/errors.ts";
import { canonical } from "../values/value.ts";
import { Gatherer } from "./gatherer.ts";
import type { Send } from "./link.ts";
import { pack } from "./pack.ts";
import { type Authority, attemptKey, type Offer, type Outcome, type ServerEnd } from "./protocol.ts";

interface Flight {
  readonly key: string;
  /** Whether the present server has offered it. */
  isOffered: boolean;
  controller?: AbortController;
  outcome?: Outcome;
}

export class Handlers {
  readonly #handlers: Readonly<Record<string, EffectHandler>>;
  readonly #flights = new Map<string, Flight>();
  readonly #finished = new Gatherer<Flight>((flights) => this.#report(flights));
  /** By ticket. */
  readonly #reported = new Map<number, Flight[]>();
  #lastTicket = 0;
  #send: Send<ServerEnd> | undefined;

  constructor(handlers: Readonly<Record<string, EffectHandler>>) {
    this.#handlers = { ...handlers };
  }

  changeServer(send: Send<ServerEnd>): void {
    this.#send = send;
    this.#reported.clear();
    for (const flight of this.#flights.values()) flight.isOffered = false;
  }

  perform(offers: Offer[]): void {
    let authority: Authority = [[], undefined];
    for (const offer of offers) {
      authority = offer[5] ?? authority;
      const key = attemptKey(offer[0], offer[1]);
      const flight = this.#flights.get(key);
      if (flight === undefined) void this.#run({ key, isOffered: true }, offer, authority);
      else flight.isOffered = true;
      if (flight?.outcome !== undefined) this.#finished.add(flight);
    }
  }

  signal(id: string, attempt: number, reason: unknown): void {
    const flight = this.#flights.get(attemptKey(id, attempt));
    if (flight !== undefined) abort(flight, reason);
  }

  forget(ticket: number): void {
    for (const { key } of this.#reported.get(ticket) ?? []) this.#flights.delete(key);
    this.#reported.delete(ticket);
  }

  /** Call once a server has offered all that it took over. */
  dropUnoffered(): void {
    const reason = new CursorsError("LEASE_LOST", "another worker has taken the effect over");
    for (const flight of this.#flights.values()) if (!flight.isOffered) this.#drop(flight, reason);
  }

  dropAll(reason: unknown): void {
    for (const flight of this.#flights.values()) this.#drop(flight, reason);
  }

  #drop(flight: Flight, reason: unknown): void {
    this.#flights.delete(flight.key);
    abort(flight, reason);
  }

  async #run(flight: Flight, offer: Offer, [grants, allow]: Authority): Promise<void> {
    const [id, attempt, name, continuationId, payload] = offer;
    this.#flights.set(flight.key, flight);
    const context: EffectContext = {
      id,
      name,
      continuationId,
      attempt,
      isGranted: (capability) => isAllowed(allow, capability) && grants.some((grant) => covers(grant, capability)),
      get signal(): AbortSignal {
        return controllerOf(flight).signal;
      },
    };
    let describe = describeThrown;
    try {
      const handler = this.#handlers[name];
      const answer = await handler(payload, context);
      describe = invalidResult;
      flight.outcome = [id, attempt, canonical(answer, "result")];
    } catch (thrown) {
      flight.outcome = [id, attempt, null, describe(thrown)];
    }
    this.#finished.add(flight);
  }

  #report(finished: Flight[]): void {
    const flights = finished.filter(({ isOffered }) => isOffered);
    this.#reported.set(++this.#lastTicket, flights);
    this.#send?.("settle", this.#lastTicket, pack(flights.map(({ outcome }) => outcome)));
  }
}

/** Most handlers never look at their signal. */
function controllerOf(flight: Flight): AbortController {
  flight.controller ??= new AbortController();
  return flight.controller;
}

function abort(flight: Flight, reason: unknown): void {
  if (flight.outcome === undefined) controllerOf(flight).abort(reason);
}
