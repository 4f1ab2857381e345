// An effect's count of attempts is also the epoch of its lease: each claim raises it, and a result must quote it.

import { lastKeyOf } from "../store/operations-schema.ts";
import { sql } from "../store/sql.ts";
import type { LastKey } from "../store/transaction.ts";

export type EffectStatus = "held" | "pending" | "blocked" | "leased" | "settled";

/** What an attempt needs. */
export interface ClaimedEffect {
  key: number;
  id: string;
  continuation: number;
  continuationId: string;
  family: string;
  program: number;
  checkpoint: number;
  name: string;
  capability: string;
  payload: Uint8Array;
  attempts: number;
  timeoutMs: number;
}

export type DueEffect = ClaimedEffect & { dueAt: number };

/** What deciding on a retry needs. */
export interface OpenEffect {
  key: number;
  continuation: number;
  cursor: number;
  checkpoint: number;
  name: string;
  status: EffectStatus;
  attempts: number;
  maxAttempts: number;
  backoffMs: number;
  isCancelled: number;
  lastError: Uint8Array | null;
}

const CLAIMED = `
  SELECT e.key, e.id, e.continuation, c.id AS continuationId, coalesce(c.family, c.id) AS family, c.program, e.checkpoint,
    e.name, e.capability, e.payload, e.attempts, e.timeout_ms AS timeoutMs`;

const OPEN = `
  SELECT e.key, e.continuation, k.cursor, e.checkpoint, e.name, e.status, e.attempts, e.max_attempts AS maxAttempts,
    e.backoff_ms AS backoffMs, e.is_cancelled AS isCancelled, e.last_error AS lastError
  FROM effects e CROSS JOIN checkpoints k ON k.key = e.checkpoint`;

export const lastKey: LastKey = sql(lastKeyOf("effects"));

export const insertEffect = sql<
  [
    key: number,
    id: string,
    continuation: number,
    checkpoint: number,
    position: number,
    name: string,
    capability: string,
    status: EffectStatus,
    worker: number | null,
    dueAt: number | null,
    attempts: number,
    maxAttempts: number,
    backoffMs: number,
    timeoutMs: number,
    payload: Uint8Array,
  ]
>(`
  INSERT INTO effects (key, id, continuation, checkpoint, position, name, capability, status, worker, due_at,
    attempts, max_attempts, backoff_ms, timeout_ms, payload)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (checkpoint, position) DO NOTHING`);

export const selectAtPosition = sql<
  [checkpoint: number, position: number],
  { id: string; name: string; payload: Uint8Array }
>("SELECT id, name, payload FROM effects WHERE checkpoint = ? AND position = ?");

/** The next name that has pending effects, and when the first of them is due: one index probe a name. */
export const selectNextName = sql<[after: string], { name: string; dueAt: number }>(`
  SELECT name, due_at AS dueAt FROM effects WHERE due_at IS NOT NULL AND name > ? ORDER BY name, due_at LIMIT 1`);

const OF_FAMILY = `FROM effects e CROSS JOIN continuations c ON c.key = e.continuation
  WHERE e.name = ? AND coalesce(? = coalesce(c.family, c.id), 1)`;

/** With no family, those of all. */
export const selectDue = sql<[name: string, family: string | null, now: number, limit: number], DueEffect>(
  `${CLAIMED}, e.due_at AS dueAt ${OF_FAMILY} AND e.due_at <= ? ORDER BY e.due_at LIMIT ?`,
);

export const selectNextDue = sql<[name: string, family: string | null], { dueAt: number }>(
  `SELECT e.due_at AS dueAt ${OF_FAMILY} AND e.due_at IS NOT NULL ORDER BY e.due_at LIMIT 1`,
);

export const lease = sql<[worker: number, key: number]>(`
  UPDATE effects SET status = 'leased', worker = ?, due_at = NULL, attempts = attempts + 1
  WHERE key = ? AND status = 'pending'`);

export const markBlocked = sql<[key: number]>(`
  UPDATE effects SET status = 'blocked', due_at = NULL WHERE key = ? AND status = 'pending'`);

export const unblock = sql<[now: number, checkpoint: number]>(`
  UPDATE effects SET status = 'pending', due_at = ? WHERE checkpoint = ? AND status = 'blocked'`);

export const releaseHeld = sql<[now: number, checkpoint: number]>(`
  UPDATE effects SET status = 'pending', due_at = ? WHERE checkpoint = ? AND status = 'held'`);

/** No worker has the key 0. The lease lasts only until the attempt has been found lost, in the same transaction. */
export const assumeAttempt = sql<[key: number]>(`
  UPDATE effects SET status = 'leased', worker = 0, attempts = 1 WHERE key = ? AND status = 'held'`);

export const setId = sql<[id: string, checkpoint: number, position: number]>(
  "UPDATE effects SET id = ? WHERE checkpoint = ? AND position = ?",
);

export const settleHeld = sql<[attempts: number, checkpoint: number, position: number], { key: number }>(`
  UPDATE effects SET status = 'settled', attempts = min(?, max_attempts)
  WHERE checkpoint = ? AND position = ? AND status = 'held' RETURNING key`);

export const settleLeased = sql<[key: number, worker: number, attempts: number]>(`
  UPDATE effects SET status = 'settled', worker = NULL WHERE key = ? AND worker = ? AND attempts = ?`);

export const settleOpen = sql<[key: number]>(`
  UPDATE effects SET status = 'settled', worker = NULL, due_at = NULL WHERE key = ? AND status <> 'settled'`);

export const scheduleRetry = sql<[dueAt: number, error: Uint8Array, key: number]>(`
  UPDATE effects SET status = 'pending', worker = NULL, due_at = ?, last_error = ? WHERE key = ? AND status = 'leased'`);

export const markCancelled = sql<[checkpoint: number]>(`
  UPDATE effects SET is_cancelled = 1 WHERE checkpoint = ? AND status <> 'settled'`);

export const insertReceipt = sql<[effect: number, isSuccess: number, at: number, value: Uint8Array]>(
  "INSERT INTO receipts (effect, is_success, at, value) VALUES (?, ?, ?, ?)",
);

export const selectHeld = sql<[key: number, worker: number, attempts: number], OpenEffect>(
  `${OPEN} WHERE e.key = ? AND e.worker = ? AND e.attempts = ?`,
);
export const selectOfWorker = sql<[worker: number], OpenEffect>(`${OPEN} WHERE e.worker = ?`);
export const selectUnstarted = sql<[checkpoint: number], OpenEffect>(
  `${OPEN} WHERE e.checkpoint = ? AND e.status IN ('held', 'pending', 'blocked')`,
);

export const selectClaimedOfWorker = sql<[worker: number], ClaimedEffect>(
  `${CLAIMED} FROM effects e CROSS JOIN continuations c ON c.key = e.continuation WHERE e.worker = ?`,
);

export const selectCancelledOfWorker = sql<[worker: number], { key: number }>(
  "SELECT key FROM effects WHERE worker = ? AND is_cancelled = 1",
);

export const selectReceipts = sql<[checkpoint: number], { isSuccess: number | null; value: Uint8Array }>(`
  SELECT r.is_success AS isSuccess, r.value
  FROM effects e LEFT JOIN receipts r ON r.effect = e.key WHERE e.checkpoint = ? ORDER BY e.position`);

export const selectUnsettled = sql<[checkpoint: number], { name: string; capability: string; status: EffectStatus }>(
  "SELECT name, capability, status FROM effects WHERE checkpoint = ? AND status <> 'settled' ORDER BY position",
);
