// Puts a continuation back into a wait that it, or the one that it is forked from, has already left.

import { readEntry, readPlaced } from "../dataspace/entries.ts";
import { toMatched } from "../dataspace/interests.ts";
import { isAllowed } from "../executor/capabilities.ts";
import type { Joined } from "../executor/child-packet.ts";
import type { EffectRequest, Receipt, Repeat, Wait } from "../executor/packet.ts";
import type { Interest, MatchKind } from "../executor/space-packet.ts";
import { mailValueOf, SpaceRequests } from "../executor/space-requests.ts";
import type { Taker } from "../outbox/outbox.ts";
import type { Parked } from "../scheduler/advance.ts";
import type { Body } from "../scheduler/body.ts";
import { randomToken } from "../scheduler/host.ts";
import { waitHandler } from "../scheduler/waits/index.ts";
import { readRepeat } from "../scheduler/waits/retry.ts";
import { type Asked, readAsked } from "../scheduler/waits/space.ts";
import { appendCheckpoint, nextCheckpointKey } from "../store/checkpoints.ts";
import { type ContinuationRow, readContinuation } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Reader, Transaction } from "../store/transaction.ts";
import { decodeValue } from "../values/encoding.ts";
import { parsePattern } from "../values/pattern.ts";
import { constantsOf } from "../values/shape.ts";
import type { PastCheckpoint } from "./past.ts";
import { Refusal } from "./refusal.ts";

/**
 * What becomes of the answer that the wait had: it is asked for again, or kept except for what failed, or kept as it
 * was.
 */
export type Answer = "asked" | "mended" | "kept";

export interface Reentry {
  wait: Wait;
  /** The ids that the effects of the wait had before. */
  effectIds: string[];
}

export type PastEffect = EffectRequest & { id: string; isSuccess: number | null; receipt: Uint8Array | null };

/** Leaves every effect for the next turn of a worker that has its handler. */
const NOBODY: Taker = { worker: 0, onlyId: undefined, room: 0, handles: () => false, take(): void {} };

const selectEffects = sql<[checkpoint: number], PastEffect>(`
  SELECT e.id, e.name, e.capability, e.payload, e.max_attempts AS maxAttempts, e.backoff_ms AS backoffMs,
    e.timeout_ms AS timeoutMs, r.is_success AS isSuccess, r.value AS receipt
  FROM effects e LEFT JOIN receipts r ON r.effect = e.key WHERE e.checkpoint = ? ORDER BY e.position`);
const selectJoined = sql<[checkpoint: number], { id: string }>(
  "SELECT target_id AS id FROM joins WHERE checkpoint = ? ORDER BY position",
);
const selectConsumed = sql<[checkpoint: number], { key: number }>("SELECT key FROM cursor_tuples WHERE taken_by = ?");
const selectRequest = sql<[checkpoint: number], { key: number }>(
  "SELECT key FROM cursor_tuples WHERE checkpoint = ? AND reply_to IS NOT NULL",
);

const standAt = sql<[...Parked, earlierHead: number]>(`
  UPDATE continuations
  SET status = ?, cursor = cursor + 1, head = ?, ready_order = ?, wake_at = ?, pending = ?, updated_at = ?,
    epoch = epoch + 2, cancel_reason = NULL
  WHERE key = ? AND head = ? AND worker IS NULL`);

export function readPastEffects(reader: Reader, checkpoint: number): PastEffect[] {
  return reader.use(selectEffects).all(checkpoint);
}

export function readJoinedIds(reader: Reader, checkpoint: number): string[] {
  return reader
    .use(selectJoined)
    .all(checkpoint)
    .map(({ id }) => id);
}

export function repeating(kind: Repeat["kind"], answer: unknown): Wait<"retry"> {
  return { kind: "retry", repeat: { kind, answer, printed: [] }, effects: [] };
}

/** How to stand again where `row` stood at a checkpoint. */
export function planReentry(body: Body, row: ContinuationRow, at: PastCheckpoint, answer: Answer): Reentry {
  if (at.kind === "effect" || at.kind === "effects" || at.kind === "retry") return planEffects(body.store, at, answer);
  return { wait: waitAt(body, row, at, answer), effectIds: [] };
}

/** Gives a continuation that no worker holds its next cursor. Without a `state`, it keeps that of the cursor before. */
export function enter(
  transaction: Transaction,
  body: Body,
  key: number,
  wait: Wait,
  { state, isCleanup }: { state?: Uint8Array; isCleanup: number },
): number {
  const { now, agenda } = transaction;
  const from = readContinuation(transaction, key);
  const { allow } = body.programs.get(from.program);
  const barred = "effects" in wait ? wait.effects.find(({ capability }) => !isAllowed(allow, capability)) : undefined;
  if (barred !== undefined) throw new Refusal(`its \`allow\` no longer covers ${barred.capability}`);
  const handler = waitHandler(wait.kind);
  const { status, wakeAt, pending, value } = handler.plan(wait, now);
  const head = nextCheckpointKey(transaction);
  const readyOrder = status === "runnable" ? transaction.readyOrder : null;
  transaction.use(standAt).run(status, head, readyOrder, wakeAt, pending, now, key, from.head);
  appendCheckpoint(transaction, {
    key: head,
    continuation: key,
    cursor: from.cursor + 1,
    parent: from.head,
    kind: wait.kind,
    state: state && { bytes: state, isBase: true },
    isCleanup: isCleanup === 1,
    value,
  });
  handler.register?.(transaction, readContinuation(transaction, key), wait, body, NOBODY);
  agenda.hasRunnable = true;
  agenda.noteTimer(wakeAt);
  return head;
}

function planEffects(reader: Reader, at: PastCheckpoint, answer: Answer): Reentry {
  const past = readPastEffects(reader, at.key);
  const isAskedAgain = ({ isSuccess }: PastEffect): boolean =>
    answer === "asked" || (answer === "mended" && !isSuccess);
  const again = past.filter(isAskedAgain);
  const effects = again.map(({ id, isSuccess, receipt, ...request }) => request);
  const effectIds = again.map(({ id }) => id);
  if (answer === "asked" && at.kind !== "retry") return { wait: { kind: at.kind as "effects", effects }, effectIds };
  const receipts = past.map((effect) =>
    isAskedAgain(effect) ? null : { isSuccess: effect.isSuccess === 1, value: effect.receipt },
  );
  const { repeat } =
    at.kind === "retry" ? { repeat: readRepeat(reader, at.key) } : repeating(at.kind as "effects", receipts);
  if (at.kind === "retry" && past.length > 0)
    repeat.answer = (repeat.answer as (Receipt | null)[]).map((receipt) => receipt ?? receipts.shift());
  return { wait: { kind: "retry", repeat, effects }, effectIds };
}

function waitAt(body: Body, row: ContinuationRow, at: PastCheckpoint, answer: Answer): Wait {
  const { store, clock } = body;
  const { kind, value } = at;
  const answered = (): Wait =>
    repeating(kind as Repeat["kind"], waitHandler(kind).answer(store, { ...row, head: at.key, kind }));
  switch (kind) {
    case "start":
    case "spawn":
      return answered();
    case "checkpoint":
      return answer === "asked" ? { kind, value } : answered();
    case "sleep": {
      const until = decodeValue(value as Uint8Array) as number;
      return answer === "asked" || until > clock.now() ? { kind, until } : answered();
    }
    case "join":
    case "map":
    case "race": {
      if (answer !== "kept") return { kind, ids: readJoinedIds(store, at.key) };
      // Only an upgrade keeps an answer, so those that were joined ran other source.
      const joined = waitHandler(kind).answer(store, { ...row, head: at.key, kind }) as Joined[];
      return repeating(
        kind,
        joined.map((child) => ({ ...child, isForeign: true })),
      );
    }
    case "observe":
      throw new Refusal(`at cursor ${at.cursor} it was observing, which cannot be restored`);
    case "facet":
      return { kind, ...(decodeValue(value as Uint8Array) as object) } as Wait;
    case "take":
    case "interest":
    case "receive":
    case "exchange":
    case "select":
    case "query":
      return matchAt(body, row, at, answer);
    default:
      throw new Refusal(`at cursor ${at.cursor} its program was over; choose an earlier cursor`);
  }
}

function matchAt(
  { store, programs, limits, clock, host }: Body,
  row: ContinuationRow,
  at: PastCheckpoint,
  answer: Answer,
): Wait {
  const kind = at.kind as MatchKind | "query";
  const requests = new SpaceRequests(limits, programs.get(row.program).allow);
  const [bound, ...asked] = readAsked(store, at.key);
  const arms = asked.map((arm) => (typeof arm === "string" ? arm : compileArm(requests, arm)));
  if (kind === "query") return { kind, interest: arms[0] as Interest, limit: bound as number };

  const consumed = answer === "asked" ? undefined : store.use(selectConsumed).get(at.key);
  if (consumed !== undefined) {
    const { scope, sort, tuple } = readPlaced(store, consumed.key);
    const fits = (arm: Interest | string): boolean =>
      typeof arm !== "string" &&
      arm.mode === (sort === "tuple" ? "take" : "receive") &&
      arm.scope === scope &&
      constantsOf(JSON.parse(arm.shape), tuple) === arm.constants;
    const index = kind === "select" ? arms.findIndex(fits) : 0;
    return repeating(kind, toMatched(store, index, arms[index] as Interest, readEntry(store, consumed.key)));
  }
  const until = answer === "asked" && bound !== null ? clock.now() + Math.max(0, bound - at.at) : bound;
  if (kind !== "exchange") return { kind, arms, until };
  if (answer !== "asked") {
    if (until !== null && until <= clock.now()) return repeating(kind, undefined);
    throw new Refusal(`at cursor ${at.cursor} it had sent a request, whose reply it can no longer receive`);
  }
  const sent = store.use(selectRequest).get(at.key);
  if (sent === undefined) throw new Refusal(`the request that it sent at cursor ${at.cursor} has been deleted`);
  const { scope, pattern } = arms[0] as Interest;
  const value = mailValueOf(readEntry(store, sent.key));
  const { request, interest } = requests.exchange(addressIn(pattern), value, scope, randomToken(host), until);
  return { kind, arms: [interest], until, request };
}

function compileArm(requests: SpaceRequests, [mode, scope, pattern, constants]: Exclude<Asked[1], string>): Interest {
  if (mode === "receive" || mode === "exchange") return { ...requests.receipt(addressIn(pattern), scope), mode };
  const interest = requests.interest(mode, parsePattern(pattern), scope);
  if (interest.constants === constants) return interest;
  throw new Refusal("it waited there on a pattern that history cannot spell, such as one with bytes");
}

function addressIn(pattern: string): string {
  return (parsePattern(pattern) as string[])[0];
}
