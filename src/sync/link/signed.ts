// A record from another body, with its proof. Both are kept, so that `verify` can check them again at any time.

import { keyOfBody } from "../../dataspace/identity.ts";
import type { SqlValue } from "../../store/driver.ts";
import { sql } from "../../store/sql.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { ReadRecord } from "../records.ts";
import type { Seal } from "../seals.ts";

export type ScopeSeal = Seal & { scope: string };

export interface Proven<Record extends ReadRecord = ReadRecord> {
  seal: ScopeSeal;
  position: number;
  encoded: Uint8Array;
  record: Record;
}

/** A line of a job's log. */
export type Line = Proven & { index: number; ageMs: number };

const selectSeal = sql<[body: number, first: number, signature: Uint8Array], { key: number }>(
  "SELECT key FROM seals WHERE body = ? AND first = ? AND signature = ?",
);
const insertSeal = sql<SqlValue[], { key: number }>(
  "INSERT INTO seals (body, scope, first, digests, signature) VALUES (?, ?, ?, ?, ?) RETURNING key",
);
const insertRecord = sql<SqlValue[]>(
  "INSERT INTO signed_records (seal, position, tuple, continuation, checkpoint, record) VALUES (?, ?, ?, ?, ?, ?)",
);

/** A rollback forgets it, with all else that the agenda recalls. */
const nothingYet = (): WeakMap<Seal, { key: number; body: number }> => new WeakMap();

/** The keys of the seal's row and of its signer's. */
export function storeSeal(transaction: Transaction, seal: ScopeSeal): { key: number; body: number } {
  const known = transaction.agenda.recall(nothingYet, transaction);
  let stored = known.get(seal);
  if (stored === undefined) {
    const { scope, first, digests, signature } = seal;
    const body = keyOfBody(transaction, seal.body);
    const { key } =
      transaction.use(selectSeal).get(body, first, signature) ??
      (transaction.use(insertSeal).get(body, scope, first, digests, signature) as { key: number });
    stored = { key, body };
    known.set(seal, stored);
  }
  return stored;
}

export function keepSigned(
  transaction: Transaction,
  { seal, position, encoded }: Proven,
  of: { tuple?: number; continuation?: number; checkpoint?: number | null },
): void {
  const { tuple = null, continuation = null, checkpoint = null } = of;
  transaction
    .use(insertRecord)
    .get(storeSeal(transaction, seal).key, position, tuple, continuation, checkpoint, encoded);
}
