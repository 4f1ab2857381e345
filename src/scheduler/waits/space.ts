import {
  claimMatch,
  endWait,
  type InterestRow,
  readAwaitedInterests,
  readMail,
  readMatched,
  readQuery,
  storeInterest,
  storeQuery,
  type Waiter,
} from "../../dataspace/interests.ts";
import { awaitChanges, readChanges } from "../../dataspace/observations.ts";
import { isOnline } from "../../dataspace/shared/scopes.ts";
import { publish } from "../../dataspace/tuples.ts";
import type { MatchRequest, Mode, SpaceWaits } from "../../executor/space-packet.ts";
import { readCheckpointValue } from "../../store/checkpoints.ts";
import { type ContinuationRow, type Position, wake } from "../../store/continuations.ts";
import type { Reader, Transaction } from "../../store/transaction.ts";
import { decodeValue, encodeValue } from "../../values/encoding.ts";
import { parseJson } from "../../values/json.ts";
import { parsePattern } from "../../values/pattern.ts";
import type { Body } from "../body.ts";
import { closeJoins, openJoins, readJoined } from "../joins.ts";
import type { Parking, WaitHandler, WaitingFor } from "./wait-handler.ts";

const PRESENT_WAIT = 0;

type JoinArm = { arm: number; join: string };

/** Kept with the checkpoint, since the rows of interests go when the wait ends. `bound` is a timeout, or a query's limit. */
export type Asked = [
  bound: number | null,
  ...arms: (string | [mode: Mode, scope: string, pattern: string, constants: string])[],
];

function encodeAsked(bound: number | null, arms: MatchRequest["arms"]): Uint8Array {
  return encodeValue([
    bound,
    ...arms.map((arm) => (typeof arm === "string" ? arm : [arm.mode, arm.scope, arm.pattern, arm.constants])),
  ]);
}

export function readAsked(reader: Reader, checkpoint: number): Asked {
  return decodeValue(readCheckpointValue(reader, checkpoint) as Uint8Array) as Asked;
}

export function waiterAt({ key, head }: Position, until: number | null, slot = PRESENT_WAIT, facet = 0): Waiter {
  return { owner: key, slot, facet, head, until };
}

function parkUntil(until: number | null, now: number, value: Uint8Array | null = null): Parking {
  const isOver = until !== null && until <= now;
  return { status: isOver ? "runnable" : "awaiting", wakeAt: isOver ? null : until, pending: isOver ? 0 : 1, value };
}

function joinArmsOf(arms: readonly unknown[]): JoinArm[] {
  return arms.flatMap((join, arm) => (typeof join === "string" ? [{ arm, join }] : []));
}

function readJoinArms(reader: Reader, { kind, head }: Position): JoinArm[] {
  return kind === "select" ? joinArmsOf(readAsked(reader, head).slice(1)) : [];
}

/** Of the arms that are ready at the call, the first wins. */
function register(transaction: Transaction, at: Position, wait: MatchRequest, body: Body): void {
  const { arms, until } = wait;
  const waiter = waiterAt(at, until);
  const request = wait.request && publish(transaction, at, wait.request);
  const joins = joinArmsOf(arms);
  let firstJoined = arms.length;
  if (joins.length > 0) {
    openJoins(
      transaction,
      body,
      at,
      joins.map(({ join }) => join),
      "select",
    );
    for (const { position } of readJoined(transaction, at)) firstJoined = Math.min(firstJoined, joins[position].arm);
  }
  for (const [arm, interest] of arms.slice(0, firstJoined).entries()) {
    if (typeof interest === "string") continue;
    const matched = claimMatch(transaction, interest)?.key;
    if (matched === undefined) continue;
    storeInterest(transaction, waiter, interest, { arm, matched });
    wake(transaction, at.key);
    return;
  }
  if (firstJoined < arms.length) return;
  const isOver = until !== null && until <= transaction.now;
  if (isOver && !arms.some((arm) => typeof arm !== "string" && isOnline(transaction, arm.scope))) return;
  for (const [arm, interest] of arms.entries()) {
    if (typeof interest !== "string") storeInterest(transaction, waiter, interest, { arm, request });
  }
}

function answer(reader: Reader, at: Position): SpaceWaits["select"]["answer"] {
  const matched = (at.kind === "receive" ? readMail : readMatched)(reader, at.key, PRESENT_WAIT);
  if (matched !== undefined) return matched;
  const joins = readJoinArms(reader, at);
  const [joined] =
    joins.length === 0 ? [] : readJoined(reader, at).sort((left, right) => left.position - right.position);
  return joined && { arm: joins[joined.position].arm, joined };
}

function leave(transaction: Transaction, at: Position, wasDelivered: boolean): void {
  endWait(transaction, at.key, PRESENT_WAIT, wasDelivered);
  if (at.kind === "select") closeJoins(transaction, at);
}

function describe(reader: Reader, row: ContinuationRow): WaitingFor {
  const arms: WaitingFor[] = [];
  for (const interest of readAwaitedInterests(reader, row.key, row.head)) arms[interest.arm] = describeArm(interest);
  for (const { arm, join } of readJoinArms(reader, row)) arms[arm] = { kind: "children", ids: [join] };
  const waitingFor: WaitingFor = row.kind === "select" ? { kind: "select", arms } : arms[0];
  return row.wakeAt === null ? waitingFor : ({ ...waitingFor, until: row.wakeAt } as WaitingFor);
}

function describeArm({ mode, scope, pattern }: InterestRow): WaitingFor {
  if (mode === "receive" || mode === "exchange")
    return { kind: mode, address: (parsePattern(pattern) as string[])[0], scope };
  return { kind: mode as "take" | "interest" | "query" | "observe", pattern: parseJson(pattern), scope };
}

const matching = {
  plan: ({ until, arms }: MatchRequest, now: number) => parkUntil(until, now, encodeAsked(until, arms)),
  register,
  answer,
  leave,
  describe,
};

const query: WaitHandler<"query"> = {
  plan: ({ interest, limit }, now) => parkUntil(now, now, encodeAsked(limit, [interest])),
  register(transaction, at, { interest, limit }, body): void {
    storeQuery(transaction, waiterAt(at, null), interest, limit, body.limits.valueBytes);
  },
  answer: (reader, at) => readQuery(reader, at.key, PRESENT_WAIT),
  leave,
  describe,
};

const observe: WaitHandler<"observe"> = {
  plan: ({ until }, now) => parkUntil(until, now),
  register(transaction, at, { slot, after, until }): void {
    const state = awaitChanges(transaction, waiterAt(at, until, slot), after);
    if (state === "ready" || state === "ended") wake(transaction, at.key);
  },
  answer(reader, at): SpaceWaits["observe"]["answer"] {
    const [observation] = readAwaitedInterests(reader, at.key, at.head);
    return observation && { pattern: observation.pattern, changes: readChanges(reader, observation.key, 0) };
  },
  describe,
};

export const SPACE_WAITS: { [Kind in keyof SpaceWaits]: WaitHandler<Kind> } = {
  take: matching,
  interest: matching,
  receive: matching,
  exchange: matching,
  select: matching,
  query,
  observe,
};
