// Records commit with whatever caused them, and stay in the journal until a hub's receipt for them has been stored.

import { sql } from "../../store/sql.ts";
import type { LastKey, Reader, Transaction } from "../../store/transaction.ts";
import { encodePlain } from "../../values/encoding.ts";
import { CursorsError } from "../../values/errors.ts";
import { readBodyId } from "../identity.ts";
import { type Fence, makeName, type SyncRecord } from "./records.ts";

/** The most that a hub must take whole or not at all. */
export const UNIT_RECORDS = 4096;
export const UNIT_BYTES = 16 * 2 ** 20;
/** Half of what a Durable Object stores in a row. */
const PART_BYTES = 2 ** 20;

/** Records that reach the hub in one batch. The last is the end of a message in a job's log. */
interface Unit {
  fence: Fence | undefined;
  records: number;
  bytes: number;
}

export interface JournalRow {
  key: number;
  isJoined: number;
  /** The checkpoint whose effects wait for the receipt. */
  checkpoint: number | null;
  record: Uint8Array;
}

const lastKey: LastKey = sql("SELECT seq AS key FROM sqlite_sequence WHERE name = 'scope_journal'");
const insert = sql<[key: number, scope: number, isJoined: number, checkpoint: number | null, record: Uint8Array]>(
  "INSERT INTO scope_journal (key, scope, is_joined, checkpoint, record) VALUES (?, ?, ?, ?, ?)",
);

const units = new WeakMap<Transaction, Unit>();

export function lastJournalKey(reader: Reader): number {
  return reader.use(lastKey).get()?.key ?? 0;
}

/** The fence of the step that is committing, if it is a guest's. */
export function fenceOf(transaction: Transaction): Fence | undefined {
  return units.get(transaction)?.fence;
}

export function journal(transaction: Transaction, scope: number, record: SyncRecord, checkpoint?: number): void {
  append(transaction, transaction.nextKey(lastKey), scope, record, checkpoint);
}

/** Journals a record that brings something new into the scope, and gives that its name. */
export function journalNamed(transaction: Transaction, scope: number, make: (name: string) => SyncRecord): string {
  const key = transaction.nextKey(lastKey);
  const name = makeName(readBodyId(transaction), transaction.now, key);
  append(transaction, key, scope, make(name));
  return name;
}

/** `work` must end with `journalMessage`, unless it journals nothing. */
export function inOneUnit<Result>(transaction: Transaction, fence: Fence | undefined, work: () => Result): Result {
  units.set(transaction, { fence, records: 0, bytes: 0 });
  try {
    return work();
  } finally {
    units.delete(transaction);
  }
}

/** Gives how many parts it took. */
export function journalMessage(
  transaction: Transaction,
  scope: number,
  fence: Fence,
  message: Uint8Array,
  { isLast = false, checkpoint }: { isLast?: boolean; checkpoint?: number },
): number {
  for (let start = 0; start < message.length; start += PART_BYTES) {
    const bytes = message.subarray(start, start + PART_BYTES);
    if (start + PART_BYTES < message.length)
      journal(transaction, scope, { type: "log", fence, bytes, ends: "nothing" });
    else journal(transaction, scope, { type: "log", fence, bytes, ends: isLast ? "job" : "message" }, checkpoint);
  }
  return Math.ceil(message.length / PART_BYTES);
}

function append(transaction: Transaction, key: number, scope: number, record: SyncRecord, checkpoint?: number): void {
  const bytes = encodePlain(record);
  // No frame could carry it, so it would hold up the journal for good.
  if (bytes.length > UNIT_BYTES)
    throw new CursorsError("LIMIT_EXCEEDED", `a record of ${bytes.length} bytes is too large for a shared scope`);
  const unit = units.get(transaction);
  if (unit !== undefined) {
    unit.bytes += bytes.length;
    if (++unit.records > UNIT_RECORDS || unit.bytes > UNIT_BYTES) throw unitTooLarge();
  }
  const isJoined = unit !== undefined && (record.type !== "log" || record.ends === "nothing");
  transaction.use(insert).get(key, scope, Number(isJoined), checkpoint ?? null, bytes);
  // That makes the turn sync, so the record is never sent and then forgotten.
  transaction.hasNewsForHosts = true;
}

function unitTooLarge(): CursorsError {
  const limit = `${UNIT_RECORDS} records and ${UNIT_BYTES} bytes`;
  return new CursorsError("LIMIT_EXCEEDED", `one step of an exec on another body may send the hub ${limit} at most`);
}
