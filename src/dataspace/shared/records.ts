// What a body tells a hub, and signs. Times are by the sender's clock, and only their differences are ever used.

import type { Mode, Sort } from "../../executor/space-packet.ts";

export const RIGHTS = ["read", "assert", "take", "exec"] as const;
export type Right = (typeof RIGHTS)[number];

/** Whoever may send a request may wait for its reply. */
export const RIGHT_TO_ASK: Readonly<Record<Mode, Right>> = {
  interest: "read",
  query: "read",
  observe: "read",
  take: "take",
  receive: "take",
  exchange: "assert",
};

export function mayWrite(rights: readonly Right[]): boolean {
  return rights.some((right) => right !== "read");
}

/** Whoever may receive a request may reply to it. */
export function rightToPublish(sort: Sort): Right {
  return sort === "reply" ? "take" : "assert";
}

/** A job, and the turn of the body that runs it. A hub refuses what was made under an earlier epoch. */
export type Fence = [job: string, epoch: number];

export interface Terms {
  leaseMs?: number;
  expiresAt?: number;
}

export interface Publish extends Terms {
  type: "publish";
  name: string;
  sort: Sort;
  content: Uint8Array;
  grant: string;
  at: number;
  /** Left out if it is the body. */
  publisher?: string;
  id?: string;
  replyTo?: string;
  /** The continuation and the cursor that caused it. */
  cause?: [id: string, cursor: number];
  fence?: Fence;
}

export interface Place {
  type: "place";
  job: string;
  abi: string;
  needs: string[];
  body?: string;
}

/** One part of a message in a job's log. The origin writes under the epoch 0. */
export interface Log {
  type: "log";
  fence: Fence;
  bytes: Uint8Array;
  /** What the part ends: nothing, its message, or the whole job. */
  ends: "nothing" | "message" | "job";
}

export type SyncRecord =
  | Publish
  | ({ type: "lease"; name: string } & Terms)
  | { type: "retract"; name: string }
  /** `turn` numbers the reservation that is meant. */
  | { type: "taken" | "release"; name: string; turn: number; fence?: Fence }
  | Place
  | Log
  | { type: "decline"; fence: Fence; reason: string }
  | { type: "cancel" | "forget"; job: string };

/** What a wait asks of a hub. It is not signed or stored there, but asked again on each connection. */
export interface Question {
  shape: string;
  constants: string;
  /** For a query: how many matches are wanted, and how many bytes of them will be accepted. */
  limit?: [matches: number, bytes: number];
}

const OWNER_DIGITS = 24;

/** The time keeps apart the names of a body and of its restored backup. */
export function makeName(body: string, now: number, journalKey: number): string {
  return `${body.slice(0, OWNER_DIGITS)}.${now.toString(36)}.${journalKey.toString(36)}`;
}

export function isNameOf(name: string, body: string): boolean {
  return name.startsWith(`${body.slice(0, OWNER_DIGITS)}.`);
}

export function journalKeyOf(name: string): number {
  return Number.parseInt(name.slice(name.lastIndexOf(".") + 1), 36);
}
