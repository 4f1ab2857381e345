// What a job's log does to the child that it stands for: each step becomes a cursor of its history, with its state,
// effects and log, and the last ends it. Nothing here waits or runs.

import { asCancelled, faultStep } from "../../executor/failure.ts";
import type { Ending, Wait } from "../../executor/packet.ts";
import { isOnlyData } from "../../executor/parcels.ts";
import { copyEffectIds, copyReceipts } from "../../outbox/receipts.ts";
import { end } from "../../scheduler/advance.ts";
import type { Body } from "../../scheduler/body.ts";
import { carryOutCancels } from "../../scheduler/cancel.ts";
import { HOLDER } from "../../scheduler/exec/guests.ts";
import type { Message, Stepped } from "../../scheduler/exec/messages.ts";
import { endPlacement, PLACEMENTS, type Placement, waitElsewhere } from "../../scheduler/exec/placements.ts";
import { waitHandler } from "../../scheduler/waits/index.ts";
import { appendCheckpoint, nextCheckpointKey } from "../../store/checkpoints.ts";
import { type ContinuationRow, isCancelling, readContinuation } from "../../store/continuations.ts";
import { appendLog } from "../../store/logs.ts";
import { sql } from "../../store/sql.ts";
import type { Reader, Transaction } from "../../store/transaction.ts";
import { decodeValue } from "../../values/encoding.ts";
import { CursorsError } from "../../values/errors.ts";
import { canonical } from "../../values/value.ts";
import type { News } from "../frames.ts";
import { keepSigned, type Line } from "../link/signed.ts";
import { forged } from "../records.ts";
import { readMessage } from "./messages.ts";

const CANCELLED: Ending = { kind: "cancelled", value: null };

const selectByJob = sql<[job: string], Placement>(`${PLACEMENTS} WHERE job = ?`);
const setPosition = sql<[position: number, continuation: number]>(
  "UPDATE placements SET position = ? WHERE continuation = ?",
);
const setStanding = sql<[runner: string | null, problem: string | null, continuation: number]>(
  "UPDATE placements SET runner = ?, problem = ? WHERE continuation = ?",
);
const advance = sql<[head: number, isShown: number, now: number, key: number]>(
  "UPDATE continuations SET cursor = cursor + 1, head = ?1, shown = iif(?2, ?1, shown), updated_at = ?3 WHERE key = ?4",
);

export function findJob(reader: Reader, job: string): Placement | undefined {
  return reader.use(selectByJob).get(job);
}

/** `lines` are one whole message, or the origin's own cancel. */
export function followJob(transaction: Transaction, body: Body, job: string, lines: readonly Line[]): void {
  const placement = findJob(transaction, job);
  if (placement === undefined || lines[0].index !== placement.position) return;
  transaction.use(setPosition).get(placement.position + lines.length, placement.continuation);
  const parts = lines.flatMap(({ record }) => (record.type === "log" && record.fence[1] > 0 ? [record] : []));
  if (parts.length === 0) return;
  transaction.isolate(
    [placement],
    () => {
      const signer = placement.wantedBody ?? lines[0].seal.body;
      if (lines.some(({ seal }) => seal.body !== signer) || parts.some(({ fence }) => fence[0] !== job))
        throw forged(
          "a step of the exec was signed by another body than the one that should run it, or for another exec",
        );
      const before = readContinuation(transaction, placement.continuation);
      apply(transaction, body, placement, before, readMessage(parts), parts.at(-1)?.ends === "job");
      const { head } = readContinuation(transaction, placement.continuation);
      const owner = { continuation: placement.continuation, checkpoint: head === before.head ? null : head };
      for (const line of lines) keepSigned(transaction, line, owner);
    },
    (_, thrown) => failPlaced(transaction, body, placement, thrown),
  );
}

function apply(
  transaction: Transaction,
  body: Body,
  placement: Placement,
  row: ContinuationRow,
  message: Message,
  isLast: boolean,
): void {
  const isOwnStep = message.type === "step" && message.child === undefined;
  if (isOwnStep && message.cursor !== row.cursor + 1) throw forged("the history of the exec skips or repeats a cursor");
  const at = { key: row.key, cursor: row.cursor + Number(isOwnStep) };
  for (const line of linesOf(message)) appendLog(transaction, at, "print", line);
  if (isOwnStep) copyReceipts(transaction, row.head, message.receipts);
  if (isLast) finish(transaction, body, placement, endingHere(endingIn(message), isCancelling(row.cancelReason)));
  else if (isOwnStep) append(transaction, body, row, message);
}

export function linesOf(message: Message): string[] {
  return message.type === "step"
    ? message.intents.flatMap((intent) => (intent.kind === "log" ? [intent.message] : []))
    : [];
}

/** How the last message of a job ends it. */
export function endingIn(message: Message): Ending {
  const isEnding = message.type === "step" && message.child === undefined && message.outcome.kind !== "waiting";
  return isEnding ? (message.outcome as Ending) : CANCELLED;
}

/** What a step that does not end the job is stored as. One whose program is over has yet to end its children. */
export function checkpointOf({ outcome, at }: Stepped): {
  kind: string;
  state: Uint8Array | null;
  value: Uint8Array | null;
} {
  if (outcome.kind !== "waiting") return { kind: "ending", state: null, value: null };
  const { wait, state } = outcome;
  return { kind: wait.kind, state: state?.bytes ?? null, value: waitHandler(wait.kind).plan(wait, at).value };
}

function append(transaction: Transaction, body: Body, row: ContinuationRow, message: Stepped): void {
  const { kind, value } = checkpointOf(message);
  const waiting = message.outcome.kind === "waiting" ? message.outcome : undefined;
  const head = nextCheckpointKey(transaction);
  const { key, cursor } = row;
  transaction.use(advance).get(head, Number(kind === "checkpoint" && value !== null), transaction.now, key);
  appendCheckpoint(transaction, {
    key: head,
    continuation: key,
    cursor: cursor + 1,
    parent: row.head,
    kind,
    state: waiting?.state,
    isCleanup: false,
    value,
  });
  const effects = (waiting?.wait as Partial<Wait<"effects">> | undefined)?.effects ?? [];
  body.outbox.add(transaction, HOLDER, { ...row, head }, effects);
  copyEffectIds(transaction, head, message.effectIds);
}

/** A function that another body made would run here with this body's capabilities, so only data comes back. */
export function endingHere(ending: Ending, isCancelled: boolean): Ending {
  const { kind, value, parcel } = ending;
  if (value !== null) canonical(decodeValue(value), "the result");
  if (kind === "done" && isCancelled) return asCancelled(ending);
  if (!parcel || isOnlyData(parcel)) return ending;
  if (kind !== "done") return { kind, value };
  const problem = "an exec on another body can return only data, and this returned a function or a coroutine";
  return faultStep(new CursorsError("INVALID_RESULT", problem)).outcome as Ending;
}

export function noteStanding(
  transaction: Transaction,
  body: Body,
  standing: Extract<News, { type: "standing" }>,
): void {
  const { job, runner = null, problem = null, isBegun } = standing;
  const placement = findJob(transaction, job);
  if (placement === undefined) return;
  const { continuation } = placement;
  if (runner === null && !isBegun && isCancelling(readContinuation(transaction, continuation).cancelReason)) {
    finish(transaction, body, placement, CANCELLED);
  } else {
    transaction.use(setStanding).get(runner, problem, continuation);
    waitElsewhere(transaction, continuation, runner !== null);
  }
}

export function failPlaced(transaction: Transaction, body: Body, placement: Placement, thrown: unknown): void {
  finish(transaction, body, placement, faultStep(thrown).outcome as Ending);
}

function finish(transaction: Transaction, body: Body, placement: Placement, outcome: Ending): void {
  endPlacement(transaction, placement);
  // Whatever it was waiting for was on another body.
  const row = { ...readContinuation(transaction, placement.continuation), kind: "start" };
  end(transaction, body, row, { intents: [], outcome, wasDelivered: true });
  carryOutCancels(transaction, body);
}
