import { lastKeyOf } from "./operations-schema.ts";
import { sql } from "./sql.ts";
import type { LastKey, Reader, Transaction } from "./transaction.ts";

export interface LogEntry {
  /** Grows with each line; pass it as `after` to go on from there. */
  sequence: number;
  cursor: number;
  at: number;
  /** "effect" marks the machine's note of a failed attempt. */
  source: "print" | "effect";
  message: string;
  /** The id of the descendant that wrote it, in the log of a whole family. */
  from?: string;
}

const lastKey: LastKey = sql(lastKeyOf("logs"));

// Messages cross as bytes because drivers cut text short at a zero byte.
const insert = sql<
  [key: number, continuation: number, same: number, cursor: number, at: number, source: string, message: Uint8Array]
>(`
  INSERT INTO logs (key, continuation, family, cursor, at, source, message)
  VALUES (?, ?, (SELECT family FROM continuations WHERE key = ?), ?, ?, ?, coalesce(CAST(? AS TEXT), ''))`);

type Row = Omit<LogEntry, "message"> & { message: Uint8Array };

const select = sql<[continuation: number, after: number, limit: number], Row>(`
  SELECT key AS sequence, cursor, at, source, CAST(message AS BLOB) AS message
  FROM logs WHERE continuation = ? AND key > ? ORDER BY key LIMIT ?`);

const selectOfDescendants = sql<[root: number, after: number, limit: number], Row>(`
  SELECT l.key AS sequence, l.cursor, l.at, l.source, CAST(l.message AS BLOB) AS message, c.id AS "from"
  FROM logs l CROSS JOIN continuations c ON c.key = l.continuation
  WHERE l.family = (SELECT id FROM continuations WHERE key = ?) AND l.key > ? ORDER BY l.key LIMIT ?`);

const selectBeforeLast = sql<[continuation: number, root: number | null, count: number], { key: number }>(`
  SELECT key FROM logs WHERE continuation = ?
  UNION ALL SELECT key FROM logs WHERE family = (SELECT id FROM continuations WHERE key = ?)
  ORDER BY key DESC LIMIT 1 OFFSET ?`);

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function appendLog(
  transaction: Transaction,
  at: { key: number; cursor: number },
  source: LogEntry["source"],
  message: string,
): void {
  transaction
    .use(insert)
    .get(transaction.nextKey(lastKey), at.key, at.key, at.cursor, transaction.now, source, encoder.encode(message));
  transaction.touched.push(at.key);
}

/** The sequence after which there are `count` lines at most. */
export function sequenceBeforeLast(reader: Reader, continuation: number, count: number, withFamily: boolean): number {
  return reader.use(selectBeforeLast).get(continuation, withFamily ? continuation : null, count)?.key ?? 0;
}

/** Oldest first; every line if `limit` is negative. */
export function readLogs(
  reader: Reader,
  continuation: number,
  after: number,
  limit: number,
  withFamily: boolean,
): LogEntry[] {
  const rows = (withFamily ? [select, selectOfDescendants] : [select])
    .flatMap((statement) => reader.use(statement).all(continuation, after, limit))
    .sort((left, right) => left.sequence - right.sequence);
  return (limit < 0 ? rows : rows.slice(0, limit)).map((row) => ({ ...row, message: decoder.decode(row.message) }));
}
