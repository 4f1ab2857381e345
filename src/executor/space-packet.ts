// The dataspace's part of what crosses between the scheduler and an executor.

import type { Joined } from "./child-packet.ts";

/** Mail is kept as the tuple `[address, value]`. A reply is mail that only a waiting `exchange` can receive. */
export type Sort = "assertion" | "tuple" | "mail" | "reply";
export type Mode = "take" | "interest" | "query" | "observe" | "receive" | "exchange";

export interface Publication {
  sort: Sort;
  scope: string;
  /** The list of the tuple and its attributes, encoded. */
  content: Uint8Array;
  grant: string;
  /** The body, unless a host names another. */
  publisher?: string;
  id?: string;
  expiresAt?: number;
  replyTo?: string;
}

/** Which of an owner's assertions is meant. */
export interface Slot {
  facet: number;
  slot: number;
}

export interface Hold extends Slot {
  /** How long it outlasts the body's last renewal. Without this, it holds until its publication expires. */
  leaseMs: number | undefined;
  republish: boolean;
}

export interface Replacement extends Slot, Pick<Publication, "content" | "grant"> {
  keepsAttributes: boolean;
}

export interface Interest {
  mode: Mode;
  scope: string;
  grant: string;
  /** As `printPattern` spells it. */
  pattern: string;
  /** As JSON. */
  shape: string;
  constants: string;
  terms: number[];
}

export interface Entry {
  key: number;
  content: Uint8Array;
  publisher: string;
  grant: string;
  leaseUntil: number | null;
}

export interface Envelope {
  id: string;
  address: string;
  scope: string;
  /** The id of the continuation that sent it, or null if a host did. */
  sender: string | null;
  publisher: string;
  sentAt: number;
  expiresAt: number | null;
  /** Set if the sender waits for a reply. */
  replyTo: string | null;
}

export interface Matched {
  arm: number;
  mode: Mode;
  pattern: string;
  entry: Entry;
  envelope: Envelope | undefined;
}

export interface Change extends Entry {
  sequence: number;
  isAdded: number;
}

export interface MatchRequest {
  /** Text is the id of a continuation to join. */
  arms: (Interest | string)[];
  until: number | null;
  /** The mail that an exchange sends. */
  request?: Publication;
}

export type MatchKind = "take" | "interest" | "receive" | "exchange" | "select";

/** No answer means that the time ran out. */
type MatchWait = { request: MatchRequest; answer: Matched | { arm: number; joined: Joined } | undefined };

export interface SpaceWaits extends Record<MatchKind, MatchWait> {
  query: {
    request: { interest: Interest; limit: number };
    /** No `entries` means that there were too many. */
    answer: { pattern: string; entries: Entry[] | undefined };
  };
  observe: {
    /** The program has every change up to the sequence `after`. */
    request: { slot: number; after: number; until: number | null };
    /** No answer means that the observation has ended. */
    answer: { pattern: string; changes: Change[] } | undefined;
  };
}

export type SpaceIntent =
  | { kind: "publish"; publication: Publication }
  | { kind: "assert"; publication: Publication; hold: Hold }
  | { kind: "replace"; publication: Publication; hold: Hold }
  | ({ kind: "retract" } & Slot)
  | ({ kind: "observe"; interest: Interest } & Slot)
  | { kind: "unobserve"; slot: number };
