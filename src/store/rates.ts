// A rate remembers when each of its last `count` uses was, in a ring. So no span of `perMs` ever holds more than `count`,
// over all processes, and a use costs one row however high the rate.

import { sql } from "./sql.ts";
import type { Connection, Transaction } from "./transaction.ts";

export interface Rate {
  count: number;
  perMs: number;
}

const selectAll = sql<[], Rate & { name: string }>("SELECT name, count, per_ms AS perMs FROM rates");
const selectOldestUse = sql<[name: string], { slot: number; at: number | null }>(`
  SELECT next_slot AS slot, (SELECT at FROM rate_uses u WHERE u.name = r.name AND slot = next_slot) AS at
  FROM rates r WHERE name = ?`);
const noteUse = sql<[name: string, slot: number, at: number]>("INSERT OR REPLACE INTO rate_uses VALUES (?, ?, ?)");
const advance = sql<[name: string]>("UPDATE rates SET next_slot = (next_slot + 1) % count WHERE name = ?");
const takeUses = sql<[name: string], { at: number }>("DELETE FROM rate_uses WHERE name = ? RETURNING at");
const remove = sql<[name: string]>("DELETE FROM rates WHERE name = ?");
const insert = sql<[name: string, count: number, perMs: number, nextSlot: number]>(
  "INSERT INTO rates VALUES (?, ?, ?, ?)",
);

function loadRates(connection: Connection): Map<string, Rate> {
  const rows = connection.use(selectAll).all();
  return new Map(rows.map(({ name, count, perMs }) => [name, { count, perMs }]));
}

export const rateOfQueue = (queue: string): string => `queue ${queue}`;
export const rateOfEffect = (effect: string): string => `effect ${effect}`;

export function readRates(connection: Connection): ReadonlyMap<string, Rate> {
  return connection.agenda.recall(loadRates, connection);
}

/** The uses so far count against the new rate, so setting one at every start of a process lets no more through. */
export function setRate(transaction: Transaction, name: string, rate: Rate | undefined): void {
  const before = readRates(transaction).get(name);
  if (before?.count === rate?.count && before?.perMs === rate?.perMs) return;
  const times = transaction.use(takeUses).all(name);
  transaction.use(remove).get(name);
  transaction.agenda.forget(loadRates);
  if (rate === undefined) return;
  const kept = times.sort((left, right) => left.at - right.at).slice(-rate.count);
  for (const [slot, { at }] of kept.entries()) transaction.use(noteUse).get(name, slot, at);
  transaction.use(insert).get(name, rate.count, rate.perMs, kept.length % rate.count);
}

/** Takes one use and gives nothing; or else gives the time at which there will be one. */
export function spendRate(transaction: Transaction, name: string): number | undefined {
  const rate = readRates(transaction).get(name);
  if (rate === undefined) return undefined;
  const { now } = transaction;
  const { slot, at } = transaction.use(selectOldestUse).get(name) as { slot: number; at: number | null };
  if (at !== null && at <= now && now < at + rate.perMs) return at + rate.perMs;
  transaction.use(noteUse).get(name, slot, now);
  // The clock has been set back, and that use now counts from the present.
  if (at !== null && at > now) return now + rate.perMs;
  transaction.use(advance).get(name);
  return undefined;
}
