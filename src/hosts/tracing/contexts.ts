// The span of each traced spawn, kept in the body, so that any later process can add to its trace.

import { createTraceState, type SpanContext } from "@opentelemetry/api";
import { sql } from "../../store/sql.ts";
import type { Reader, Transaction } from "../../store/transaction.ts";

/** Only a body that has been traced has this table. A row goes when its continuation does. */
export const createContexts = sql(`
  CREATE TABLE IF NOT EXISTS cursor_traces (
    continuation INTEGER PRIMARY KEY REFERENCES continuations ON DELETE CASCADE,
    trace_id TEXT NOT NULL,
    span_id TEXT NOT NULL,
    flags INTEGER NOT NULL,
    state TEXT
  ) STRICT`);

const insert = sql<[traceId: string, spanId: string, flags: number, state: string | null, id: string]>(
  "INSERT OR IGNORE INTO cursor_traces SELECT key, ?, ?, ?, ? FROM continuations WHERE id = ?",
);

const select = sql<[id: string], { traceId: string; spanId: string; traceFlags: number; state: string | null }>(`
  SELECT trace_id AS traceId, span_id AS spanId, flags AS traceFlags, state
  FROM continuations c CROSS JOIN cursor_traces t ON t.continuation = c.key WHERE c.id = ?`);

/** The first one stands. */
export function storeContext(transaction: Transaction, id: string, span: SpanContext): void {
  transaction.use(insert).run(span.traceId, span.spanId, span.traceFlags, span.traceState?.serialize() || null, id);
}

export function readContext(reader: Reader, id: string): SpanContext | undefined {
  const row = reader.use(select).get(id);
  if (row === undefined) return undefined;
  const { state, ...ids } = row;
  return { ...ids, traceState: state === null ? undefined : createTraceState(state), isRemote: true };
}
