import type { Session } from "../machine/session.ts";
import { effectOf } from "../outbox/attempts.ts";
import { type EffectContext, type EffectHandler, PERMANENT } from "../outbox/handler.ts";
import type { Value } from "../values/value.ts";
import { Gatherer } from "./gatherer.ts";
import type { Send } from "./link.ts";
import { pack } from "./pack.ts";
import { type Authority, attemptKey, type ClientEnd, type Offer, type Outcome } from "./protocol.ts";

/** The server's stand-in for the client's handlers. The attempts of one turn go in one message. */
export class RemoteEffects {
  readonly #send: Send<ClientEnd>;
  readonly #awaited = new Map<string, Awaiting>();
  readonly #unsent = new Gatherer<[Value, EffectContext]>((attempts) => this.#offer(attempts));
  #session: Session | undefined;
  #early: [Value, EffectContext][] = [];

  constructor(send: Send<ClientEnd>) {
    this.#send = send;
  }

  /** If the link is lost it never settles: the client's handler may yet. */
  readonly handler: EffectHandler = (payload: Value, context: EffectContext) =>
    new Promise((resolve, reject) => {
      const { id, attempt, signal } = context;
      this.#awaited.set(attemptKey(id, attempt), { resolve, reject });
      this.#unsent.add([payload, context]);
      signal.onabort = () => {
        this.#unsent.flush();
        this.#send("signal", id, attempt, pack(signal.reason));
      };
    });

  /** Sends at once the attempts that began as the machine opened. */
  begin(session: Session): void {
    this.#session = session;
    this.#offer(this.#early.splice(0));
    this.#unsent.flush();
  }

  settle(outcomes: Outcome[]): void {
    for (const [id, attempt, value, failure] of outcomes) {
      const key = attemptKey(id, attempt);
      const awaited = this.#awaited.get(key);
      this.#awaited.delete(key);
      if (failure === undefined) awaited?.resolve(value);
      else awaited?.reject({ ...failure.error, retryAfterMs: failure.retryAfterMs, [PERMANENT]: failure.isPermanent });
    }
  }

  #offer(attempts: [Value, EffectContext][]): void {
    if (this.#session === undefined) this.#early = this.#early.concat(attempts);
    if (this.#session === undefined || attempts.length === 0) return;
    const { grants, programs, clock } = this.#session.body;
    const now = clock.now();
    let last: Authority | undefined;
    const offers = attempts.map(([payload, context]): Offer => {
      const { family, program } = effectOf(context);
      const authority: Authority = [grants.heldBy(family, now), programs.get(program).allow];
      const offer: Offer = [context.id, context.attempt, context.name, context.continuationId, payload];
      if (last === undefined || last[1] !== authority[1] || String(last[0]) !== String(authority[0]))
        offer[5] = authority;
      last = authority;
      return offer;
    });
    this.#send("perform", pack(offers));
  }
}

interface Awaiting {
  resolve(value: Value): void;
  reject(thrown: unknown): void;
}
