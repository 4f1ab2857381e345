// Every live tuple is in `tuple_terms` under the terms of its scalars, and under one that all tuples share. That finds
// any pattern with a rare constant at once. A shape whose searches prove costly, because its constants are rare only
// together, is given a term of its own. That index is filled a slice at a time, and is used once it is whole.

import type { Interest, Sort } from "../executor/space-packet.ts";
import { mailPattern } from "../executor/space-requests.ts";
import { sql } from "../store/sql.ts";
import type { Connection, Transaction } from "../store/transaction.ts";
import { constantsOf, type Shape } from "../values/shape.ts";
import { placeTerms, termOfText, termsOf } from "../values/terms.ts";
import { type Placed, type StoredRow, toPlaced } from "./entries.ts";

const EVERY_TUPLE = 0;
/** Each costs a row for every tuple that fits it. */
const MAX_INDEXED_SHAPES = 64;
const ROWS_FILLED_PER_TURN = 2000;

interface IndexedShape {
  text: string;
  shape: Shape;
  /** Tuples from this key on have their term. */
  filledFrom: number;
}

const insertTerm = sql<[term: number, tuple: number]>("INSERT OR IGNORE INTO tuple_terms (term, tuple) VALUES (?, ?)");
const deleteTerm = sql<[term: number, tuple: number]>("DELETE FROM tuple_terms WHERE term = ? AND tuple = ?");
const selectShapes = sql<[], Omit<IndexedShape, "shape">>(
  "SELECT shape AS text, filled_from AS filledFrom FROM indexed_shapes",
);
const insertShape = sql<[shape: string]>(
  "INSERT OR IGNORE INTO indexed_shapes (shape, filled_from) VALUES (?, (SELECT max(key) + 1 FROM cursor_tuples))",
);
const noteFilled = sql<[from: number, shape: string]>("UPDATE indexed_shapes SET filled_from = ? WHERE shape = ?");
const selectLiveBetween = sql<[from: number, before: number], StoredRow>(`
  SELECT key, scope, sort, content FROM cursor_tuples NOT INDEXED
  WHERE key >= ? AND key < ? AND status = 'live' AND sort <> 'mail'`);

function loadShapes(connection: Connection): IndexedShape[] {
  const rows = connection.use(selectShapes).all();
  return rows.map(({ text, filledFrom }) => ({ text, shape: JSON.parse(text), filledFrom }));
}

function indexedShapes(connection: Connection): IndexedShape[] {
  return connection.agenda.recall(loadShapes, connection);
}

export function addToIndex(transaction: Transaction, placed: Placed): void {
  const insert = transaction.use(insertTerm);
  for (const term of termsOfTuple(transaction, placed)) insert.get(term, placed.key);
}

export function removeFromIndex(transaction: Transaction, placed: Placed): void {
  const remove = transaction.use(deleteTerm);
  for (const term of termsOfTuple(transaction, placed)) remove.get(term, placed.key);
}

/** Terms that every match has. Later constants tend to be the rarer, so they come first. */
export function termsToSearch(
  connection: Connection,
  interest: Pick<Interest, "scope" | "shape" | "constants" | "terms">,
  sort: Sort,
): number[] {
  const { scope, shape, constants, terms } = interest;
  const isIndexed = sort !== "mail" && indexedShapes(connection).some((it) => it.text === shape && it.filledFrom <= 0);
  if (isIndexed) return placeTerms(sort + scope, [termOfText(shape + constants)]);
  return placeTerms(sort + scope, terms.length === 0 ? [EVERY_TUPLE] : terms.toReversed());
}

function termsOfTuple(connection: Connection, { scope, sort, tuple }: Placed): number[] {
  if (sort === "mail") return placeTerms(sort + scope, termsOf(mailPattern((tuple as string[] | null)?.[0] ?? "")));
  const terms = termsOf(tuple);
  terms.push(EVERY_TUPLE);
  for (const indexed of indexedShapes(connection)) terms.push(...termsOfShape(indexed, tuple));
  return placeTerms(sort + scope, terms);
}

function termsOfShape({ text, shape }: IndexedShape, tuple: Placed["tuple"]): number[] {
  const constants = constantsOf(shape, tuple);
  return constants === undefined ? [] : [termOfText(text + constants)];
}

export function mayIndexShape(connection: Connection, shape: string): boolean {
  const shapes = indexedShapes(connection);
  return shapes.length < MAX_INDEXED_SHAPES && !shapes.some(({ text }) => text === shape);
}

export function indexShape(transaction: Transaction, shape: string): void {
  if (!mayIndexShape(transaction, shape)) return;
  transaction.use(insertShape).run(shape);
  transaction.agenda.forget(loadShapes);
  transaction.agenda.noteExpiry(transaction.now);
}

/** Fills one slice of an index. False if all were whole already. */
export function fillIndexes(transaction: Transaction): boolean {
  const indexed = indexedShapes(transaction).find(({ filledFrom }) => filledFrom > 0);
  if (indexed === undefined) return false;
  const from = indexed.filledFrom - ROWS_FILLED_PER_TURN;
  for (const { key, scope, sort, tuple } of transaction
    .use(selectLiveBetween)
    .all(from, indexed.filledFrom)
    .map(toPlaced)) {
    for (const term of placeTerms(sort + scope, termsOfShape(indexed, tuple)))
      transaction.use(insertTerm).get(term, key);
  }
  transaction.use(noteFilled).run(from, indexed.text);
  transaction.agenda.forget(loadShapes);
  return true;
}
