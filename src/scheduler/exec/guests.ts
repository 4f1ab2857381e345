// A guest is a continuation that this body runs for another, with its descendants. Each of their steps is journalled
// for the hub, and the effects that a step asks for are held until the hub has it.

import { inOneUnit, journalMessage } from "../../dataspace/shared/journal.ts";
import type { Fence } from "../../dataspace/shared/records.ts";
import type { StepResult } from "../../executor/packet.ts";
import type { Taker } from "../../outbox/outbox.ts";
import { type CancelReason, isFinal, type Position, readContinuation } from "../../store/continuations.ts";
import { sql } from "../../store/sql.ts";
import type { Connection, Transaction } from "../../store/transaction.ts";
import { encodePlain } from "../../values/encoding.ts";
import type { Cancelled, Stepped } from "./messages.ts";

/** The `parent` of a guest's own continuation, whose parent is on another body. */
export const PARENT_ELSEWHERE = 0;

export interface Guest {
  family: string;
  job: string;
  epoch: number;
  scope: number;
  root: number;
}

const GUESTS = "SELECT family, job, epoch, scope, root FROM guests";
const selectAny = sql<[], object>("SELECT 1 FROM guests LIMIT 1");
const selectByFamily = sql<[family: string], Guest>(`${GUESTS} WHERE family = ?`);
export const selectGuestOfJob = sql<[job: string], Guest>(`${GUESTS} WHERE job = ?`);
export const selectGuestsOfScope = sql<[scope: number], Guest>(`${GUESTS} WHERE scope = ?`);
const insert = sql<[string, string, number, number, number]>("INSERT INTO guests VALUES (?, ?, ?, ?, ?)");
const remove = sql<[family: string]>("DELETE FROM guests WHERE family = ?");

const selectReceipts = sql<[checkpoint: number], { isSuccess: number; value: Uint8Array; attempts: number }>(`
  SELECT r.is_success AS isSuccess, r.value, e.attempts
  FROM effects e CROSS JOIN receipts r ON r.effect = e.key WHERE e.checkpoint = ? ORDER BY e.position`);
const selectEffectIds = sql<[checkpoint: number], { id: string }>(
  "SELECT id FROM effects WHERE checkpoint = ? ORDER BY position",
);

function hasGuests(connection: Connection): boolean {
  return connection.use(selectAny).get() !== undefined;
}

export function mayHaveGuests(connection: Connection): boolean {
  return connection.agenda.recall(hasGuests, connection);
}

export function findGuest(connection: Connection, family: string): Guest | undefined {
  return mayHaveGuests(connection) ? connection.use(selectByFamily).get(family) : undefined;
}

export function addGuest(transaction: Transaction, { family, job, epoch, scope, root }: Guest): void {
  transaction.use(insert).get(family, job, epoch, scope, root);
  transaction.agenda.forget(hasGuests);
}

/** What its continuations do from now on is told to nobody. */
export function dropGuest(transaction: Transaction, { family }: Guest): void {
  transaction.use(remove).get(family);
  transaction.agenda.forget(hasGuests);
}

/** Takes no effect, and has new ones held. */
export const HOLDER: Taker = { worker: 0, onlyId: undefined, room: 0, holds: true, handles: () => false, take() {} };

/** `commit` gives false, with nothing written, if the claim is no longer live. */
export function commitAsGuest(
  transaction: Transaction,
  guest: Guest,
  claim: Position,
  step: StepResult,
  commit: () => boolean,
): boolean {
  return inOneUnit(transaction, fenceOf(guest), () => {
    if (!commit()) return false;
    const { outcome } = step;
    const { head } = readContinuation(transaction, claim.key);
    const effectIds = outcome.kind === "waiting" ? transaction.use(selectEffectIds).all(head) : [];
    const receipts = transaction.use(selectReceipts).all(claim.head);
    const message: Stepped = {
      type: "step",
      child: claim.key === guest.root ? undefined : claim.id,
      cursor: claim.cursor + 1,
      at: transaction.now,
      // These have records of their own, in the same unit.
      intents: step.intents.filter(({ kind }) => kind !== "publish"),
      outcome,
      wasDelivered: step.wasDelivered,
      receipts: receipts.map((receipt) => ({ ...receipt, isSuccess: receipt.isSuccess === 1 })),
      effectIds: effectIds.map(({ id }) => id),
    };
    tell(transaction, guest, message, effectIds.length > 0 ? head : undefined);
    return true;
  });
}

/** `cancel` gives false if the continuation had ended. */
export function cancelAsGuest(
  transaction: Transaction,
  guest: Guest,
  { key, id }: Position,
  how: { reason: CancelReason; isForced: boolean },
  cancel: () => boolean,
): boolean {
  return inOneUnit(transaction, fenceOf(guest), () => {
    if (!cancel()) return false;
    tell(transaction, guest, { type: "cancel", child: key === guest.root ? undefined : id, ...how }, undefined);
    return true;
  });
}

export function fenceOf({ job, epoch }: Guest): Fence {
  return [job, epoch];
}

function tell(
  transaction: Transaction,
  guest: Guest,
  message: Stepped | Cancelled,
  checkpoint: number | undefined,
): void {
  const isLast = isFinal(readContinuation(transaction, guest.root).status);
  journalMessage(transaction, guest.scope, fenceOf(guest), encodePlain(message), { isLast, checkpoint });
  if (isLast) dropGuest(transaction, guest);
}
