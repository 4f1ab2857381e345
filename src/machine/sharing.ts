// The machine's side of shared scopes. What speaks to a hub is loaded only when a body first connects.

import { readBodyId as readId } from "../dataspace/identity.ts";
import { isSpaceEntry } from "../executor/space-authority.ts";
import { findContinuationKey } from "../store/continuations.ts";
import { addressOf, readScopeName } from "../sync/address.ts";
import { CursorsError } from "../values/errors.ts";
import type { Session } from "./session.ts";
import type { Connection, ConnectOptions, Verification } from "./sharing-types.ts";
import { invalid, readCapabilities, readSignal, requireKnown } from "./validate.ts";

/** How long closing a connection waits for the hub to take what is queued. */
const CLOSING_GRACE_MS = 1000;

export function readBodyId(session: Session): string {
  return session.readOnce(() => readId(session.body.store));
}

export async function connect(session: Session, url: string, options: ConnectOptions): Promise<Connection> {
  requireKnown(options, ["scope", "token", "offer"], "connect");
  const scope = readScopeName(options.scope);
  const address = addressOf(url, scope);
  const offer = readCapabilities(options.offer ?? [], "offer");
  if (offer.some(isSpaceEntry))
    throw invalid("offer names effects only: an exec may use the scope that it came from, and no other");
  if (session.scheduler.worker === undefined) throw invalid('a machine opened in the mode "inspect" cannot connect');
  const { Link, readToken } = await import("../sync/link/index.ts");
  const token = options.token === undefined ? undefined : readToken(options.token, "token");
  session.requireOpen();
  const link = new Link(session.linkOwner, { address, scope, token, offer });
  await session.links.open(scope, link, CLOSING_GRACE_MS);
  session.requireOpen();
  return {
    status: async () => session.readOnce(() => link.status()),
    async flush(given = {}): Promise<void> {
      requireKnown(given, ["signal"], "flush");
      // What has been asked for and not awaited is part of it.
      await session.linkOwner.submit(() => {});
      await link.flush(readSignal(given.signal));
    },
    close: () => session.links.close(link, CLOSING_GRACE_MS),
  };
}

export async function verify(session: Session, id: string | undefined): Promise<Verification> {
  const { store } = session.body;
  if (
    id !== undefined &&
    (typeof id !== "string" || session.readOnce(() => findContinuationKey(store, id)) === undefined)
  )
    throw new CursorsError("CONTINUATION_NOT_FOUND", `no continuation has the id ${JSON.stringify(id)}`);
  const { verify: check } = await import("../sync/verify.ts");
  return check((query) => session.read(() => query(store)), id ?? null);
}
