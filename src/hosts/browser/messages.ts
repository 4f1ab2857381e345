// What pages and Workers say to one another outside the RPC. A term is one Worker's time as the owner of a database.

import type { Place } from "./options.ts";

/** From a page to the Worker that it has started. The Worker answers once, when it holds the lock of its term. */
export interface Start {
  place: Place;
  term: string;
  client: string;
  port: MessagePort;
}

/** On the BroadcastChannel that all who use one database share. */
export type News =
  | { type: "asking" }
  | { type: "serving"; term: string }
  /** The Worker opens the channel that `link` names, and says so there. */
  | { type: "joining"; term: string; client: string; link: string };

/** What a Worker tells its page. "failed" means that it could not load SQLite, and will serve nobody. */
export type Report = { type: "started" } | { type: "failed"; message: string };
