// Which shapes a tuple must be tried against. A body's programs spell out only so many, so they are kept in memory.
// But a map's keys may come from data, and then there is a shape for each. Once there are many, a new shape is
// anchored at one of its keys, and is tried only against tuples that have that key in that place.

import type { Mode } from "../executor/space-packet.ts";
import { sql } from "../store/sql.ts";
import type { Connection } from "../store/transaction.ts";
import type { Shape } from "../values/shape.ts";
import { keyPlacesOf } from "../values/terms.ts";
import type { Value } from "../values/value.ts";

const UNANCHORED = -1;
const MANY_SHAPES = 32;

export interface WaitingShape {
  anchor: number;
  text: string;
  shape: Shape;
}

/** It may hold shapes that nobody waits on any more, but lacks none. */
interface Remembered {
  unanchored: Map<string, WaitingShape>;
  hasAnchored: boolean;
  /** The size at which it is read again, to drop those. */
  staleAt: number;
}

const WAITING = "FROM cursor_interests WHERE constants IS NOT NULL AND mode = ?";
const selectNextShape = sql<[mode: Mode, anchor: number, after: string], { shape: string }>(
  `SELECT shape ${WAITING} AND anchor = ? AND shape > ? ORDER BY shape LIMIT 1`,
);
const selectAnchored = sql<[mode: Mode], { anchor: number }>(`SELECT anchor ${WAITING} AND anchor >= 0 LIMIT 1`);

const nothingYet = (): Map<Mode, Remembered> => new Map();

function remembered(connection: Connection, mode: Mode): Remembered {
  const byMode = connection.agenda.recall(nothingYet, connection);
  let known = byMode.get(mode);
  if (known === undefined || known.unanchored.size >= known.staleAt) {
    const unanchored = new Map([...shapesAt(connection, mode, UNANCHORED)].map((each) => [each.text, each]));
    const hasAnchored = connection.use(selectAnchored).get(mode) !== undefined;
    known = { unanchored, hasAnchored, staleAt: 2 * unanchored.size + MANY_SHAPES };
    byMode.set(mode, known);
  }
  return known;
}

function* shapesAt(connection: Connection, mode: Mode, anchor: number): Generator<WaitingShape, undefined> {
  const next = connection.use(selectNextShape);
  for (let row = next.get(mode, anchor, ""); row !== undefined; row = next.get(mode, anchor, row.shape)) {
    yield { anchor, text: row.shape, shape: JSON.parse(row.shape) };
  }
}

/** Gives the anchor for an interest that is about to be stored and to wait. */
export function anchorShape(connection: Connection, mode: Mode, text: string): number {
  const known = remembered(connection, mode);
  if (known.unanchored.has(text)) return UNANCHORED;
  const shape: Shape = JSON.parse(text);
  const places = known.unanchored.size < MANY_SHAPES ? [] : keyPlacesOf(shape);
  if (places.length === 0) {
    known.unanchored.set(text, { anchor: UNANCHORED, text, shape });
    return UNANCHORED;
  }
  known.hasAnchored = true;
  const isFree = (place: number): boolean => (shapesAt(connection, mode, place).next().value?.text ?? text) === text;
  return places.find(isFree) ?? places[places.length - 1];
}

export function shapesToTry(connection: Connection, mode: Mode, tuple: Value): Iterable<WaitingShape> {
  const { unanchored, hasAnchored } = remembered(connection, mode);
  if (!hasAnchored) return unanchored.values();
  const places = [...new Set(keyPlacesOf(tuple))];
  return [...unanchored.values(), ...places.flatMap((place) => [...shapesAt(connection, mode, place)])];
}
