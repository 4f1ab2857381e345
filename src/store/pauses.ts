// A paused continuation goes on waiting for whatever it waited for. When it would next take a step, or one of its
// effects be attempted, it is blocked instead.

import { sql } from "./sql.ts";
import type { Connection, Transaction } from "./transaction.ts";

/** What it is blocked on. No capability has a space in it. */
export const PAUSE = "a resume";

const selectAny = sql<[], object>("SELECT 1 FROM pauses LIMIT 1");
const selectPause = sql<[id: string, family: string], object>("SELECT 1 FROM pauses WHERE id = ? OR id = ?");
const insert = sql<[id: string]>("INSERT OR IGNORE INTO pauses VALUES (?)");
const remove = sql<[id: string]>("DELETE FROM pauses WHERE id = ?");

function hasPauses(connection: Connection): boolean {
  return connection.use(selectAny).get() !== undefined;
}

/** By itself, or with the continuation that the host spawned. */
export function isPaused(connection: Connection, id: string, family: string): boolean {
  return connection.agenda.recall(hasPauses, connection) && connection.use(selectPause).get(id, family) !== undefined;
}

/** False if that changes nothing. */
export function setPaused(transaction: Transaction, id: string, isToPause: boolean): boolean {
  if (!isToPause && !transaction.agenda.recall(hasPauses, transaction)) return false;
  transaction.agenda.forget(hasPauses);
  return transaction.use(isToPause ? insert : remove).run(id) > 0;
}
