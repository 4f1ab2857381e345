import { sql } from "../store/sql.ts";
import type { Reader } from "../store/transaction.ts";
import type { Host } from "./host.ts";

export const LEASE_MS = 15_000;
/** How long past its lease a worker keeps its work if its process is proven to be running. */
export const BUSY_GRACE_MS = 600_000;

export interface Peer {
  key: number;
  token: string;
  process: string;
  leaseUntil: number;
}

const selectPeers = sql<[token: string], Peer>(
  "SELECT key, token, process, lease_until AS leaseUntil FROM workers WHERE token <> ?",
);

export function readPeers(reader: Reader, ownToken: string): Peer[] {
  return reader.use(selectPeers).all(ownToken);
}

/** Whether a worker is proven gone, or cannot be proven alive and has let its lease end. */
export function isDead(host: Host, peer: Peer, now: number): boolean {
  const liveness = host.livenessOf(peer.token, peer.process);
  if (liveness === "alive" && host.client !== undefined) return false;
  return liveness === "gone" || now >= peer.leaseUntil + (liveness === "alive" ? BUSY_GRACE_MS : 0);
}

export function lastHeardAt({ leaseUntil }: Peer, now: number): number {
  return Math.min(now, leaseUntil - LEASE_MS);
}
