import type { Driver } from "../../store/driver.ts";
import type { HubLimits } from "./limits.ts";

/** One WebSocket. It may be older than the hub's memory, as when a Durable Object has hibernated. */
export interface Peer {
  send(frame: Uint8Array): void;
  close(): void;
  /** When the host last answered a ping from it, or else 0. */
  pingedAt(): number;
  /** Kept with the socket: who was admitted on it, and when. */
  admitted(): { body: string; at: number } | undefined;
  noteAdmitted(body: string, at: number): void;
}

/** What the hub of one scope needs of Node or of a Durable Object. */
export interface HubHost {
  readonly scope: string;
  readonly ownerToken: string;
  readonly limits: HubLimits;
  /** Every name of a table or an index in its statements begins with `hub_`. */
  readonly driver: Pick<Driver, "exec" | "prepare">;
  /** Commits all that `work` does or none of it. Nothing sent afterwards may leave before that is durable. */
  transact(work: () => void): void;
  storedBytes(): number;
  now(): number;
  /** Has `upkeep` called at that time, unless a call is due sooner. */
  wakeBy(at: number): void;
  /** Resolves once the messages that have arrived have been handed to the hub. */
  gather(): Promise<void>;
  /** Told of a fault that is the hub's own, and not a body's. */
  report(error: unknown): void;
}
