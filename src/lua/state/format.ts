/**
 * The stored form of a continuation's state: a base, then any number of deltas, all laid out alike.
 *
 *     chunk     = version, isClosing, count, random word..., record..., END, lastObjectId
 *     record    = OBJECT reference, body          the whole of an object, replacing what was stored
 *               | EDITS reference, count, (key, value)...      writes to a table, replayed in order
 *               | VALUES count, value...          what a parcel carries
 *     table     = metatable, origin, count, element from 0 (none if it never had any)..., keys, value for each key...
 *     keys      = OWN_KEYS count key... | NEW_SHAPE count key... | KNOWN_SHAPE number in this chunk
 *               | LIBRARY_KEYS count (key, value)..., count key...   changes to a library table, then its added keys
 *     closure   = count, upvalue...
 *     cell      = value
 *     coroutine = status, toClose, failure, frames kept, count, (function, point, count, slot...)...
 *
 * Counts and ids are unsigned LEB128. A value begins with its tag. A reference says enough to make the object, so it
 * may come before the object's record. A base holds all that is reachable; a delta, what changed and what is new.
 */
export const STATE_VERSION = 1;

export const RecordTag = { END: 0, OBJECT: 1, EDITS: 2, VALUES: 3 } as const;

export const KeysTag = { OWN_KEYS: 0, NEW_SHAPE: 1, KNOWN_SHAPE: 2, LIBRARY_KEYS: 3 } as const;

export const Tag = {
  NIL: 0,
  FALSE: 1,
  TRUE: 2,
  /** A safe integer from 0. */
  NATURAL: 3,
  /** A safe integer below 0, by its magnitude. */
  NEGATIVE: 4,
  /** Any other integer, in eight bytes. */
  WIDE: 5,
  FLOAT: 6,
  STRING: 7,
  /** A string that takes the next number in its chain. */
  LONG_STRING: 8,
  KNOWN_STRING: 9,
  /** Several values in one slot. */
  LIST: 10,
  TABLE: 11,
  CELL: 12,
  COROUTINE: 13,
  /** An id, then the function's number. */
  CLOSURE: 14,
  /** An id, then the native's name. */
  NATIVE_CLOSURE: 15,
  /** A native or a userdata, by name. */
  CONSTANT: 16,
  /** By its module's name. */
  LIBRARY_TABLE: 17,
} as const;

export class DamagedStateError extends Error {
  override readonly name = "DamagedStateError";

  constructor(detail: string) {
    super(`the stored state is damaged: ${detail}`);
  }
}
