// Storing a hub's receipt: the records leave the journal, and whatever waited for the hub to have them goes on.

import { readPlaced } from "../../dataspace/entries.ts";
import type { JournalRow } from "../../dataspace/shared/journal.ts";
import type { SyncRecord } from "../../dataspace/shared/records.ts";
import type { SharedScope } from "../../dataspace/shared/scopes.ts";
import { depart } from "../../dataspace/tuples.ts";
import { releaseHeldEffects } from "../../outbox/receipts.ts";
import type { Body } from "../../scheduler/body.ts";
import { findContinuationKey } from "../../store/continuations.ts";
import { appendLog } from "../../store/logs.ts";
import { sql } from "../../store/sql.ts";
import type { Reader, Transaction } from "../../store/transaction.ts";
import { decodeValue } from "../../values/encoding.ts";
import { CursorsError } from "../../values/errors.ts";
import { failPlaced, findJob } from "../exec/origin.ts";
import { fenceOff } from "../exec/runner.ts";
import type { Problem, Refusal } from "../frames.ts";
import { findNamed } from "./view.ts";

/** The end of a body's chain. */
export interface ChainEnd {
  sequence: number;
  head: Uint8Array;
}

const PAGE_ROWS = 64;

const selectRows = sql<[scope: number, after: number], JournalRow>(`
  SELECT key, is_joined AS isJoined, checkpoint, record FROM scope_journal WHERE scope = ? AND key > ?
  ORDER BY key LIMIT ${PAGE_ROWS}`);
const deleteRows = sql<[scope: number, through: number]>("DELETE FROM scope_journal WHERE scope = ? AND key <= ?");
const setChainEnd = sql<[sequence: number, head: Uint8Array, key: number]>(
  "UPDATE shared_scopes SET sequence = ?, head = ? WHERE key = ?",
);
const dropHolds = sql<[tuple: number]>("DELETE FROM assertion_holds WHERE tuple = ? AND is_lapsed = 0");

export function* readJournal(reader: Reader, scope: number, after: number): Generator<JournalRow, undefined> {
  for (let from = after; ; ) {
    const page = reader.use(selectRows).all(scope, from);
    yield* page;
    if (page.length < PAGE_ROWS) return;
    from = page[PAGE_ROWS - 1].key;
  }
}

/** The protocol's own ways of saying "once only", which nobody need be told of. */
export function isExpected({ code }: Problem): boolean {
  return code === "DUPLICATE" || code === "FENCED";
}

/** `rows` are the oldest in the journal, and the chain ends with the last of them. */
export function storeReceipt(
  transaction: Transaction,
  body: Body,
  shared: SharedScope,
  rows: readonly JournalRow[],
  { sequence, head }: ChainEnd,
  refusals: readonly Refusal[],
): void {
  transaction.use(deleteRows).get(shared.key, rows.at(-1)?.key ?? 0);
  transaction.use(setChainEnd).get(sequence, head, shared.key);
  const refused = new Map(refusals.map((refusal) => [refusal.sequence, refusal]));
  for (const [offset, { checkpoint, record }] of rows.entries()) {
    const refusal = refused.get(sequence - rows.length + 1 + offset);
    if (refusal !== undefined) refuse(transaction, body, shared, decodeValue(record) as unknown as SyncRecord, refusal);
    else if (checkpoint !== null) releaseHeldEffects(transaction, checkpoint);
  }
}

function refuse(transaction: Transaction, body: Body, shared: SharedScope, record: SyncRecord, problem: Problem): void {
  if (record.type === "log") fenceOff(transaction, body, record.fence);
  const placement = record.type === "place" ? findJob(transaction, record.job) : undefined;
  if (placement !== undefined)
    failPlaced(transaction, body, placement, new CursorsError(problem.code, problem.message));
  if (record.type !== "publish") return;
  const row = findNamed(transaction, shared, record.name);
  if (row !== undefined && depart(transaction, readPlaced(transaction, row.key), "refused"))
    transaction.use(dropHolds).get(row.key);
  const [id = "", cursor = 0] = record.cause ?? [];
  const key = isExpected(problem) ? undefined : findContinuationKey(transaction, id);
  if (key !== undefined)
    appendLog(transaction, { key, cursor }, "effect", `the hub refused its ${record.sort}: ${problem.message}`);
}
