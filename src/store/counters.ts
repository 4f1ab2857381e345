import { sql } from "./sql.ts";
import type { Transaction } from "./transaction.ts";

/** The one that keeps the greatest amount that it is given. The others keep the sum. */
export const DEEPEST = "deepest_cursor";

const ZEROS = {
  open_ms: 0,
  sql_ms: 0,
  lua_ms: 0,
  network_ms: 0,
  claim_ms: 0,
  renewal_ms: 0,
  outbox_wait_ms: 0,
  thread_ms: 0,
  thread_lua_ms: 0,
  transactions: 0,
  synced_transactions: 0,
  renewals: 0,
  batches: 0,
  steps: 0,
  [DEEPEST]: 0,
  stale_steps: 0,
  duplicate_steps: 0,
  restores: 0,
  effect_attempts: 0,
  stale_receipts: 0,
  thread_deaths: 0,
  workers_reconciled: 0,
};
export type Counter = keyof typeof ZEROS;
type Spanned = "open_ms" | "network_ms" | "thread_ms";
export const COUNTERS = Object.keys(ZEROS) as Counter[];

const addToCounter = sql<[name: string, amount: number]>(`
  INSERT INTO counters (name, value) VALUES (?, ?)
  ON CONFLICT (name) DO UPDATE SET value = iif(name = '${DEEPEST}', max(value, excluded.value), value + excluded.value)`);

/** Totals gather in memory and reach the table now and then, so counting costs a step no write. */
export class Counters {
  readonly #unsaved = { ...ZEROS };
  readonly #spans: Record<Spanned, { count: number; since: number }> = {
    open_ms: { count: 0, since: 0 },
    network_ms: { count: 0, since: 0 },
    thread_ms: { count: 0, since: 0 },
  };

  add(name: Counter, amount: number): void {
    this.#unsaved[name] += amount;
  }

  noteCursor(cursor: number): void {
    if (cursor > this.#unsaved[DEEPEST]) this.#unsaved[DEEPEST] = cursor;
  }

  /** Runs the write that renews a lease. */
  timeRenewal(renew: () => unknown): void {
    const startedAt = performance.now();
    renew();
    this.add("renewal_ms", performance.now() - startedAt);
    this.add("renewals", 1);
  }

  /** From now on `name` gathers the time of `count` things at once, such as the handlers that are running. */
  occupy(name: Spanned, count: number): void {
    const now = performance.now();
    const span = this.#spans[name];
    this.add(name, span.count * (now - span.since));
    span.count = count;
    span.since = now;
  }

  unsaved(): Record<Counter, number> {
    for (const [name, { count }] of Object.entries(this.#spans)) this.occupy(name as Spanned, count);
    return { ...this.#unsaved };
  }

  /** Always changes a row, since time has passed or a transaction has been counted. */
  save(transaction: Transaction): void {
    if (transaction.hasSavedCounters) return;
    transaction.hasSavedCounters = true;
    const amounts = Object.entries(this.unsaved()).filter(([, amount]) => amount > 0);
    for (const [name, amount] of amounts) transaction.use(addToCounter).run(name, amount);
    transaction.afterCommit(() => {
      for (const [name, amount] of amounts) if (name !== DEEPEST) this.#unsaved[name as Counter] -= amount;
    });
  }
}
