import type { EffectStatus } from "../outbox/statements.ts";
import { readHistory } from "../store/checkpoints.ts";
import { readContinuation } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Reader } from "../store/transaction.ts";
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

export function decodeIfAny(bytes: Uint8Array | null): Value | undefined {
  return bytes === null ? undefined : decodeValue(bytes);
}

export function readEffects(reader: Reader, checkpoint: number): EffectSummary[] {
  return reader.use(selectEffects).all(checkpoint).map(summarise);
}

export function readEntries(reader: Reader, key: number, limit: number): HistoryEntry[] {
  const { id, seed, head } = readContinuation(reader, key);
  const idAt = (cursor: number): string => stableId(id, seed, cursor);
  return readHistory(reader, head, limit).map(({ key: checkpoint, cursor, kind, at, value, stateBytes }) => ({
    cursor,
    id: idAt(cursor),
    parents: cursor === 0 ? [] : [idAt(cursor - 1)],
    at,
    kind,
    value: decodeIfAny(value),
    stateBytes,
    effects: readEffects(reader, checkpoint),
  }));
}

function summarise({ payload, status, dueAt, isSuccess, answer, ...plain }: EffectRow): EffectSummary {
  const settledAs = isSuccess ? "succeeded" : "failed";
  const summary: EffectSummary = {
    ...plain,
    payload: decodeValue(payload),
    status: status === "settled" ? settledAs : status,
  };
  if (dueAt !== null) summary.nextAttemptAt = dueAt;
  if (isSuccess) summary.value = decodeIfAny(answer);
  else if (answer !== null) summary.error = decodeValue(answer) as EffectSummary["error"];
  return summary;
}
