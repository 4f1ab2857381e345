// A scope's assertions, tuples and mail. An entry is in `hub_terms` exactly while it is live.

import { leapfrog } from "../../dataspace/leapfrog.ts";
import type { Publish } from "../../dataspace/shared/records.ts";
import type { Sort } from "../../executor/space-packet.ts";
import { decodeContent } from "../../executor/space-requests.ts";
import type { SqlValue } from "../../store/driver.ts";
import { sql } from "../../store/sql.ts";
import { MAX_DURATION_MS } from "../../values/duration.ts";
import { decodeValue } from "../../values/encoding.ts";
import { canonical, type Value } from "../../values/value.ts";
import type { Ending, Item } from "../frames.ts";
import { type Asking, matches, termsOfAsk, termsOfTuple } from "./patterns.ts";
import type { Tables } from "./tables.ts";

export interface Entry {
  key: number;
  name: string;
  member: number;
  sort: Sort;
  status: "live" | "reserved" | Ending;
  /** Its latest change, which also numbers a reservation. */
  turn: number;
  holder: number | null;
  sentAt: number;
  expiresAt: number | null;
  leaseMs: number | null;
  seal: number;
  position: number;
  record: Uint8Array;
  /** Decoded from the record when it is first wanted. */
  tuple?: Value;
}

export const ENTRY = `e.key, e.name, e.member, e.sort, e.status, e.turn, e.holder, e.sent_at AS sentAt,
  e.expires_at AS expiresAt, e.lease_ms AS leaseMs, e.seal, e.position, e.record`;
export const ENTRIES = `SELECT ${ENTRY} FROM hub_entries e`;

const selectByKey = sql<[key: number], Entry>(`${ENTRIES} WHERE key = ?`);
const selectByName = sql<[name: string], Entry>(`${ENTRIES} WHERE name = ?`);
const selectNextLive = sql<[from: number], { key: number }>(
  "SELECT key FROM hub_entries NOT INDEXED WHERE key >= ? AND status = 'live' ORDER BY key LIMIT 1",
);
const seekTerm = sql<[term: number, from: number], { key: number }>(
  "SELECT entry AS key FROM hub_terms WHERE term = ? AND entry >= ? ORDER BY entry LIMIT 1",
);
const insert = sql<SqlValue[], { key: number }>(`
  INSERT INTO hub_entries (key, name, member, sort, status, turn, holder, sent_at, expires_at, lease_ms, seal, position, record)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`);
const update = sql<SqlValue[]>("UPDATE hub_entries SET status = ?, turn = ?, holder = ? WHERE key = ?");
const updateTerms = sql<SqlValue[]>("UPDATE hub_entries SET expires_at = ?, lease_ms = ? WHERE key = ?");
const insertTerms = sql<[entry: number, terms: string]>(
  "INSERT OR IGNORE INTO hub_terms (term, entry) SELECT value, ? FROM json_each(?)",
);
const deleteTerm = sql<[term: number, entry: number]>("DELETE FROM hub_terms WHERE term = ? AND entry = ?");

/** In the form in which it was first read, or its terms would not be found again. */
export function tupleOf(entry: Entry): Value {
  entry.tuple ??= canonical(decodeContent((decodeValue(entry.record) as unknown as Publish).content)[0], "the tuple");
  return entry.tuple;
}

export function itemOf({ seal, position, record, turn, sentAt, expiresAt, leaseMs }: Entry, now: number): Item {
  const ttlMs = expiresAt === null ? undefined : Math.min(Math.max(0, expiresAt - now), MAX_DURATION_MS);
  return { seal, position, record, turn, ageMs: Math.max(0, now - sentAt), ttlMs, leaseMs: leaseMs ?? undefined };
}

export function readEntry(tables: Tables, key: number): Entry | undefined {
  return tables.use(selectByKey).get(key);
}

export function findEntry(tables: Tables, name: string): Entry | undefined {
  return tables.use(selectByName).get(name);
}

export function insertEntry(tables: Tables, entry: Entry): void {
  const { key, name, member, sort, status, turn, holder, sentAt, expiresAt, leaseMs, seal, position, record } = entry;
  tables
    .use(insert)
    .get(key, name, member, sort, status, turn, holder, sentAt, expiresAt, leaseMs, seal, position, record);
  if (status === "live") index(tables, entry);
}

/** Stores what has become of an entry that was, or was not, live. */
export function updateEntry(tables: Tables, entry: Entry, wasLive: boolean): void {
  tables.use(update).get(entry.status, entry.turn, entry.holder, entry.key);
  if (entry.status === "live" && !wasLive) index(tables, entry);
  if (entry.status === "live" || !wasLive) return;
  for (const term of termsOfTuple(entry.sort, tupleOf(entry))) tables.use(deleteTerm).get(term, entry.key);
}

export function updateLease(tables: Tables, { key, expiresAt, leaseMs }: Entry): void {
  tables.use(updateTerms).get(expiresAt, leaseMs, key);
}

function index(tables: Tables, entry: Entry): void {
  tables.use(insertTerms).get(entry.key, JSON.stringify(termsOfTuple(entry.sort, tupleOf(entry))));
}

/** The live matches, oldest first. It holds no statement open, so it may be left and taken up again. */
export function* search(tables: Tables, ask: Asking, onMiss: () => void): Generator<Entry, undefined> {
  const terms = termsOfAsk(ask);
  const keys =
    terms.length === 0
      ? leapfrog([0], (_, from) => tables.use(selectNextLive).get(from)?.key, onMiss)
      : leapfrog(terms, (term, from) => tables.use(seekTerm).get(term, from)?.key, onMiss);
  for (const key of keys) {
    const entry = readEntry(tables, key) as Entry;
    if (matches(ask, entry.sort, tupleOf(entry))) yield entry;
    else onMiss();
  }
}
