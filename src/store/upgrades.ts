// An upgrade is a cursor without a checkpoint. Effects, joins and interests all point at the checkpoint where a
// continuation waits, and so do handlers in flight in any process. So that checkpoint stays the head and takes the new
// state, and the state that it had moves here.

import { sql } from "./sql.ts";
import type { Reader } from "./transaction.ts";

export const UPGRADES_SCHEMA = `
CREATE TABLE upgrades (
  continuation INTEGER NOT NULL,
  cursor INTEGER NOT NULL,
  checkpoint INTEGER NOT NULL,
  resumes INTEGER,
  at INTEGER NOT NULL,
  from_program INTEGER NOT NULL,
  to_program INTEGER NOT NULL,
  was_base INTEGER NOT NULL,
  old_state BLOB,
  UNIQUE (continuation, cursor),
  CONSTRAINT resumes_earlier CHECK (resumes < checkpoint)
) STRICT;
`;

export interface UpgradeRow {
  cursor: number;
  checkpoint: number;
  /** For one that had failed: the checkpoint whose wait the new state stands in. */
  resumes: number | null;
  at: number;
  oldStateBytes: number;
  program: string;
  programHash: string;
}

const selectFrom = sql<[continuation: number, cursor: number], UpgradeRow>(`
  SELECT u.cursor, u.checkpoint, u.resumes, u.at, coalesce(length(u.old_state), 0) AS oldStateBytes,
    p.name AS program, p.hash AS programHash
  FROM upgrades u CROSS JOIN programs p ON p.key = u.to_program
  WHERE u.continuation = ? AND u.cursor >= ? ORDER BY u.cursor`);

/** Those at a cursor or after it, oldest first. */
export function readUpgrades(reader: Reader, continuation: number, cursor: number): UpgradeRow[] {
  return reader.use(selectFrom).all(continuation, cursor);
}
