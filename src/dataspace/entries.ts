import type { Entry, Envelope, Sort } from "../executor/space-packet.ts";
import { decodeContent } from "../executor/space-requests.ts";
import { sql } from "../store/sql.ts";
import type { Reader } from "../store/transaction.ts";
import type { Value } from "../values/value.ts";
import { ENVELOPE_ID, LEASE_UNTIL, SENDER } from "./schema.ts";

/**
 * The last three are for shared scopes: another body's assertion whose hub has gone unheard, an entry of which the hub
 * tells this body no more, and one of its own that the hub would not have.
 */
export type TupleStatus = "live" | "reserved" | "taken" | "retracted" | "expired" | "lapsed" | "unseen" | "refused";

/** A row of `cursor_tuples`, as the indexes see it. */
export interface Placed {
  key: number;
  scope: string;
  sort: Sort;
  tuple: Value;
}

export type StoredRow = Omit<Placed, "tuple"> & { content: Uint8Array };

/** Of a row `t` of `cursor_tuples`. */
export const ENTRY_COLUMNS = `t.key, t.content, t.publisher, t.grant, ${LEASE_UNTIL} AS leaseUntil`;

/** What mail has besides, of the same row. */
export const ENVELOPE_COLUMNS = `${ENVELOPE_ID} AS id, t.scope, t.published_at AS sentAt, t.expires_at AS expiresAt,
  t.reply_to AS replyTo, ${SENDER} AS sender, t.kind AS address`;

const selectEntry = sql<[key: number], Entry>(`SELECT ${ENTRY_COLUMNS} FROM cursor_tuples t WHERE key = ?`);
const selectStored = sql<[key: number], StoredRow>("SELECT key, scope, sort, content FROM cursor_tuples WHERE key = ?");
const selectEnvelope = sql<[key: number], Envelope>(
  `SELECT ${ENVELOPE_COLUMNS}, publisher FROM cursor_tuples t WHERE key = ?`,
);

export function readEntry(reader: Reader, key: number): Entry {
  return reader.use(selectEntry).get(key) as Entry;
}

export function readEnvelope(reader: Reader, key: number): Envelope {
  return reader.use(selectEnvelope).get(key) as Envelope;
}

export function toEnvelope({ id, address, scope, sender, publisher, sentAt, expiresAt, replyTo }: Envelope): Envelope {
  return { id, address, scope, sender, publisher, sentAt, expiresAt, replyTo };
}

export function readPlaced(reader: Reader, key: number): Placed {
  return toPlaced(reader.use(selectStored).get(key) as StoredRow);
}

export function toPlaced({ key, scope, sort, content }: StoredRow): Placed {
  return { key, scope, sort, tuple: tupleOf(content) };
}

/** A damaged row fits no shape. Throwing here would stop every expiry, and every search that passed it. */
export function tupleOf(content: Uint8Array): Value {
  try {
    return decodeContent(content)[0];
  } catch {
    return null;
  }
}
