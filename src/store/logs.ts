import { sql } from "./sql.ts";
import type { Reader, Transaction } from "./transaction.ts";

export interface LogEntry {
  /** Grows with each line; pass it as `after` to go on from there. */
  sequence: number;
  cursor: number;
  at: number;
  /** "effect" marks the machine's note of a failed attempt. */
  source: "print" | "effect";
  message: string;
}

// Messages cross as bytes because drivers cut text short at a zero byte.
const insert = sql<[continuation: number, cursor: number, at: number, source: string, message: Uint8Array]>(`
  INSERT INTO logs (continuation, cursor, at, source, message) VALUES (?, ?, ?, ?, coalesce(CAST(? AS TEXT), ''))`);

const select = sql<
  [continuation: number, after: number, limit: number],
  Omit<LogEntry, "message"> & { message: Uint8Array }
>(`
  SELECT key AS sequence, cursor, at, source, CAST(message AS BLOB) AS message
  FROM logs WHERE continuation = ? AND key > ? ORDER BY key LIMIT ? + 0`);

const selectBeforeLast = sql<[continuation: number, count: number], { key: number }>(
  "SELECT key FROM logs WHERE continuation = ? ORDER BY key DESC LIMIT 1 OFFSET ?",
);

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function appendLog(
  transaction: Transaction,
  at: { key: number; cursor: number },
  source: LogEntry["source"],
  message: string,
): void {
  transaction.use(insert).get(at.key, at.cursor, transaction.now, source, encoder.encode(message));
  transaction.touched.push(at.key);
}

/** The sequence after which there are `count` lines at most. */
export function sequenceBeforeLast(reader: Reader, continuation: number, count: number): number {
  return reader.use(selectBeforeLast).get(continuation, count)?.key ?? 0;
}

/** Oldest first; every line if `limit` is negative. */
export function readLogs(reader: Reader, continuation: number, after: number, limit: number): LogEntry[] {
  return reader
    .use(select)
    .all(continuation, after, limit)
    .map((row) => ({ ...row, message: decoder.decode(row.message) }));
}
