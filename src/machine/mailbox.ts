import type { Matched } from "../executor/space-packet.ts";
import { mailValueOf } from "../executor/space-requests.ts";
import { randomToken } from "../scheduler/host.ts";
import { readName } from "../values/name.ts";
import { canonical, type Value } from "../values/value.ts";
import { awaitMatch, quietly, untilOf } from "./host-matching.ts";
import { preparePublish, prepareSend } from "./publishing.ts";
import type { Session } from "./session.ts";
import { splitCallback, WAIT_OPTIONS } from "./space.ts";
import type { Envelope, Mailbox, ScopeOptions, SendOptions, WaitOptions } from "./space-types.ts";
import { requireKnown } from "./validate.ts";

export class HostMailbox implements Mailbox {
  readonly address: string;
  readonly #session: Session;
  readonly #scope: string;

  constructor(session: Session, address: string, options: ScopeOptions) {
    requireKnown(options, ["scope"], "mailbox");
    this.address = readName(address, "the address of a mailbox");
    this.#session = session;
    this.#scope = session.requests.scope(options.scope);
  }

  async send(value: unknown, options: SendOptions = {}): Promise<boolean> {
    return this.#session.change(prepareSend(this.#session, this.address, value, options, this.#scope));
  }

  receive<Result>(first?: unknown, second?: unknown): Promise<Result | undefined> {
    return quietly(() => {
      const [work, options] = splitCallback<(value: Value, envelope: Envelope) => unknown>(first, second, "receive");
      const { requests, rootFacet } = this.#session;
      return awaitMatch(rootFacet, {
        interest: requests.receipt(this.address, options.scope ?? this.#scope),
        until: untilOf(rootFacet, options.timeout),
        signal: options.signal,
        isTentative: work !== undefined,
        deliver({ entry, envelope }): unknown {
          const value = mailValueOf(entry);
          return work === undefined ? { value, envelope } : work(value, envelope as Envelope);
        },
      }) as Promise<Result | undefined>;
    });
  }

  exchange<Content>(value: unknown, options: WaitOptions = {}): Promise<Content | undefined> {
    return quietly(() => {
      requireKnown(options, WAIT_OPTIONS, "exchange");
      const { requests, rootFacet, body } = this.#session;
      const { scope = this.#scope, signal } = options;
      const until = untilOf(rootFacet, options.timeout);
      const sent = requests.exchange(this.address, canonical(value, "value"), scope, randomToken(body.host), until);
      const deliver = ({ entry }: Matched): Content => mailValueOf(entry) as Content;
      return awaitMatch(rootFacet, { ...sent, until, signal, isTentative: false, deliver });
    });
  }

  async reply(envelope: Envelope, value: unknown): Promise<void> {
    const reply = this.#session.requests.reply(envelope?.replyTo, canonical(value, "value"), envelope?.scope);
    await this.#session.change(preparePublish(this.#session, reply, {}));
  }
}
