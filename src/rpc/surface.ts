// All that can be called over a port. Both ends are driven by this table, and the compiler holds it to the public
// types, so a new method that takes and gives plain data or handles needs one line here and nothing else.

import type {
  Assertion,
  Connection,
  Facet,
  Handle,
  Mailbox,
  Space,
  SpaceCalls,
  TableReceiver,
  Tables,
} from "../machine/types.ts";
import { CursorsError } from "../values/errors.ts";
import { getField } from "../values/value.ts";
import type { Step } from "./protocol.ts";
import type { RemoteMachine } from "./types.ts";

export type Kind =
  | "machine"
  | "handle"
  | "space"
  | "facet"
  | "assertion"
  | "mailbox"
  | "connection"
  | "tables"
  | "receiver"
  | "iterator";

export type Member =
  | "call"
  /** A call that nobody need be waiting for when its machine closes or its facet ends. */
  | "wait"
  /** A call that ends its object, and so is made again whenever the object is. */
  | "end"
  /** An object with no state, which the server reaches afresh for each call: through a property, or a method. */
  | readonly ["property" | "view", Kind]
  /** An object that the server holds for as long as the client does: one that is returned, or one that is promised. */
  | readonly ["object" | "promise", Kind];

type Members<Type, Local extends keyof Type = never> = Record<Exclude<keyof Type, Local>, Member>;

const SPACE_CALLS = {
  assert: ["promise", "assertion"],
  retract: "call",
  replace: "call",
  out: "call",
  query: "call",
  interest: "wait",
  take: "wait",
  observe: ["object", "iterator"],
  facet: ["object", "facet"],
} satisfies Members<SpaceCalls>;

export const SURFACE: Readonly<Record<Kind, Readonly<Record<string, Member>>>> = {
  machine: {
    space: ["property", "space"],
    mailbox: ["view", "mailbox"],
    query: "call",
    transaction: "call",
    tables: ["property", "tables"],
    attachLocal: "call",
    check: "call",
    install: "call",
    spawn: "call",
    upgrade: "call",
    get: "call",
    list: "call",
    grant: "call",
    revoke: "call",
    missingGrants: "call",
    bodyId: "call",
    connect: ["promise", "connection"],
    verify: "call",
    queue: "call",
    queues: "call",
    throttle: "call",
    schedule: "call",
    unschedule: "call",
    schedules: "call",
    prune: "call",
    search: "call",
    tick: "call",
    runFor: "call",
    retryNow: "call",
    metrics: "call",
    exportDatabase: "call",
    close: "call",
  } satisfies Members<RemoteMachine & { exportDatabase: unknown }, "batch">,
  handle: {
    result: "wait",
    inspect: "call",
    history: "call",
    logs: "call",
    watch: ["object", "iterator"],
    pause: "call",
    resume: "call",
    cancel: "call",
    upgrade: "call",
    retry: "call",
    fork: "call",
  } satisfies Members<Handle, "id">,
  space: { ...SPACE_CALLS, project: "call", unproject: "call" } satisfies Members<Space>,
  facet: { ...SPACE_CALLS, close: "end" } satisfies Members<Facet>,
  assertion: { retract: "call", replace: "call" } satisfies Members<Assertion>,
  mailbox: { send: "call", receive: "wait", exchange: "wait", reply: "call" } satisfies Members<Mailbox, "address">,
  connection: { status: "call", flush: "wait", close: "end" } satisfies Members<Connection>,
  tables: { share: "call", unshare: "call", receive: ["promise", "receiver"] } satisfies Members<Tables>,
  receiver: { status: "call", catchUp: "call", skip: "call", close: "end" } satisfies Members<TableReceiver>,
  iterator: { next: "call", return: "call" },
};

/** Takes a client's steps from an object, but only to what the table lists. Gives the last one's result and member. */
export function follow(start: unknown, kind: Kind | undefined, [[name, given], ...rest]: Step[]): [unknown, Member] {
  const target = start as Record<string, (...given: unknown[]) => unknown>;
  const member = kind && getField(SURFACE[kind], name);
  if (member === undefined || target[name] === undefined) {
    throw new CursorsError("INVALID_ARGUMENT", `${name} cannot be called on ${kind ? `this ${kind}` : start}`);
  }
  const reached = given === undefined ? target[name] : target[name](...given);
  return rest.length === 0
    ? [reached, member]
    : follow(reached, typeof member === "string" ? undefined : member[1], rest);
}
