// The arrival of each entry, and each later change to it, in one order. A body's mark says how far it has come.

import { sql } from "../../store/sql.ts";
import type { Ending, Mark } from "../frames.ts";
import { ENTRIES, ENTRY, type Entry } from "./entries.ts";
import { dropSealIfUnused } from "./stored-seals.ts";
import type { Tables } from "./tables.ts";

/** A page holds whole records, and a Durable Object has 128 MB. */
const PAGE_ROWS = 32;
const TRIMMED_AT_ONCE = 2048;

/** With no `ending`, the entry became present. */
export type Change = Entry & { at: number; ending: Ending | null };

const selectHead = sql<[], { head: number }>(`
  SELECT max(horizon, coalesce((SELECT max(key) FROM hub_entries), 0), coalesce((SELECT max(key) FROM hub_changes), 0)) AS head
  FROM hub_scope`);
const selectNameAt = sql<[at: number], { name: string }>(
  "SELECT name FROM hub_entries WHERE key = coalesce((SELECT entry FROM hub_changes WHERE key = ?1), ?1)",
);
const insertChange = sql<[key: number, entry: number, ending: Ending | null]>(
  "INSERT INTO hub_changes VALUES (?, ?, ?)",
);
const selectArrivals = sql<[after: number], Change>(
  `SELECT ${ENTRY}, e.key AS at, NULL AS ending FROM hub_entries e WHERE key > ? ORDER BY key LIMIT ${PAGE_ROWS}`,
);
const selectChanges = sql<[after: number, through: number], Change>(`
  SELECT ${ENTRY}, c.key AS at, c.ending FROM hub_changes c CROSS JOIN hub_entries e ON e.key = c.entry
  WHERE c.key > ? AND c.key <= ? ORDER BY c.key LIMIT ${PAGE_ROWS}`);
const selectLiveNamed = sql<[after: string, through: string], Entry>(
  `${ENTRIES} WHERE name > ? AND name <= ? AND status = 'live' ORDER BY name LIMIT ${PAGE_ROWS}`,
);

/** A reserved entry has yet to end, and is trimmed by the change that its end makes. */
const deleteEnded = sql<[through: number], { seal: number }>(`
  DELETE FROM hub_entries WHERE key IN (SELECT entry FROM hub_changes WHERE key <= ?1)
    AND turn <= ?1 AND status <> 'live' AND status <> 'reserved' RETURNING seal`);
const deleteChanges = sql<[through: number]>("DELETE FROM hub_changes WHERE key <= ?");
const selectOldestChange = sql<[], { key: number | null }>("SELECT min(key) AS key FROM hub_changes");
const selectChangeAfter = sql<[count: number], { key: number }>(
  "SELECT key FROM hub_changes ORDER BY key LIMIT 1 OFFSET ?",
);
const setHorizon = sql<[horizon: number]>("UPDATE hub_scope SET horizon = ?");

export class Journal {
  head: number;
  /** That of the entry which changed last, unless it has been trimmed. */
  headName: string;
  /** A mark before this cannot be replayed from. */
  horizon: number;
  readonly #tables: Tables;
  #trimmedAt: number;

  constructor(tables: Tables, horizon: number) {
    this.#tables = tables;
    this.horizon = horizon;
    this.head = (tables.use(selectHead).get() as { head: number }).head;
    this.headName = this.#nameAt(this.head);
    this.#trimmedAt = horizon;
  }

  /** As far as can be told: what has been trimmed cannot be compared, nor replayed. */
  isForkedFrom({ mark, name }: Mark): boolean {
    return mark > this.head || (name !== "" && (this.#nameAt(mark) || name) !== name);
  }

  #nameAt(at: number): string {
    return this.#tables.use(selectNameAt).get(at)?.name ?? "";
  }

  /** Gives the next number. An arrival needs no more than that, since the entry's own row records it. */
  advance(name: string): number {
    this.headName = name;
    return ++this.head;
  }

  /** Numbers a change to an entry that has arrived. */
  append(entry: Entry, ending: Ending | null): void {
    entry.turn = this.advance(entry.name);
    this.#tables.use(insertChange).get(entry.turn, entry.key, ending);
  }

  /** The next few after a mark, or none. */
  pageAfter(mark: number): Change[] {
    const arrivals = this.#tables.use(selectArrivals).all(mark);
    let through = arrivals[PAGE_ROWS - 1]?.at ?? this.head;
    const changes = this.#tables.use(selectChanges).all(mark, through);
    through = changes[PAGE_ROWS - 1]?.at ?? through;
    return [...arrivals.filter(({ at }) => at <= through), ...changes].sort((left, right) => left.at - right.at);
  }

  *liveBetween(after: string, through: string): Generator<Entry, undefined> {
    for (let from = after; ; ) {
      const page = this.#tables.use(selectLiveNamed).all(from, through);
      yield* page;
      if (page.length < PAGE_ROWS) return;
      from = page[PAGE_ROWS - 1].name;
    }
  }

  /** Only a write calls it, so an idle scope is left alone. */
  trim(length: number): void {
    if (this.head - this.#trimmedAt < Math.min(length, TRIMMED_AT_ONCE / 2)) return;
    this.dropOldest(length, Math.min(2 * (this.head - this.#trimmedAt), 8 * TRIMMED_AT_ONCE));
    this.#trimmedAt = this.head;
  }

  /** Drops about `most` endings with their entries, sparing the last `length` changes. False if there were none. */
  dropOldest(length: number, most: number): boolean {
    const tables = this.#tables;
    const oldest = tables.use(selectOldestChange).get()?.key ?? Number.POSITIVE_INFINITY;
    if (oldest > this.head - length) return false;
    this.horizon = Math.min(this.head - length, tables.use(selectChangeAfter).get(most)?.key ?? this.head);
    const seals = tables.use(deleteEnded).all(this.horizon);
    tables.use(deleteChanges).get(this.horizon);
    tables.use(setHorizon).get(this.horizon);
    for (const seal of new Set(seals.map((row) => row.seal))) dropSealIfUnused(tables, seal);
    return true;
  }
}
