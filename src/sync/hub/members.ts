// The bodies that have written to the scope or been given something, and the end of each one's chain.

import { sql } from "../../store/sql.ts";
import type { Refusal } from "../frames.ts";
import { DIGEST_BYTES } from "../seals.ts";
import type { Member } from "./member.ts";
import type { Tables } from "./tables.ts";

export interface MemberRow {
  key: number;
  body: string;
  sequence: number;
  head: Uint8Array;
  /** When it was last heard, if it has leases and no connection. */
  leftAt: number | null;
}

const MEMBERS = "SELECT key, body, sequence, head, left_at AS leftAt FROM hub_members";
const selectByBody = sql<[body: string], MemberRow>(`${MEMBERS} WHERE body = ?`);
const selectByKey = sql<[key: number], MemberRow>(`${MEMBERS} WHERE key = ?`);
const insert = sql<[body: string], { key: number }>(
  `INSERT INTO hub_members (body, sequence, head) VALUES (?, 0, zeroblob(${DIGEST_BYTES})) RETURNING key`,
);
const setHead = sql<[sequence: number, head: Uint8Array, key: number]>(
  "UPDATE hub_members SET sequence = ?, head = ? WHERE key = ?",
);
const setLeft = sql<[at: number | null, key: number]>("UPDATE hub_members SET left_at = ? WHERE key = ?");
const insertRefusal = sql<[member: number, sequence: number, code: string, message: string]>(
  "INSERT INTO hub_refusals VALUES (?, ?, ?, ?)",
);
const selectRefusals = sql<[member: number, after: number, through: number], Refusal>(
  "SELECT sequence, code, message FROM hub_refusals WHERE member = ? AND sequence > ? AND sequence <= ? ORDER BY sequence",
);
const deleteRefusals = sql<[member: number, through: number]>(
  "DELETE FROM hub_refusals WHERE member = ? AND sequence <= ?",
);

export function findMember(tables: Tables, body: string): MemberRow | undefined {
  return tables.use(selectByBody).get(body);
}

export function readMember(tables: Tables, key: number): MemberRow {
  return tables.use(selectByKey).get(key) as MemberRow;
}

export function chainEndOf(tables: Tables, { key }: Member): Pick<MemberRow, "sequence" | "head"> {
  return key === undefined ? { sequence: 0, head: new Uint8Array(DIGEST_BYTES) } : readMember(tables, key);
}

export function keyOf(tables: Tables, member: Member): number {
  member.key ??= tables.use(insert).all(member.body)[0].key;
  return member.key;
}

export function noteLeft(tables: Tables, key: number, at: number | null): void {
  tables.use(setLeft).get(at, key);
}

/** The refusals stay until the body says that it has stored them, since they are part of a receipt. */
export function extendChain(
  tables: Tables,
  key: number,
  { sequence, head }: Pick<MemberRow, "sequence" | "head">,
  refusals: readonly Refusal[],
  storedThrough: number,
): void {
  tables.use(setHead).get(sequence, head, key);
  tables.use(deleteRefusals).get(key, storedThrough);
  for (const refusal of refusals) tables.use(insertRefusal).get(key, refusal.sequence, refusal.code, refusal.message);
}

export function readRefusals(tables: Tables, { key }: Member, after: number, through: number): Refusal[] {
  return key === undefined ? [] : tables.use(selectRefusals).all(key, after, through);
}
