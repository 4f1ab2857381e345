// Taking on a job: from its start, or from the last step that an earlier runner got to the hub.

import { readBodyId } from "../../dataspace/identity.ts";
import { journal } from "../../dataspace/shared/journal.ts";
import { type Fence, isNameOf } from "../../dataspace/shared/records.ts";
import type { SharedScope } from "../../dataspace/shared/scopes.ts";
import { narrowAllow, parseCapability } from "../../executor/capabilities.ts";
import { faultStep } from "../../executor/failure.ts";
import { cancelEffects, copyEffectIds, copyReceipts, takeOverEffects } from "../../outbox/receipts.ts";
import type { Body } from "../../scheduler/body.ts";
import { cancel } from "../../scheduler/cancel.ts";
import { commitHere, commitStep } from "../../scheduler/commit.ts";
import { ABI, whyUnfit } from "../../scheduler/exec/adverts.ts";
import {
  addGuest,
  dropGuest,
  type Guest,
  HOLDER,
  PARENT_ELSEWHERE,
  selectGuestOfJob,
} from "../../scheduler/exec/guests.ts";
import type { Start, Stepped } from "../../scheduler/exec/messages.ts";
import { spawn } from "../../scheduler/spawn.ts";
import { addChild, addFork } from "../../store/children.ts";
import { findContinuationKey, type Position, readContinuation } from "../../store/continuations.ts";
import { sql } from "../../store/sql.ts";
import type { Transaction } from "../../store/transaction.ts";
import { CursorsError, messageOf } from "../../values/errors.ts";
import type { Line } from "../link/signed.ts";
import { Confinement } from "./confine.ts";
import { readMessage } from "./messages.ts";
import { findInstalled, irHashOf } from "./programs.ts";

/** Continuations that an earlier turn at the same job left here have ended, but hold ids that its log names. */
const renameEarlier = sql<[job: string]>(
  "UPDATE continuations SET id = '~' || key || '~' || id WHERE id > ?1 || '.' AND id < ?1 || '/'",
);
const seize = sql<[worker: number, key: number]>(`
  UPDATE continuations SET status = 'leased', worker = ?, ready_order = NULL, wake_at = NULL, blocked_on = NULL, pending = 0
  WHERE key = ? AND status <> 'done' AND status <> 'failed' AND status <> 'cancelled'`);
const selectHeads = sql<[family: string], { head: number }>("SELECT head FROM continuations WHERE family = ?");
const selectObserving = sql<[family: string], object>(`
  SELECT 1 FROM continuations c CROSS JOIN cursor_interests i ON i.owner = c.key WHERE c.family = ? AND i.mode = 'observe'`);

function unfit(problem: string): CursorsError {
  return new CursorsError("UNFIT", problem);
}

/** Starts the job, or else tells the hub why not. False in that case. */
export function adopt(
  transaction: Transaction,
  body: Body,
  shared: SharedScope,
  offer: readonly string[],
  fence: Fence,
  lines: readonly Line[],
): boolean {
  let isAdopted = true;
  fenceOff(transaction, body, [fence[0], fence[1] - 1]);
  transaction.isolate(
    [lines],
    () => new Adoption(transaction, body, shared, offer, fence).replay(lines),
    (_, thrown) => {
      body.programs.forgetAll();
      const isPlain = thrown instanceof CursorsError && thrown.code === "UNFIT";
      const reason = `${isPlain ? "" : "cannot go on with it: "}${messageOf(thrown)}`.slice(0, 400).toWellFormed();
      journal(transaction, shared.key, { type: "decline", fence, reason });
      isAdopted = false;
    },
  );
  return isAdopted;
}

/** Ends this body's turn at a job, if it is this one or an earlier. No cleanup runs, since the job goes on elsewhere. */
export function fenceOff(transaction: Transaction, body: Body, [job, epoch]: Fence): void {
  const guest = transaction.use(selectGuestOfJob).get(job);
  if (guest === undefined || guest.epoch > epoch) return;
  dropGuest(transaction, guest);
  cancel(transaction, body, guest.root, "requested", true);
}

export function cancelGuest(transaction: Transaction, body: Body, job: string): void {
  const guest = transaction.use(selectGuestOfJob).get(job);
  if (guest === undefined) return;
  const { cancelReason } = readContinuation(transaction, guest.root);
  if (cancelReason === null || cancelReason === "child") cancel(transaction, body, guest.root, "requested", false);
}

class Adoption {
  readonly #transaction: Transaction;
  readonly #body: Body;
  readonly #shared: SharedScope;
  readonly #offer: readonly string[];
  readonly #fence: Fence;
  #begun: { guest: Guest; confinement: Confinement } | undefined;

  constructor(transaction: Transaction, body: Body, shared: SharedScope, offer: readonly string[], fence: Fence) {
    this.#transaction = transaction;
    this.#body = body;
    this.#shared = shared;
    this.#offer = offer;
    this.#fence = fence;
  }

  replay(lines: readonly Line[]): void {
    const transaction = this.#transaction;
    const [job] = this.#fence;
    let parts: { bytes: Uint8Array }[] = [];
    let isCancelled = false;
    for (const { record, seal, ageMs } of lines) {
      if (record.type === "cancel" && record.job === job) isCancelled = true;
      if (record.type !== "log" || record.fence[0] !== job) continue;
      parts.push(record);
      if (record.ends === "nothing") continue;
      const message = readMessage(parts);
      parts = [];
      if (message.type === "start" && this.#begun === undefined && isNameOf(job, seal.body)) this.#begin(message);
      else if (message.type === "step") this.#step(message, transaction.now - ageMs - message.at);
      else if (message.type === "cancel")
        cancel(transaction, this.#body, this.#find(message.child), message.reason, message.isForced);
    }
    const guest = this.#guest;
    addGuest(transaction, guest);
    for (const { head } of transaction.use(selectHeads).all(guest.family)) takeOverEffects(transaction, head);
    if (transaction.use(selectObserving).get(guest.family) !== undefined) this.#failObserver(guest);
    if (isCancelled) cancelGuest(transaction, this.#body, job);
  }

  get #guest(): Guest {
    if (this.#begun === undefined) throw new CursorsError("MALFORMED", "its log has no start that its origin signed");
    return this.#begun.guest;
  }

  #begin(start: Start): void {
    const transaction = this.#transaction;
    const { programs, grants, limits } = this.#body;
    const [job, epoch] = this.#fence;
    const needs = start.needs.map(parseCapability);
    const problem = whyUnfit({ abi: ABI, capabilities: [...this.#offer] }, { abi: ABI, needs });
    if (problem !== undefined || this.#offer.length === 0) throw unfit(problem ?? "offers nothing");
    if ((start.body ?? readBodyId(transaction)) !== readBodyId(transaction))
      throw unfit("is not the one that was asked for");
    const installed = findInstalled(transaction, start.hash);
    const shown = `the program ${JSON.stringify(start.name.slice(0, 200))} (${start.hash.slice(0, 12)})`;
    if (installed === undefined) throw unfit(`does not have ${shown} installed`);
    if (irHashOf(transaction, programs, installed) !== start.irHash) throw unfit(`has compiled ${shown} differently`);
    const family = `${job}.${epoch}`;
    const unmet = grants.unmet(needs, family, transaction.now);
    if (unmet.length > 0) throw unfit(`holds no grant of ${unmet.join(", ")}`);
    const asked = narrowAllow(start.allow?.map(parseCapability), programs.get(installed).allow);
    const allow = narrowAllow(asked, [...this.#offer, `scope:${this.#shared.name}`]) as readonly string[];
    const program = programs.variant(transaction, installed, needs, allow);
    transaction.use(renameEarlier).get(job);
    const { base, args = null } = start;
    const request = {
      id: `${family}/exec`,
      family,
      program,
      args: base ? null : args,
      startAt: null,
      deadlineAt: null,
    };
    const root = spawn(transaction, this.#body, request);
    const fork = base ? addFork(transaction, base) : null;
    const row = { child: root, parent: PARENT_ELSEWHERE, facet: 0, fork, standing: "live", isJoinable: 1 } as const;
    addChild(transaction, row, base ? args : null);
    const guest = { family, job, epoch, scope: this.#shared.key, root };
    this.#begun = { guest, confinement: new Confinement(job, allow, limits) };
  }

  #step(message: Stepped, shiftMs: number): void {
    const transaction = this.#transaction;
    const claim = this.#seize(this.#find(message.child));
    if (claim.cursor + 1 !== message.cursor) throw new CursorsError("MALFORMED", "its log skips or repeats a cursor");
    copyReceipts(transaction, claim.head, message.receipts);
    commitHere(transaction, this.#body, HOLDER, claim, this.#begun?.confinement.confine(message, shiftMs) ?? message);
    copyEffectIds(transaction, readContinuation(transaction, claim.key).head, message.effectIds);
  }

  /** What changed between the two bodies' observations cannot be known, and the program must not go on as if it could. */
  #failObserver({ root }: Guest): void {
    const error = new CursorsError("LEASE_LOST", "its body was lost while it was observing, so it has missed changes");
    cancelEffects(this.#transaction, readContinuation(this.#transaction, root).head);
    commitStep(this.#transaction, this.#body, HOLDER, this.#seize(root), faultStep(error));
  }

  #find(child: string | undefined): number {
    const { root, family } = this.#guest;
    const key = child === undefined ? root : findContinuationKey(this.#transaction, child);
    if (key !== undefined && readContinuation(this.#transaction, key).family === family) return key;
    throw new CursorsError("MALFORMED", "its log has a step of a child that it never started");
  }

  #seize(key: number): Position {
    const transaction = this.#transaction;
    if (transaction.use(seize).run(transaction.worker as number, key) === 1) return readContinuation(transaction, key);
    throw new CursorsError("MALFORMED", "its log has a step of a continuation that had ended");
  }
}
