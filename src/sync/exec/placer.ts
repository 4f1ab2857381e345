// Sends the execs that this body cannot run to a scope in which another can. Nothing of a closure leaves the body until
// an advert says that it could be run there.

import { findObservation, observe } from "../../dataspace/observations.ts";
import { inOneUnit, journalMessage, journalNamed } from "../../dataspace/shared/journal.ts";
import { CONNECTION_OWNER } from "../../dataspace/shared/presence.ts";
import type { SharedScope } from "../../dataspace/shared/scopes.ts";
import type { Body } from "../../scheduler/body.ts";
import { ABI, advertsIn, readOffers } from "../../scheduler/exec/adverts.ts";
import type { Start } from "../../scheduler/exec/messages.ts";
import { endPlacement, PLACEMENTS, type Placement, waitElsewhere, whyNotIn } from "../../scheduler/exec/placements.ts";
import { readCheckpointValue, readStateChunks } from "../../store/checkpoints.ts";
import { readChildArguments } from "../../store/children.ts";
import { type ContinuationRow, isFinal, readContinuation } from "../../store/continuations.ts";
import { sql } from "../../store/sql.ts";
import type { Reader, Transaction } from "../../store/transaction.ts";
import { encodePlain } from "../../values/encoding.ts";
import { failPlaced } from "./origin.ts";
import { irHashOf } from "./programs.ts";

const selectUnplaced = sql<[after: number], Placement>(
  `${PLACEMENTS} INDEXED BY placements_by_scope WHERE scope IS NULL AND continuation > ? ORDER BY continuation`,
);
const selectAnyUnplaced = sql<[after: number], object>(
  "SELECT 1 FROM placements INDEXED BY placements_by_scope WHERE scope IS NULL AND continuation > ? LIMIT 1",
);
const selectAnyChange = sql<[interest: number], object>("SELECT 1 FROM observed_changes WHERE interest = ? LIMIT 1");
const clearChanges = sql<[interest: number]>("DELETE FROM observed_changes WHERE interest = ?");
const markPlaced = sql<[scope: number, job: string, position: number, continuation: number]>(
  "UPDATE placements SET scope = ?, job = ?, position = ? WHERE continuation = ?",
);

/** `after` is the last continuation that has been considered since the adverts changed. */
export function hasPlacingToDo(reader: Reader, scope: number, after: number): boolean {
  if (reader.use(selectAnyUnplaced).get(after) !== undefined) return true;
  const observation = findObservation(reader, CONNECTION_OWNER, scope);
  return observation !== undefined && reader.use(selectAnyChange).get(observation) !== undefined;
}

/** Gives the next `after`. */
export function placeWaiting(transaction: Transaction, body: Body, shared: SharedScope, after: number): number {
  const observation = findObservation(transaction, CONNECTION_OWNER, shared.key) ?? observeAdverts(transaction, shared);
  const from = transaction.use(clearChanges).run(observation) > 0 ? 0 : after;
  const waiting = transaction.use(selectUnplaced).all(from);
  const offers = readOffers(transaction, shared.name);
  transaction.isolate(
    waiting,
    (placement) => {
      const row = readContinuation(transaction, placement.continuation);
      if (row.cursor > 0 || isFinal(row.status)) return endPlacement(transaction, placement);
      const isGrantedHere =
        body.grants.unmet(body.programs.needsOf(row.program), row.family, transaction.now).length === 0;
      if (placement.wantedBody === null && (isGrantedHere || row.status === "leased")) return;
      if (whyNotIn(transaction, body, placement, row, shared.name, offers) === undefined)
        place(transaction, body, shared, placement, row);
    },
    (placement, thrown) => failPlaced(transaction, body, placement, thrown),
  );
  return Math.max(after, waiting.at(-1)?.continuation ?? 0);
}

function observeAdverts(transaction: Transaction, { key, name }: SharedScope): number {
  return observe(
    transaction,
    { owner: CONNECTION_OWNER, facet: key, slot: key, head: null, until: null },
    advertsIn(name),
  );
}

function place(
  transaction: Transaction,
  body: Body,
  { key }: SharedScope,
  placement: Placement,
  row: ContinuationRow,
): void {
  const { programs } = body;
  const { name, hash, needs, allow } = programs.get(row.program);
  const wanted = placement.wantedBody ?? undefined;
  const [base] = readStateChunks(transaction, row.head);
  const args =
    (base ? readChildArguments(transaction, row.key) : readCheckpointValue(transaction, row.head)) ?? undefined;
  const irHash = irHashOf(transaction, programs, row.program);
  const start: Start = { type: "start", name, hash, irHash, needs, allow, body: wanted, base, args };
  inOneUnit(transaction, undefined, () => {
    const job = journalNamed(transaction, key, (job) => ({
      type: "place",
      job,
      abi: ABI,
      needs: [...needs],
      body: wanted,
    }));
    const parts = journalMessage(transaction, key, [job, 0], encodePlain(start), {});
    transaction.use(markPlaced).get(key, job, parts, row.key);
  });
  waitElsewhere(transaction, row.key, true);
}
