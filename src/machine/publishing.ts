// Each of these checks what a host gave, and gives the change that stores it.

import { BY_HOST, publish } from "../dataspace/tuples.ts";
import type { Publication } from "../executor/space-packet.ts";
import type { Transaction } from "../store/transaction.ts";
import { parseDuration } from "../values/duration.ts";
import { readId, readName } from "../values/name.ts";
import { canonical } from "../values/value.ts";
import type { Session } from "./session.ts";
import type { OutOptions, PublishOptions, SendOptions, TupleInput } from "./space-types.ts";
import { requireKnown } from "./validate.ts";

/** False if the id had been used. */
type Publish = (transaction: Transaction) => boolean;

export function publicationOf(
  { requests }: Session,
  sort: "assertion" | "tuple",
  tuple: unknown,
  { attributes, publisher, scope }: PublishOptions,
): Publication {
  const publication = requests.publication(sort, canonical(tuple, "tuple"), canonical(attributes, "attributes"), scope);
  return publisher === undefined ? publication : { ...publication, publisher: readName(publisher, "publisher") };
}

type Publisher = Pick<Session, "body" | "requests">;

export function preparePublish(session: Publisher, given: Publication, { id, ttl }: SendOptions): Publish {
  const publication = {
    ...given,
    id: id === undefined ? undefined : readId(id),
    expiresAt: ttl === undefined ? given.expiresAt : session.body.clock.now() + parseDuration(ttl, "ttl"),
  };
  return (transaction) => publish(transaction, BY_HOST, publication) !== undefined;
}

export function prepareOut(session: Session, tuple: TupleInput, options: OutOptions): Publish {
  requireKnown(options, ["attributes", "publisher", "ttl", "id", "scope"], "out");
  return preparePublish(session, publicationOf(session, "tuple", tuple, options), options);
}

export function prepareSend(
  session: Publisher,
  address: string,
  value: unknown,
  options: SendOptions,
  defaultScope?: string,
): Publish {
  requireKnown(options, ["id", "ttl", "scope"], "send");
  const mail = session.requests.mail(address, canonical(value, "value"), options.scope ?? defaultScope);
  return preparePublish(session, mail, options);
}
