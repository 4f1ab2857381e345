// What time and the deaths of processes do to the dataspace. A body lives while any of its workers does.

import { hasRunOut, lapseLeases, ownsAnything, readBodyLease, releaseOwned } from "../dataspace/body-lease.ts";
import { readNextExpiry } from "../dataspace/expiry.ts";
import { endConnectionsOf } from "../dataspace/shared/presence.ts";
import { sharedScopes } from "../dataspace/shared/scopes.ts";
import type { Connection, Reader, Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";
import { isDead, lastHeardAt, type Peer, readPeers } from "./peers.ts";

/** The end of a lease is no proof of death, since a worker may only have been busy. */
function hasBodyLapsed(reader: Reader, { host }: Body, now: number, ownToken = ""): boolean {
  if (!hasRunOut(readBodyLease(reader), now)) return false;
  return !readPeers(reader, ownToken).some((peer) => host.livenessOf(peer.token, peer.process) === "alive");
}

function findDeadOwners(connection: Connection, { host }: Body, now: number): Peer[] {
  const owns = ({ key }: Peer): boolean =>
    ownsAnything(connection, -key) || [...sharedScopes(connection).values()].some(({ worker }) => worker === key);
  return readPeers(connection, "").filter((peer) => owns(peer) && isDead(host, peer, now));
}

/** For a process that has not been keeping the body alive: it has just come, or it only inspects. */
export function noticeDeaths(transaction: Transaction, body: Body, ownToken?: string): void {
  const { now } = transaction;
  for (const peer of findDeadOwners(transaction, body, now)) {
    endConnectionsOf(transaction, peer.key, lastHeardAt(peer, now));
    releaseOwned(transaction, -peer.key);
  }
  if (hasBodyLapsed(transaction, body, now, ownToken)) lapseLeases(transaction);
}

/** Whether a write must come first, for a read to show the present. */
export function isUpkeepDue(body: Body, isWorker: boolean): boolean {
  const { store, clock } = body;
  const now = clock.now();
  if (readNextExpiry(store) <= now) return true;
  if (!isWorker) return hasBodyLapsed(store, body, now) || findDeadOwners(store, body, now).length > 0;
  const { renewedAt, shortestMs, hasLapsed } = readBodyLease(store);
  return hasLapsed === 1 || (shortestMs !== null && now >= renewedAt + shortestMs / 2);
}
