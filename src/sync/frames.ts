// What a body and a hub say to each other. Each frame is one binary WebSocket message of CBOR.

import * as v from "valibot";
import { type Fence, type Question, RIGHTS, type Right } from "../dataspace/shared/records.ts";
import type { Mode } from "../executor/space-packet.ts";
import type { Offer } from "../scheduler/exec/adverts.ts";
import * as is from "./checks.ts";
import { ASKS_PER_FRAME, MAX_BATCH_RECORDS, MAX_RANGES } from "./limits.ts";
import { MAX_CAPABILITIES } from "./records.ts";
import { DIGEST_BYTES, type Seal, SIGNATURE_BYTES } from "./seals.ts";

export interface Problem {
  code: string;
  message: string;
}

/** Why the record at a place in the chain was not applied. */
export type Refusal = Problem & { sequence: number };

/** `isTimed` asks to be told at once if a wait has no match yet. */
export type Ask = Question & { id: number; mode: Mode; isTimed?: boolean };

/** The names after the range before, up to `to`; or all the rest. */
export interface Range {
  to?: string;
  digest: Uint8Array;
}

export interface Batch {
  first: number;
  previous: Uint8Array;
  records: Uint8Array[];
  signature: Uint8Array;
}

/** A place in the hub's journal. The name of the entry that changed there tells one history from another. */
export interface Mark {
  mark: number;
  name: string;
}

export interface Hello {
  type: "hello";
  body: string;
  token?: string;
  /** That of the challenge which it answers. */
  nonce: Uint8Array;
  signature: Uint8Array;
  /** How much of its chain the body has stored a receipt for. */
  sequence: number;
  /** The last mark that it stored. */
  mark?: Mark;
  /** Asks only whether the token is good. */
  isProbe?: boolean;
}

export interface Order {
  type: "order";
  token: string;
  revoke?: string;
  isPublic?: boolean;
  /** A body whose reservations are to be put back. */
  release?: string;
}

export interface Resume {
  type: "resume";
  /** The body has every change up to this one; or else it describes what it has, in `ranges`. */
  mark?: number;
  ranges?: Range[];
  /** Whether the body never lost the hub, and so wants even what has come and gone since. */
  isGapless: boolean;
  observes: (Ask & { isKnown: boolean })[];
  /** The jobs that it has placed, and how much of each one's log it has. */
  placed: [job: string, position: number][];
}

/** Its parts take effect in this order. */
export interface Send {
  type: "send";
  number: number;
  /** The sender's time, against which the times in its records are read. */
  now: number;
  /** As in `Hello`. */
  sequence: number;
  batch?: Batch;
  unasks: number[];
  /** Withdraws every ask, and the offer. */
  isLeaving?: boolean;
  /** All the reservations and jobs that the body has. The hub takes back any others that it had given. */
  holding?: { turns: number[]; jobs: Fence[] };
  offer?: Offer;
  asks: Ask[];
}

export type ToHub = Hello | Order | Resume | Send | { type: "stored"; bytes: number };

/** A record as its sender signed it. `seal` is the id of one that this connection has been sent. */
export interface Signed {
  seal: number;
  position: number;
  record: Uint8Array;
}

/** An entry, with its times as durations from now. `turn` is its latest change. */
export interface Item extends Signed {
  turn: number;
  ageMs: number;
  ttlMs?: number;
  leaseMs?: number;
}

export type Ending = "taken" | "retracted" | "expired";

export type News =
  | ({ type: "added" } & Item)
  | { type: "removed"; name: string; turn: number; ending: Ending }
  /** Of the names after `from`, up to `to`, the body's view has these alone. */
  | { type: "only"; from: string; to?: string; names: string[] }
  | ({ type: "mark" } & Mark)
  | { type: "caughtUp" }
  | ({ type: "granted" | "matched" | "listed"; ask: number } & Item)
  | { type: "answered"; ask: number; isCut?: boolean; problem?: Problem }
  | { type: "receipt"; number: number; refusals: Refusal[]; pauseMs: number }
  /** The job's log follows, as `length` parts. */
  | { type: "assigned"; fence: Fence; length: number }
  | ({ type: "logged"; job: string; index: number; isForRunner: boolean; ageMs: number } & Signed)
  | { type: "standing"; job: string; runner?: string; problem?: string; isBegun: boolean }
  | { type: "fenced"; fence: Fence }
  | { type: "lost"; job: string };

export interface Welcome {
  type: "welcome";
  /** Changes if the hub's storage is made anew. */
  hub: string;
  rights: readonly Right[];
  /** The end of the body's chain. */
  sequence: number;
  head: Uint8Array;
  refusals: Refusal[];
  /** The marks from which the journal can be replayed. */
  marks: [first: number, last: number];
  /** Whether the hello's mark is of another history, as it is after the hub has been restored from a backup. */
  isForked: boolean;
  /** How long a body that runs an exec may be silent. */
  execLeaseMs: number;
}

export interface NewsFrame {
  type: "news";
  number: number;
  /** Whether the seals of earlier frames will be used no more. */
  dropsSeals: boolean;
  seals: (Seal & { id: number })[];
  news: News[];
}

export interface Report {
  type: "report";
  isPublic: boolean;
  /** The bodies for which tuples or mail are reserved. */
  holders: { body: string; count: number }[];
}

export type ToBody =
  | { type: "challenge"; version: number; nonce: Uint8Array }
  | Welcome
  | { type: "probed"; rights: readonly Right[] }
  | NewsFrame
  | Report
  | ({ type: "refused" } & Problem);

const MANY = 1_000_000;
const digest = is.bytesOfLength(DIGEST_BYTES);
const signature = is.bytesOfLength(SIGNATURE_BYTES);
const problem = { code: is.label, message: is.sentence };
const refusals = is.listOf(v.object({ sequence: is.count, ...problem }), MANY);

const mark = { mark: is.count, name: is.sentence };

const ask = {
  id: is.count,
  mode: v.picklist(["take", "interest", "query", "observe", "receive", "exchange"]),
  shape: v.string(),
  constants: v.string(),
  isTimed: v.optional(v.boolean()),
  limit: v.optional(v.strictTuple([is.count, is.count])),
};

const TO_HUB = is.byTag<ToHub>("type", {
  hello: {
    body: is.bodyId,
    token: v.optional(v.string()),
    nonce: is.bytes,
    signature,
    sequence: is.count,
    mark: v.optional(v.object(mark)),
    isProbe: v.optional(v.boolean()),
  },
  order: {
    token: v.string(),
    revoke: v.optional(v.string()),
    isPublic: v.optional(v.boolean()),
    release: v.optional(is.bodyId),
  },
  resume: {
    mark: v.optional(is.count),
    ranges: v.optional(is.listOf(v.object({ to: v.optional(is.name), digest }), MAX_RANGES + 1)),
    isGapless: v.boolean(),
    observes: is.listOf(v.object({ ...ask, isKnown: v.boolean() }), MANY),
    placed: is.listOf(is.fence, MANY),
  },
  send: {
    number: is.count,
    now: is.moment,
    sequence: is.count,
    batch: v.optional(
      v.object({ first: is.count, previous: digest, records: is.listOf(is.bytes, MAX_BATCH_RECORDS), signature }),
    ),
    holding: v.optional(v.object({ turns: is.listOf(is.count, MANY), jobs: is.listOf(is.fence, MANY) })),
    offer: v.optional(v.object({ abi: is.label, capabilities: is.listOf(is.label, MAX_CAPABILITIES) })),
    isLeaving: v.optional(v.boolean()),
    unasks: is.listOf(is.count, ASKS_PER_FRAME),
    asks: is.listOf(v.object(ask), ASKS_PER_FRAME),
  },
  stored: { bytes: is.count },
});

const signed = { seal: is.count, position: is.count, record: is.bytes };
const item = {
  ...signed,
  turn: is.count,
  ageMs: is.count,
  ttlMs: v.optional(is.duration),
  leaseMs: v.optional(is.duration),
};
const answer = { ask: is.count, ...item };

const NEWS = is.byTag<News>("type", {
  added: item,
  removed: { name: is.name, turn: is.count, ending: v.picklist(["taken", "retracted", "expired"]) },
  only: { from: v.string(), to: v.optional(is.name), names: v.array(is.name) },
  mark,
  caughtUp: {},
  granted: answer,
  matched: answer,
  listed: answer,
  answered: { ask: is.count, isCut: v.optional(v.boolean()), problem: v.optional(v.object(problem)) },
  receipt: { number: is.count, refusals, pauseMs: is.count },
  assigned: { fence: is.fence, length: is.count },
  logged: { job: is.name, index: is.count, isForRunner: v.boolean(), ageMs: is.count, ...signed },
  standing: { job: is.name, runner: v.optional(is.bodyId), problem: v.optional(is.sentence), isBegun: v.boolean() },
  fenced: { fence: is.fence },
  lost: { job: is.name },
});

const rights = v.array(v.picklist(RIGHTS));

const TO_BODY = is.byTag<ToBody>("type", {
  probed: { rights },
  challenge: { version: is.count, nonce: is.bytes },
  welcome: {
    hub: is.label,
    rights,
    sequence: is.count,
    head: digest,
    refusals,
    marks: v.strictTuple([is.count, is.count]),
    isForked: v.boolean(),
    execLeaseMs: is.count,
  },
  news: {
    number: is.count,
    dropsSeals: v.boolean(),
    seals: v.array(v.object({ id: is.count, body: is.bodyId, first: is.count, digests: is.bytes, signature })),
    news: v.array(NEWS),
  },
  report: { isPublic: v.boolean(), holders: v.array(v.object({ body: is.bodyId, count: is.count })) },
  refused: problem,
});

export const readToHub = (frame: Uint8Array): ToHub => is.readAs(TO_HUB, frame, "a frame");
export const readToBody = (frame: Uint8Array): ToBody => is.readAs(TO_BODY, frame, "a frame from the hub");
