// One query makes both the view `machine_metrics` and `machine.metrics()`. It reads counters and indexes, and
// the rows only of those that are paused.

import { DEEPEST } from "./counters.ts";
import { sql } from "./sql.ts";
import type { Transaction } from "./transaction.ts";

export interface MetricRow {
  kind: "counter" | "gauge" | "status";
  name: string;
  value: number;
}

const total = (name: string): string => `coalesce((SELECT value FROM totals WHERE name = '${name}'), 0)`;
const count = (condition: string): string => `(SELECT count(*) FROM continuations WHERE ${condition})`;

/** Each is a dividend and a divisor. */
const GAUGES = {
  transactions_per_second: [`1000 * ${total("transactions")}`, total("open_ms")],
  claim_ms_per_step: [total("claim_ms"), total("steps")],
  ms_per_renewal: [total("renewal_ms"), total("renewals")],
  outbox_latency_ms: [total("outbox_wait_ms"), total("effect_attempts")],
  worker_occupancy: [`${total("sql_ms")} + ${total("lua_ms")} - ${total("thread_lua_ms")}`, total("open_ms")],
  thread_occupancy: [total("thread_lua_ms"), total("thread_ms")],
  mean_depth: [total("steps"), "(SELECT count FROM everything)"],
  queue_depth: ["(SELECT count FROM counted WHERE status = 'runnable')", "1"],
  outbox_depth: ["(SELECT count(*) FROM effects WHERE due_at IS NOT NULL)", "1"],
} as const;
export type Gauge = keyof typeof GAUGES;

/** Those that are awaiting are in no index, and are what is left over. */
function metricsOver(totals: string): string {
  const gauges = Object.entries(GAUGES).map(
    ([name, [dividend, divisor]]) => `SELECT 'gauge', '${name}', coalesce(1.0 * (${dividend}) / (${divisor}), 0)`,
  );
  return `
WITH totals (name, value) AS MATERIALIZED (${totals}),
  everything (count) AS MATERIALIZED (SELECT count(*) FROM continuations),
  counted (status, count) AS MATERIALIZED (
    SELECT status, count FROM final_counts
    UNION ALL SELECT 'runnable', ${count("ready_order IS NOT NULL")}
    UNION ALL SELECT 'leased', ${count("worker IS NOT NULL")}
    UNION ALL SELECT 'blocked', ${count("blocked_on IS NOT NULL")}
    UNION ALL SELECT 'sleeping', ${count("wake_at IS NOT NULL AND pending = 0")}),
  cancelling (status, count) AS MATERIALIZED (
    SELECT status, count(*) FROM continuations INDEXED BY continuations_cancelled
    WHERE cancel_reason <> 'child' AND status IN ('runnable', 'leased', 'blocked', 'sleeping', 'awaiting') GROUP BY status),
  paused (status, count) AS MATERIALIZED (
    SELECT status, count(*) FROM continuations WHERE key IN (
      SELECT c.key FROM pauses p CROSS JOIN continuations c ON c.id = p.id
      UNION ALL SELECT c.key FROM pauses p CROSS JOIN continuations c ON c.family = p.id)
    AND coalesce(cancel_reason, 'child') = 'child' AND status IN ('runnable', 'leased', 'blocked', 'sleeping', 'awaiting')
    GROUP BY status)
SELECT 'counter' AS kind, name, value FROM totals
UNION ALL ${gauges.join("\nUNION ALL ")}
UNION ALL SELECT 'status', status, coalesce(sum(count), 0) FROM (
  SELECT status, count FROM counted
  UNION ALL SELECT 'awaiting', count - (SELECT sum(count) FROM counted) FROM everything
  UNION ALL SELECT status, -count FROM cancelling
  UNION ALL SELECT status, -count FROM paused
  UNION ALL SELECT 'paused', sum(count) FROM paused
  UNION ALL SELECT 'cancelling', sum(count) FROM cancelling) GROUP BY status`;
}

export const METRICS_VIEW = `CREATE VIEW machine_metrics AS ${metricsOver("SELECT name, value FROM counters")};`;

/** Its parameter is this process's unsaved counters, as JSON. */
export const selectMetrics = sql<[unsaved: string], MetricRow>(
  metricsOver(`
    SELECT name, iif(name = '${DEEPEST}', max(value), sum(value))
    FROM (SELECT name, value FROM counters UNION ALL SELECT key, value FROM json_each(?)) GROUP BY name`),
);

const addToFinalCount = sql<[count: number, status: string]>(
  "UPDATE final_counts SET count = count + ? WHERE status = ?",
);

/** For a continuation that is taken up again. */
export function uncountEnding(transaction: Transaction, status: string): void {
  transaction.use(addToFinalCount).get(-1, status);
}

/** Unlike a counter, this is exact: it is written with the endings that it counts. */
export function countEndings(transaction: Transaction): void {
  const counts = new Map<string, number>();
  for (const { status } of transaction.ended) counts.set(status, (counts.get(status) ?? 0) + 1);
  for (const [status, ended] of counts) transaction.use(addToFinalCount).get(ended, status);
}
