import { sql } from "./sql.ts";
import type { Reader, Transaction } from "./transaction.ts";

const addToMetric = sql<[name: string, amount: number]>(`
  INSERT INTO machine_metrics (name, value) VALUES (?, ?)
  ON CONFLICT (name) DO UPDATE SET value = value + excluded.value`);
const readMetrics = sql<[], { name: Counter; value: number }>("SELECT name, value FROM machine_metrics");

const ZEROS = {
  transactions: 0,
  synced_transactions: 0,
  transaction_ms: 0,
  claim_ms: 0,
  lua_ms: 0,
  steps: 0,
  stale_steps: 0,
  restores: 0,
  effect_attempts: 0,
  stale_receipts: 0,
  workers_reconciled: 0,
};
export type Counter = keyof typeof ZEROS;

/** Totals gather in memory and reach `machine_metrics` now and then, so counting costs a step no write. */
export class Counters {
  #unsaved = { ...ZEROS };

  add(name: Counter, amount: number): void {
    this.#unsaved[name] += amount;
  }

  /** Always changes a row, since the transaction before this one was counted. */
  save(transaction: Transaction): void {
    const amounts = Object.entries(this.#unsaved).filter(([, amount]) => amount > 0);
    for (const [name, amount] of amounts) transaction.use(addToMetric).run(name, amount);
    transaction.afterCommit(() => {
      for (const [name, amount] of amounts) this.#unsaved[name as Counter] -= amount;
    });
  }

  totals(reader: Reader): Record<Counter, number> {
    const totals = { ...this.#unsaved };
    for (const { name, value } of reader.use(readMetrics).all()) totals[name] = (totals[name] ?? 0) + value;
    return totals;
  }
}
