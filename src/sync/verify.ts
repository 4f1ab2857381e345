// Checks what other bodies sent, as it is stored: each record against its seal, each seal against its signer's key, and
// each tuple, cursor, receipt, log line and result against the record that brought it.

import type { Ending } from "../executor/packet.ts";
import type { Message } from "../scheduler/exec/messages.ts";
import { sql } from "../store/sql.ts";
import type { Reader } from "../store/transaction.ts";
import { encodeValue, equalBytes } from "../values/encoding.ts";
import { messageOf } from "../values/errors.ts";
import { printJson } from "../values/json.ts";
import type { Value } from "../values/value.ts";
import { readMessage } from "./exec/messages.ts";
import { checkpointOf, endingHere, endingIn, linesOf } from "./exec/origin.ts";
import type { ScopeSeal } from "./link/signed.ts";
import { type Published, readRecord } from "./records.ts";
import { isUnderSeal, Verifier } from "./seals.ts";

export interface Verification {
  /** The bodies whose signatures were checked, and how many records each signed. */
  signers: { body: string; records: number }[];
  /** Empty if all is as it was signed. */
  faults: string[];
}

interface SignedRow {
  key: number;
  seal: number;
  position: number;
  tuple: number | null;
  continuation: number | null;
  checkpoint: number | null;
  record: Uint8Array;
}

const PAGE_ROWS = 256;
const MOST_FAULTS = 1000;

/** With no family, all. */
const selectSigned = sql<[after: number, family: string | null], SignedRow>(`
  SELECT r.* FROM signed_records r WHERE r.key > ?1 AND (?2 IS NULL OR EXISTS (
    SELECT 1 FROM continuations c WHERE ?2 IN (c.id, c.family) AND c.key = coalesce(r.continuation,
      (SELECT k.continuation FROM cursor_tuples t CROSS JOIN checkpoints k ON k.key = t.taken_by WHERE t.key = r.tuple))))
  ORDER BY r.key LIMIT ${PAGE_ROWS}`);
const selectSeal = sql<[key: number], ScopeSeal>(
  "SELECT b.id AS body, scope, first, digests, signature FROM seals s CROSS JOIN bodies b ON b.key = s.body WHERE s.key = ?",
);
const selectTuple = sql<[key: number], { shown: string; content: Uint8Array }>(`
  SELECT json_array(scope, name, sort, publisher, grant, reply_to, sender, tuple, attributes,
    (SELECT id FROM bodies WHERE key = body)) AS shown, content FROM cursor_tuples WHERE key = ?`);
const selectUnsigned = sql<[], { name: string | null }>(`
  SELECT name FROM cursor_tuples WHERE body <> 1 AND key NOT IN (SELECT tuple FROM signed_records WHERE tuple IS NOT NULL)
  LIMIT ${MOST_FAULTS}`);
const selectCheckpoint = sql<
  [key: number | null, continuation: number],
  { cursor: number; parent: number; kind: string; state: Uint8Array | null; value: Uint8Array | null }
>("SELECT cursor, parent, kind, state, value FROM checkpoints WHERE key = ? AND continuation = ?");
const selectEffects = sql<[checkpoint: number], Record<string, Value>>(
  "SELECT id, name, payload FROM effects WHERE checkpoint = ? ORDER BY position",
);
const selectReceipts = sql<[checkpoint: number], { isSuccess: number; value: Uint8Array }>(`
  SELECT is_success AS isSuccess, value FROM effects e CROSS JOIN receipts r ON r.effect = e.key
  WHERE e.checkpoint = ? ORDER BY position`);
const selectPlaced = sql<
  [key: number],
  { id: string; cursor: number; head: number; status: string; parcel: Uint8Array | null }
>(
  "SELECT id, cursor, head, status, result AS parcel FROM continuations LEFT JOIN children ON child = key WHERE key = ?",
);
const selectLines = sql<[continuation: number], { message: Uint8Array }>(
  "SELECT CAST(message AS BLOB) AS message FROM logs WHERE continuation = ? ORDER BY key",
);

/** How far the signed history of one exec has been followed. */
interface Followed {
  parts: { bytes: Uint8Array }[];
  cursor: number;
  head: number | null;
  lines: string[];
  hasEnded: boolean;
}

function isSame(left: unknown, right: unknown): boolean {
  return equalBytes(encodeValue(left as Value), encodeValue(right as Value));
}

/** `read` runs queries on the body's connection. It is let go between pages, so the machine goes on working. */
export async function verify(
  read: <Result>(query: (reader: Reader) => Result) => Result,
  family: string | null,
): Promise<Verification> {
  const verifier = new Verifier();
  const signers = new Map<string, number>();
  const followed = new Map<number, Followed>();
  const faults: string[] = [];
  for (let after = 0; faults.length < MOST_FAULTS; ) {
    const rows = read((reader) => {
      const page = reader.use(selectSigned).all(after, family);
      // In the snapshot that has no more records, no history may be ahead of them.
      if (page.length === 0) faults.push(...findUnsigned(reader, followed, family));
      return page;
    });
    if (rows.length === 0) break;
    const seals = new Map<number, ScopeSeal | undefined>();
    for (const key of new Set(rows.map((row) => row.seal))) {
      const seal = read((reader) => reader.use(selectSeal).get(key));
      seals.set(key, seal && (await verifier.isSealed(seal.scope, seal)) ? seal : undefined);
    }
    read((reader) => {
      for (const row of rows) {
        after = row.key;
        const seal = seals.get(row.seal);
        const what =
          row.continuation === null
            ? `the tuple ${row.tuple}`
            : `the history of ${reader.use(selectPlaced).get(row.continuation)?.id}`;
        try {
          if (seal === undefined) throw new Error("its seal is not its signer's");
          if (!isUnderSeal(seal, row.position, row.record))
            throw new Error("its record is not the one that was signed");
          signers.set(seal.body, (signers.get(seal.body) ?? 0) + 1);
          checkRow(reader, row, seal, followed);
        } catch (thrown) {
          faults.push(`${what}: ${messageOf(thrown)}`);
        }
      }
    });
  }
  return { signers: [...signers].map(([body, records]) => ({ body, records })), faults };
}

function checkRow(reader: Reader, row: SignedRow, seal: ScopeSeal, followed: Map<number, Followed>): void {
  const record = readRecord(row.record, seal.body);
  if (record.type === "publish" && row.tuple !== null) {
    checkTuple(reader, row.tuple, record, seal);
    return;
  }
  if (record.type !== "log" || row.continuation === null) throw new Error("its record is of something else");
  const history = followed.get(row.continuation) ?? { parts: [], cursor: 0, head: null, lines: [], hasEnded: false };
  followed.set(row.continuation, history);
  history.parts.push(record);
  if (record.ends === "nothing") return;
  const message = readMessage(history.parts.splice(0));
  for (const line of linesOf(message)) history.lines.push(line);
  history.hasEnded = record.ends === "job";
  if (history.hasEnded || (message.type === "step" && message.child === undefined))
    checkCursor(reader, row, message, history);
}

function checkTuple(reader: Reader, key: number, record: Published, { scope, body }: ScopeSeal): void {
  const { name, sort, publisher = body, grant, replyTo = null, cause, tuple, attributes } = record;
  const stored = reader.use(selectTuple).get(key);
  const signed = [
    scope,
    name,
    sort,
    publisher,
    grant,
    replyTo,
    cause?.[0] ?? null,
    printJson(tuple),
    printJson(attributes),
    body,
  ];
  if (stored === undefined || !isSame([JSON.parse(stored.shown), stored.content], [signed, record.content]))
    throw new Error("it differs from what was signed");
}

function checkCursor(
  reader: Reader,
  { continuation, checkpoint }: SignedRow,
  message: Message,
  history: Followed,
): void {
  const stored = reader.use(selectCheckpoint).get(checkpoint, continuation as number);
  const cursor = message.type === "step" && message.child === undefined ? message.cursor : history.cursor + 1;
  const follows =
    cursor === history.cursor + 1 && stored?.cursor === cursor && (history.head ?? stored.parent) === stored.parent;
  Object.assign(history, { cursor, head: checkpoint });
  if (stored === undefined || !follows)
    throw new Error(`cursor ${cursor} is missing, or does not follow the one before`);
  const { kind, state, value, parent } = stored;
  const differs = (part: string): Error => new Error(`the ${part} of cursor ${cursor} differs from what was signed`);
  if (history.hasEnded) {
    const { status, parcel } = reader.use(selectPlaced).get(continuation as number) ?? {};
    const isStored = (ending: Ending): boolean =>
      isSame([ending.kind, ending.kind, ending.value, ending.parcel ?? null], [status, kind, value, parcel]);
    if (![false, true].some((isCancelled) => isStored(endingHere(endingIn(message), isCancelled))))
      throw differs("result");
  }
  if (message.type !== "step" || message.child !== undefined) return;
  const receipts = message.receipts.map(({ isSuccess, value }) => ({ isSuccess: Number(isSuccess), value }));
  if (!isSame(reader.use(selectReceipts).all(parent), receipts)) throw differs("receipt");
  if (history.hasEnded) return;
  if (!isSame({ kind, state, value }, checkpointOf(message))) throw differs("state");
  const { outcome, effectIds } = message;
  const asked = outcome.kind === "waiting" && "effects" in outcome.wait ? outcome.wait.effects : [];
  const effects = asked.map(({ name, payload }, position) => ({ id: effectIds[position], name, payload }));
  if (!isSame(reader.use(selectEffects).all(checkpoint as number), effects)) throw differs("effect");
}

function* findUnsigned(reader: Reader, followed: Map<number, Followed>, family: string | null): Generator<string> {
  for (const { name } of family === null ? reader.use(selectUnsigned).all() : [])
    yield `the tuple ${name} has no signature`;
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  for (const [key, { cursor, head, lines, hasEnded }] of followed) {
    const placed = reader.use(selectPlaced).get(key);
    // This body may itself end an exec that it has cancelled by force or lost.
    const endedHere = !hasEnded && (placed?.status === "cancelled" || placed?.status === "failed");
    if (placed?.cursor !== cursor + Number(endedHere) || (!endedHere && (head ?? placed.head) !== placed.head))
      yield `the history of ${placed?.id}: nobody signed what follows cursor ${cursor}`;
    const logged = reader
      .use(selectLines)
      .all(key)
      .map(({ message }) => decoder.decode(message));
    if (!isSame(logged, lines)) yield `the history of ${placed?.id}: its log differs from what was signed`;
  }
}
