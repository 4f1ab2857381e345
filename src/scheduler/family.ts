// What passes between a parent and its children.

import type { Ending, FailedChild, Fork } from "../executor/child-packet.ts";
import { readJoinable } from "../executor/held-handles.ts";
import { readStateChunks } from "../store/checkpoints.ts";
import {
  addChild,
  addFork,
  markJoined,
  readChild,
  readChildren,
  recordChildEnding,
  releaseNextHeld,
  type Standing,
} from "../store/children.ts";
import { type CancelReason, isFinal, type Position, readContinuation, wake } from "../store/continuations.ts";
import type { Reader, Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";
import { PARENT_ELSEWHERE } from "./exec/guests.ts";
import { considerPlacing } from "./exec/placements.ts";
import { findTarget, isClaiming, notifyJoiners, readEnd } from "./joins.ts";
import { spawn } from "./spawn.ts";

/** Many children may fail while their parent stands at one cursor, and its state is read for them all once. */
const lastJoinable = new WeakMap<Body, { at: string; ids: Set<string | undefined> }>();

export function fork(transaction: Transaction, body: Body, parent: Position, intent: Fork): void {
  const { programs } = body;
  const { facet, needs, concurrency, isJoinable } = intent;
  const program =
    needs === undefined
      ? parent.program
      : programs.variant(transaction, parent.program, needs, programs.get(parent.program).allow);
  const shared = { parent: parent.key, facet, fork: addFork(transaction, intent.base) };
  for (const [position, { id, args }] of intent.children.entries()) {
    const isHeld = position >= concurrency;
    const child = spawn(transaction, body, {
      id,
      program,
      args: null,
      startAt: null,
      deadlineAt: null,
      cause: parent,
      isHeld,
    });
    addChild(
      transaction,
      { ...shared, child, standing: isHeld ? "held" : "live", isJoinable: isJoinable ? 1 : 0 },
      args,
    );
    if (intent.isCancelled) transaction.cancels.push({ key: child, reason: "requested", isForced: false });
    else if (intent.where)
      considerPlacing(transaction, body, { key: child, family: parent.family, program }, intent.where);
  }
}

export function cancelByHandle(transaction: Transaction, body: Body, from: Position, id: string): void {
  const target = findTarget(transaction, body, from, id);
  if (target === undefined) return;
  markJoined(transaction, target.key, from.key);
  transaction.cancels.push({ key: target.key, reason: "requested", isForced: false });
}

export function noteJoined(transaction: Transaction, body: Body, parent: Position, id: string): void {
  const target = findTarget(transaction, body, parent, id);
  if (target !== undefined) markJoined(transaction, target.key, parent.key);
}

export function cancelChildren(
  transaction: Transaction,
  parent: number,
  reason: CancelReason,
  isForced: boolean,
): void {
  for (const { child } of readChildren(transaction, parent, ["live", "held"]))
    transaction.cancels.push({ key: child, reason, isForced });
}

/** Wakes whoever waits for a continuation that has ended, and starts the sibling that waited for its place. */
export function announceEnding(transaction: Transaction, body: Body, ended: Position, ending: Ending): void {
  const joiners = notifyJoiners(transaction, ended.key, ending.kind);
  const row = ended.family === ended.id ? undefined : readChild(transaction, ended.key);
  if (row === undefined) return;
  let standing: Standing = "settled";
  if (ending.kind === "failed" && row.parent !== PARENT_ELSEWHERE && !joiners.some(({ rule }) => isClaiming(rule))) {
    const mayWait =
      joiners.length > 0 || (row.isJoinable === 1 && mayStillJoin(transaction, body, row.parent, ended.id));
    standing = mayWait ? "failed" : "fatal";
    if (!mayWait) transaction.cancels.push({ key: row.parent, reason: "child", isForced: false });
  }
  recordChildEnding(transaction, ended.key, standing, ending.parcel ?? null);
  const next = row.standing === "live" && row.fork !== null ? releaseNextHeld(transaction, row.fork) : undefined;
  if (next !== undefined) wake(transaction, next);
}

/** The oldest child whose failure nobody has been given, among those of the given standings and facets. */
export function findFailedChild(
  reader: Reader,
  parent: Position,
  standings: readonly Standing[],
  facets?: readonly number[],
): FailedChild | undefined {
  const [row] = readChildren(reader, parent.key, standings, facets);
  return row && { facet: row.facet, child: readEnd(reader, row.child, parent.program) };
}

export function dismissFailures(transaction: Transaction, parent: number, facets?: readonly number[]): void {
  for (const { child } of readChildren(transaction, parent, ["fatal", "failed"], facets))
    markJoined(transaction, child, parent);
}

function mayStillJoin(transaction: Transaction, body: Body, parentKey: number, id: string): boolean {
  const parent = readContinuation(transaction, parentKey);
  if (isFinal(parent.status)) return true;
  const at = `${parent.seed} ${parent.cursor}`;
  let joinable = lastJoinable.get(body);
  if (joinable?.at !== at) {
    joinable = {
      at,
      ids: readJoinable(body.programs.readIr(parent.program), readStateChunks(transaction, parent.head)),
    };
    lastJoinable.set(body, joinable);
  }
  return joinable.ids.has(id);
}
