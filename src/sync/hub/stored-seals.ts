// A batch's seal is kept for as long as any of its records is, so that each can be passed on with its proof.

import type { SqlValue } from "../../store/driver.ts";
import { sql } from "../../store/sql.ts";
import type { Seal } from "../seals.ts";
import type { Tables } from "./tables.ts";

const selectLastKey = sql<[], { key: number | null }>("SELECT max(key) AS key FROM hub_seals");
const insert = sql<SqlValue[]>("INSERT INTO hub_seals VALUES (?, ?, ?, ?, ?, ?, ?)");
const select = sql<[key: number], Seal & { id: number }>(`
  SELECT s.key AS id, m.body, s.first, s.digests, s.signature
  FROM hub_seals s CROSS JOIN hub_members m ON m.key = s.member WHERE s.key = ?`);
const deleteUnused = sql<[key: number]>(`
  DELETE FROM hub_seals AS s WHERE key = ?
    AND NOT EXISTS (SELECT 1 FROM hub_entries e WHERE e.key BETWEEN s.first_entry AND s.last_entry)
    AND NOT EXISTS (SELECT 1 FROM hub_job_logs l WHERE l.seal = s.key)`);

export function lastSealKey(tables: Tables): number {
  return tables.use(selectLastKey).get()?.key ?? 0;
}

/** `entries` are the first and the last key that the batch's own may have. */
export function storeSeal(tables: Tables, key: number, member: number, seal: Seal, entries: [number, number]): void {
  tables.use(insert).get(key, member, seal.first, ...entries, seal.signature, seal.digests);
}

export function readSeal(tables: Tables, key: number): (Seal & { id: number }) | undefined {
  return tables.use(select).get(key);
}

export function dropSealIfUnused(tables: Tables, key: number): void {
  tables.use(deleteUnused).get(key);
}
