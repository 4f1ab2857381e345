import { readContinuation } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import type { ValueMap } from "../values/value.ts";
import type { Context } from "./context.ts";
import { type Explanation, explain } from "./refusal.ts";
import type { Target } from "./target.ts";
import { applyUpgrade, isUpToDate, planUpgrade, type UpgradePlan } from "./upgrade.ts";

/** Bounds how long other work waits for the write lock and the thread. */
const TURN_MS = 25;
const ROWS_PER_TURN = 1000;

export interface Tally {
  upgraded: number;
  unchanged: number;
  refused: (Omit<Explanation, "text"> & { id: string })[];
  /** The key to go on after, unless every continuation has been seen. */
  last: number | undefined;
}

const selectPage = sql<[name: string, after: number, limit: number], { key: number; isWanted: number }>(`
  SELECT key, status <> 'done' AND status <> 'cancelled' AND program IN (SELECT key FROM programs WHERE name = ?) AS isWanted
  FROM continuations WHERE key > ? ORDER BY key LIMIT ?`);

/** Upgrades the next continuations of a program, each by itself. Without a transaction, it only tries them. */
export function upgradeSome(
  transaction: Transaction | undefined,
  context: Context,
  { name, target, locals }: { name: string; target: Target; locals: ValueMap },
  after: number,
): Tally {
  const { body } = context;
  const tally: Tally = { upgraded: 0, unchanged: 0, refused: [], last: undefined };
  const endAt = performance.now() + TURN_MS;
  for (const { key, isWanted } of body.store.use(selectPage).all(name, after, ROWS_PER_TURN)) {
    if (tally.last !== undefined && performance.now() > endAt) break;
    tally.last = key;
    const row = isWanted ? readContinuation(body.store, key) : undefined;
    if (row === undefined || row.kind === "ending") continue;
    if (isUpToDate(body, row, target)) {
      tally.unchanged++;
      continue;
    }
    let plan: UpgradePlan;
    try {
      plan = planUpgrade(context, row, target, locals);
    } catch (thrown) {
      const { text, ...refusal } = explain(thrown);
      tally.refused.push({ id: row.id, ...refusal });
      continue;
    }
    if (transaction !== undefined) applyUpgrade(transaction, context, row, target, plan);
    tally.upgraded++;
  }
  return tally;
}
