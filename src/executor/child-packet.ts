// The part of the packets that concerns facets and children. A parcel is any Lua values, packed for a continuation
// of the same program; everything else travels as encoded plain values.

export interface Ending {
  kind: "done" | "failed" | "cancelled";
  /** The result if done, the failure if failed, and `{ result }` or `{ error }` or nothing if cancelled. */
  value: Uint8Array | null;
  /** What a forked child returned or raised. */
  parcel?: Uint8Array | null;
}

/** One of the continuations that a wait is for. It has no ending while it runs, or if it may not be joined. */
export interface Joined {
  id: string;
  /** Its place among them, from 0. */
  position: number;
  ending: Ending | undefined;
  /** Set if it ran other source than the waiter does, so that the functions in its parcel mean nothing there. */
  isForeign?: true;
}

export interface FailedChild {
  facet: number;
  child: Joined;
}

/** Where an `exec` asks to run. With neither, any body that holds its needs will do. */
export interface Whereabouts {
  scope?: string;
  body?: string;
}

export interface SpawnRequest {
  id: string;
  name: string;
  args: Uint8Array | null;
  /** For `exec`: the facet that the continuation belongs to, and what it needs in place of its program's needs. */
  facet?: number;
  needs?: string[];
  where?: Whereabouts;
}

export interface ChildWaits {
  /** Answered with all in order, or with only the first that did not finish well. */
  join: { request: { ids: string[] }; answer: Joined[] };
  map: { request: { ids: string[] }; answer: Joined[] };
  /** Answered with the first to end, then the rest. */
  race: { request: { ids: string[] }; answer: Joined[] };
  spawn: { request: SpawnRequest; answer: { id: string } | { refusal: string } };
  /** Facets wait for their children. Answered with a failure that nobody joined, unless one is being raised already. */
  facet: { request: { facets: number[]; isFailing: boolean }; answer: Joined | undefined };
  /** The same for a continuation whose program is over. The scheduler makes this wait, and answers it itself. */
  ending: { request: { ending: Ending }; answer: Ending };
}

/** Children that start from one state, each with its own parcel of arguments. */
export interface Fork {
  kind: "fork";
  facet: number;
  base: Uint8Array;
  children: { id: string; args: Uint8Array | null }[];
  /** How many run at once. */
  concurrency: number;
  needs?: string[];
  where?: Whereabouts;
  /** A child that cannot be joined fails its facet as soon as it fails. */
  isJoinable: boolean;
  /** Asked for by a program that is about to be unwound, so never to run. */
  isCancelled: boolean;
}

export type ChildIntent =
  | Fork
  | { kind: "cancel"; id: string }
  /** The program has been given this child's ending, so a failure is no longer its facet's concern. */
  | { kind: "joined"; id: string }
  /** Facets without children have ended. */
  | { kind: "release"; facets: number[] };
