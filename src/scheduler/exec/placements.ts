// An exec that this body cannot run has a placement. Until a scope has a body that can, the child stays blocked, and a
// grant here will still start it. Once it is placed it has a job, and moves only by what that job's log says.

import { readBodyId } from "../../dataspace/identity.ts";
import { journal } from "../../dataspace/shared/journal.ts";
import { findShared, noteScopesChanged, sharedScopes } from "../../dataspace/shared/scopes.ts";
import type { Whereabouts } from "../../executor/child-packet.ts";
import { mayUseScope } from "../../executor/space-authority.ts";
import type { ContinuationRow, Position } from "../../store/continuations.ts";
import { sql } from "../../store/sql.ts";
import type { Connection, Reader, Transaction } from "../../store/transaction.ts";
import type { Body } from "../body.ts";
import type { WaitingFor } from "../waits/wait-handler.ts";
import { ABI, type Offer, readOffers, whyUnfit } from "./adverts.ts";
import { findGuest } from "./guests.ts";

export interface Placement {
  continuation: number;
  wantedScope: string | null;
  wantedBody: string | null;
  scope: number | null;
  job: string | null;
  /** How much of the job's log has been applied. */
  position: number;
  runner: string | null;
  problem: string | null;
}

export const PLACEMENTS = `SELECT continuation, wanted_scope AS wantedScope, wanted_body AS wantedBody, scope, job,
  position, runner, problem FROM placements`;
const select = sql<[continuation: number], Placement>(`${PLACEMENTS} WHERE continuation = ?`);
const insert = sql<[continuation: number, scope: string | null, body: string | null]>(
  "INSERT INTO placements (continuation, wanted_scope, wanted_body) VALUES (?, ?, ?)",
);
const remove = sql<[continuation: number]>("DELETE FROM placements WHERE continuation = ?");

/** It is blocked on no capability, so no grant lets it go. */
const standAside = sql<[isRunning: number, now: number, key: number]>(`
  UPDATE continuations SET status = iif(?1, 'awaiting', 'blocked'), blocked_on = iif(?1, NULL, ''), pending = 1,
    ready_order = NULL, updated_at = ?2
  WHERE key = ?3 AND (status = 'runnable' OR status = 'blocked' OR status = 'awaiting')`);

export function findPlacement(reader: Reader, key: number): Placement | undefined {
  return reader.use(select).get(key);
}

/** For a child that `exec` has just started. */
export function considerPlacing(
  transaction: Transaction,
  { programs, grants }: Body,
  child: Pick<Position, "key" | "family" | "program">,
  { scope, body }: Whereabouts,
): void {
  const isForAnother = body !== undefined && body !== readBodyId(transaction);
  const mayMove = body === undefined && findGuest(transaction, child.family) === undefined;
  if (
    !isForAnother &&
    !(mayMove && grants.unmet(programs.needsOf(child.program), child.family, transaction.now).length)
  )
    return;
  transaction.use(insert).get(child.key, scope ?? null, body ?? null);
  transaction.hasNewsForHosts = true;
  if (isForAnother) waitElsewhere(transaction, child.key, false);
}

export function waitElsewhere(transaction: Transaction, key: number, isRunning: boolean): void {
  transaction.use(standAside).get(Number(isRunning), transaction.now, key);
  transaction.touched.push(key);
}

/** A job that has not ended is abandoned, and its runner fenced. */
export function endPlacement(transaction: Transaction, { continuation, scope, job }: Placement): void {
  transaction.use(remove).get(continuation);
  if (scope !== null && job !== null) journal(transaction, scope, { type: "forget", job });
}

/** True if the continuation is another body's to unwind. */
export function cancelElsewhere(transaction: Transaction, placement: Placement, isForced: boolean): boolean {
  const { scope, job } = placement;
  const isTold = scope !== null && job !== null && !isForced;
  if (isTold) journal(transaction, scope, { type: "cancel", job });
  else endPlacement(transaction, placement);
  return isTold;
}

/** Nothing, if a body among `offers` can run it. */
export function whyNotIn(
  connection: Connection,
  { programs }: Body,
  { wantedScope, wantedBody }: Placement,
  row: Position,
  scope: string,
  offers: ReadonlyMap<string, Offer>,
): string | undefined {
  const { needs, allow } = programs.get(row.program);
  const place = `the scope ${JSON.stringify(scope)}`;
  if ((wantedScope ?? scope) !== scope || !mayUseScope(allow, scope)) return `it may not use ${place}`;
  if (findGuest(connection, row.family) !== undefined)
    return "it is part of an exec from another body, and cannot move on";
  const shared = findShared(connection, scope);
  if (shared === undefined) return `this body has never joined ${place}`;
  if (shared.lostAt !== null) return `this body is not connected to ${place}`;
  if (!shared.rights?.includes("exec")) return `the token for ${place} lacks the right "exec"`;
  const self = readBodyId(connection);
  const others = [...offers].filter(([body]) => body !== self && (wantedBody ?? body) === body);
  const reasons = others.map(([body, offer]) => ({ body, unfit: whyUnfit(offer, { abi: ABI, needs }) }));
  if (reasons.some(({ unfit }) => unfit === undefined)) return undefined;
  const shown = reasons.find(({ body, unfit }) => body === wantedBody || unfit?.startsWith("speaks"));
  if (shown !== undefined) return `in ${place}, the body ${shown.body.slice(0, 12)} ${shown.unfit}`;
  if (wantedBody !== null) return `the body ${wantedBody.slice(0, 12)} is not in ${place}, or offers nothing there`;
  return `no body in ${place} offers ${needs.join(" and ")}`;
}

/** Nothing for a continuation that is this body's to run, or that could only ever be. */
export function describePlacement(body: Body, row: ContinuationRow): WaitingFor | undefined {
  const { store } = body;
  const placement = findPlacement(store, row.key);
  if (placement === undefined) return undefined;
  // Another process may have connected since this one last wrote.
  noteScopesChanged(store);
  const scopes = [...sharedScopes(store).values()];
  const { job, runner, problem, wantedScope, wantedBody } = placement;
  if (job !== null) {
    const scope = scopes.find(({ key }) => key === placement.scope)?.name as string;
    if (runner !== null) return { kind: "body", body: runner, scope };
    return { kind: "placement", reason: problem ?? `the hub of the scope ${JSON.stringify(scope)} has yet to answer` };
  }
  if (row.cursor > 0 || row.status !== "blocked") return undefined;
  const names = wantedScope === null ? scopes.map(({ name }) => name) : [wantedScope];
  if (names.length === 0)
    return wantedBody === null ? undefined : { kind: "placement", reason: "this body has joined no shared scope" };
  const reasons = names.map((name) => whyNotIn(store, body, placement, row, name, readOffers(store, name)));
  return { kind: "placement", reason: reasons.includes(undefined) ? "it is being placed" : reasons.join("; ") };
}
