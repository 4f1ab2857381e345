import { readPublished } from "../dataspace/history.ts";
import type { EffectStatus } from "../outbox/statements.ts";
import { SPACE_WAITS } from "../scheduler/waits/space.ts";
import { readHistory } from "../store/checkpoints.ts";
import { readContinuation } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Reader } from "../store/transaction.ts";
import { readUpgrades } from "../store/upgrades.ts";
import { decodeValue } from "../values/encoding.ts";
import { stableId } from "../values/stable-id.ts";
import type { Value } from "../values/value.ts";
import type { EffectSummary, HistoryEntry } from "./types.ts";

type EffectRow = Pick<EffectSummary, "id" | "name" | "capability" | "attempts" | "maxAttempts"> & {
  payload: Uint8Array;
  status: EffectStatus;
  dueAt: number | null;
  isSuccess: number | null;
  /** The receipt, or the error of the latest attempt. */
  answer: Uint8Array | null;
};

const selectEffects = sql<[checkpoint: number], EffectRow>(`
  SELECT e.id, e.name, e.capability, e.attempts, e.max_attempts AS maxAttempts, e.payload, e.status, e.due_at AS dueAt,
    r.is_success AS isSuccess, coalesce(r.value, e.last_error) AS answer
  FROM effects e LEFT JOIN receipts r ON r.effect = e.key WHERE e.checkpoint = ? ORDER BY e.position`);

type Cursor = { id: string; seed: number; cursor: number };

const selectCause = sql<[key: number], Cursor>(`
  SELECT s.id, s.seed, k.cursor
  FROM continuations c CROSS JOIN checkpoints k ON k.key = c.cause CROSS JOIN continuations s ON s.key = k.continuation
  WHERE c.key = ?`);

/** The last cursors of those that the step before had waited for, and that ended before this one. */
const selectJoined = sql<[checkpoint: number], Cursor>(`
  SELECT c.id, c.seed, c.cursor
  FROM checkpoints k CROSS JOIN joins j ON j.checkpoint = k.parent CROSS JOIN continuations c ON c.key = j.target
  WHERE k.key = ? AND c.head < k.key AND instr(' done failed cancelled ', c.status) ORDER BY j.position`);

const selectSigner = sql<[continuation: number, checkpoint: number], { body: string }>(`
  SELECT b.id AS body FROM signed_records r CROSS JOIN seals s ON s.key = r.seal CROSS JOIN bodies b ON b.key = s.body
  WHERE r.continuation = ? AND r.checkpoint = ? LIMIT 1`);

export function decodeIfAny(bytes: Uint8Array | null): Value | undefined {
  return bytes === null ? undefined : decodeValue(bytes);
}

export function readEffects(reader: Reader, checkpoint: number): EffectSummary[] {
  return reader.use(selectEffects).all(checkpoint).map(summarise);
}

export function readEntries(reader: Reader, key: number, limit: number): HistoryEntry[] {
  const { id, seed, head } = readContinuation(reader, key);
  const parentsOf = (checkpoint: number, cursor: number): Cursor[] =>
    cursor === 0
      ? reader.use(selectCause).all(key)
      : [{ id, seed, cursor: cursor - 1 }, ...reader.use(selectJoined).all(checkpoint)];
  const rows = readHistory(reader, head, limit);
  const entries = rows.map(
    ({ key: checkpoint, cursor, kind, at, value, stateBytes }): HistoryEntry => ({
      cursor,
      id: cursorId({ id, seed, cursor }),
      parents: parentsOf(checkpoint, cursor).map(cursorId),
      at,
      kind,
      value: kind === "ending" || kind === "retry" || kind in SPACE_WAITS ? undefined : decodeIfAny(value),
      stateBytes,
      ...reader.use(selectSigner).get(key, checkpoint),
      effects: readEffects(reader, checkpoint),
      tuples: readPublished(reader, checkpoint),
    }),
  );
  const upgrades = readUpgrades(reader, key, rows[0].cursor);
  if (upgrades.length === 0) return entries;
  const byCursor = new Map(entries.map((entry) => [entry.cursor, entry]));
  for (const { cursor, at, oldStateBytes, program, programHash } of upgrades) {
    // The state that a checkpoint holds now is that of its latest upgrade.
    const before = byCursor.get(cursor - 1) as HistoryEntry;
    const { stateBytes } = before;
    before.stateBytes = oldStateBytes;
    const place = { cursor, id: cursorId({ id, seed, cursor }), parents: [before.id], at };
    byCursor.set(cursor, {
      ...place,
      kind: "upgrade",
      value: { program, programHash },
      stateBytes,
      effects: [],
      tuples: [],
    });
  }
  return [...byCursor.values()].sort((left, right) => left.cursor - right.cursor).slice(limit < 0 ? 0 : -limit);
}

function cursorId({ id, seed, cursor }: Cursor): string {
  return stableId(id, seed, cursor);
}

function summarise({ payload, status, dueAt, isSuccess, answer, ...plain }: EffectRow): EffectSummary {
  const settledAs = isSuccess ? "succeeded" : "failed";
  const summary: EffectSummary = {
    ...plain,
    payload: decodeValue(payload),
    status: status === "settled" ? settledAs : status === "held" ? "pending" : status,
  };
  if (dueAt !== null) summary.nextAttemptAt = dueAt;
  if (isSuccess) summary.value = decodeIfAny(answer);
  else if (answer !== null) summary.error = decodeValue(answer) as EffectSummary["error"];
  return summary;
}
