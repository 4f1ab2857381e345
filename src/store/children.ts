// A child belongs to a facet of its parent until it is `settled`: it has ended, and any failure has been dealt with.
// Before that it is `held` back by a map's concurrency, `live`, `failed` and waiting for a join or its facet's end,
// or `fatal`: its failure is on its way to the facet.

import { sql } from "./sql.ts";
import type { Reader, Transaction } from "./transaction.ts";

export type Standing = "held" | "live" | "failed" | "fatal" | "settled";

export interface ChildRow {
  child: number;
  parent: number;
  facet: number;
  fork: number | null;
  standing: Standing;
  /** 0 for a child whose handle the program is never given. */
  isJoinable: number;
}

const COLUMNS = "child, parent, facet, fork, standing, is_joinable AS isJoinable";

const insertFork = sql<[state: Uint8Array], { key: number }>("INSERT INTO forks (state) VALUES (?) RETURNING key");
const insert = sql<[number, number, number, number | null, Standing, number, Uint8Array | null]>(
  "INSERT INTO children (child, parent, facet, fork, standing, is_joinable, args) VALUES (?, ?, ?, ?, ?, ?, ?)",
);
const selectOne = sql<[child: number], ChildRow>(`SELECT ${COLUMNS} FROM children WHERE child = ?`);
const selectArgs = sql<[child: number], { args: Uint8Array | null }>("SELECT args FROM children WHERE child = ?");
const selectAnyOpen = sql<[parent: number], object>(
  "SELECT 1 FROM children WHERE parent = ? AND standing <> 'settled' LIMIT 1",
);
const selectOpen = sql<[parent: number, standing: Standing, firstFacet: number, lastFacet: number], ChildRow>(`
  SELECT ${COLUMNS} FROM children INDEXED BY children_open
  WHERE parent = ? AND standing <> 'settled' AND standing = ? AND facet BETWEEN ? AND ?`);
const releaseHeld = sql<[fork: number], { child: number }>(`
  UPDATE children SET standing = 'live'
  WHERE child = (SELECT child FROM children WHERE fork = ? AND standing = 'held' LIMIT 1) RETURNING child`);
const updateEnded = sql<[standing: Standing, result: Uint8Array | null, child: number]>(
  "UPDATE children SET standing = ?, result = ? WHERE child = ?",
);
/** A failure that is already interrupting the parent is the parent's alone to deal with. */
const updateJoined = sql<[child: number, by: number]>(`
  UPDATE children SET standing = 'settled' WHERE child = ? AND (standing = 'failed' OR standing = 'fatal' AND parent = ?)`);

export function addFork(transaction: Transaction, state: Uint8Array): number {
  return (transaction.use(insertFork).get(state) as { key: number }).key;
}

export function addChild(transaction: Transaction, row: ChildRow, args: Uint8Array | null): void {
  transaction.use(insert).get(row.child, row.parent, row.facet, row.fork, row.standing, row.isJoinable, args);
}

export function readChild(reader: Reader, child: number): ChildRow | undefined {
  return reader.use(selectOne).get(child);
}

export function readChildArguments(reader: Reader, child: number): Uint8Array | null | undefined {
  return reader.use(selectArgs).get(child)?.args;
}

export function hasOpenChildren(reader: Reader, parent: number): boolean {
  return reader.use(selectAnyOpen).get(parent) !== undefined;
}

/** Of the given facets, or else of all. */
export function readChildren(
  reader: Reader,
  parent: number,
  standings: readonly Standing[],
  facets?: readonly number[],
): ChildRow[] {
  const ranges = facets?.map((facet) => [facet, facet]) ?? [[0, Number.MAX_SAFE_INTEGER]];
  return standings.flatMap((standing) =>
    ranges.flatMap(([first, last]) => reader.use(selectOpen).all(parent, standing, first, last)),
  );
}

/** Gives the key of the next child that the fork held back, if any, which is now to be woken. */
export function releaseNextHeld(transaction: Transaction, fork: number): number | undefined {
  return transaction.use(releaseHeld).get(fork)?.child;
}

export function recordChildEnding(
  transaction: Transaction,
  child: number,
  standing: Standing,
  result: Uint8Array | null,
): void {
  transaction.use(updateEnded).run(standing, result, child);
}

/** If the child has failed, the continuation `by` has taken charge of that. */
export function markJoined(transaction: Transaction, child: number, by: number): void {
  transaction.use(updateJoined).run(child, by);
}
