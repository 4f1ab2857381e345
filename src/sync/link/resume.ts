// Taking up again with a hub that has said how much of this body's chain it has.

import { decodeQuestion } from "../../dataspace/shared/asks.ts";
import type { JournalRow } from "../../dataspace/shared/journal.ts";
import { reviewLapsed } from "../../dataspace/shared/mirror.ts";
import { journalKeyOf } from "../../dataspace/shared/records.ts";
import { noteScopesChanged, type SharedScope } from "../../dataspace/shared/scopes.ts";
import type { Mode } from "../../executor/space-packet.ts";
import type { Body } from "../../scheduler/body.ts";
import { sql } from "../../store/sql.ts";
import type { Reader, Transaction } from "../../store/transaction.ts";
import { equalBytes } from "../../values/encoding.ts";
import type { Ask, Hello, Range, Resume, Welcome } from "../frames.ts";
import { MAX_RANGES } from "../limits.ts";
import { digestOfNames } from "../ranges.ts";
import { nextDigest } from "../seals.ts";
import { type ChainEnd, readJournal, storeReceipt } from "./receipts.ts";
import { firstQueuedKey, readView } from "./view.ts";

const LEAST_RANGE = 64;

export interface AskRow {
  key: number;
  mode: Mode;
  after: number;
  isTimed: number;
  isAnswered: number;
  question: Uint8Array;
}

export const OPEN_ASKS = `SELECT key, mode, after, until IS NOT NULL AS isTimed, is_answered AS isAnswered, question
  FROM scope_asks INDEXED BY scope_asks_by_scope WHERE interest IS NOT NULL AND scope = ?`;

type Standing = ChainEnd & { hub: string | null; mark: number | null; name: string };

const selectStanding = sql<[key: number], Standing>(
  "SELECT sequence, head, hub, mark, mark_name AS name FROM shared_scopes WHERE key = ?",
);
const begin = sql<[hub: string, rights: string, mark: number | null, key: number]>(
  "UPDATE shared_scopes SET hub = ?, rights = ?, mark = ?, unsent_from = NULL WHERE key = ?",
);
/** A reservation keeps its turn, since a restored hub may still have it. */
const forgetTurns = sql<[scope: string]>(
  "UPDATE cursor_tuples SET turn = 0 WHERE scope = ? AND name IS NOT NULL AND turn > 0 AND status <> 'reserved'",
);
const deleteEndedAsks = sql<[scope: number]>("DELETE FROM scope_asks WHERE interest IS NULL AND scope = ?");
const selectObserves = sql<[scope: number], AskRow>(`${OPEN_ASKS} AND mode = 'observe' ORDER BY key`);
const selectPlaced = sql<[scope: number], { job: string; position: number }>(
  "SELECT job, position FROM placements WHERE scope = ?",
);
const markOnline = sql<[key: number]>("UPDATE shared_scopes SET lost_at = NULL WHERE key = ?");

/** What a hello says of how far the body has come. */
export function readProgress(reader: Reader, scope: number): Pick<Hello, "sequence" | "mark"> {
  const { sequence, mark, name } = reader.use(selectStanding).get(scope) as Standing;
  return { sequence, mark: mark === null ? undefined : { mark, name } };
}

export function toAsk({ key, mode, isTimed, question }: AskRow): Ask {
  const { shape, constants, limit } = decodeQuestion(question);
  return { id: key, mode, shape, constants, limit, isTimed: isTimed === 1 || undefined };
}

export function resume(
  transaction: Transaction,
  body: Body,
  shared: SharedScope,
  welcome: Welcome,
): { frame: Resume; isHubBehind: boolean } {
  const stored = transaction.use(selectStanding).get(shared.key) as Standing;
  const received = findReceived(transaction, shared, stored, welcome);
  // If the chains differ, one of the two was restored from a backup. The body goes on from the end of the hub's.
  storeReceipt(transaction, body, shared, received ?? [], welcome, received ? welcome.refusals : []);
  const [firstMark] = welcome.marks;
  const isSameHub = stored.hub === welcome.hub && !welcome.isForked;
  // Under other rights, the mark may have passed changes that the body was not allowed to see.
  const isSameView = received !== undefined && isSameHub && shared.rights === welcome.rights.join();
  const mark = isSameView && stored.mark !== null && stored.mark >= firstMark ? stored.mark : null;
  if (!isSameHub) transaction.use(forgetTurns).get(shared.name);
  transaction.use(begin).get(welcome.hub, welcome.rights.join(), mark, shared.key);
  noteScopesChanged(transaction);
  transaction.use(deleteEndedAsks).get(shared.key);
  reviewLapsed(transaction, shared.name, false);
  const queuedFrom = firstQueuedKey(transaction, shared.key);
  const placed = transaction.use(selectPlaced).all(shared.key);
  const observes = transaction.use(selectObserves).all(shared.key);
  const frame: Resume = {
    type: "resume",
    mark: mark ?? undefined,
    ranges: mark === null ? describeView(transaction, shared) : undefined,
    isGapless: shared.lostAt === null,
    observes: observes.map((row) => ({ ...toAsk(row), isKnown: row.isAnswered === 1 })),
    placed: placed.filter(({ job }) => journalKeyOf(job) < queuedFrom).map(({ job, position }) => [job, position]),
  };
  return { frame, isHubBehind: welcome.sequence < stored.sequence };
}

/** The rows that the hub has although no receipt came; or nothing, if its chain is not this body's. */
function findReceived(reader: Reader, shared: SharedScope, stored: ChainEnd, hub: ChainEnd): JournalRow[] | undefined {
  const rows: JournalRow[] = [];
  let { head } = stored;
  for (const row of readJournal(reader, shared.key, 0)) {
    if (stored.sequence + rows.length >= hub.sequence) break;
    head = nextDigest(head, row.record);
    rows.push(row);
  }
  return stored.sequence + rows.length === hub.sequence && equalBytes(head, hub.head) ? rows : undefined;
}

function describeView(reader: Reader, shared: SharedScope): Range[] {
  const names = readView(reader, shared).map(({ name }) => name);
  const size = Math.max(LEAST_RANGE, Math.ceil(names.length / MAX_RANGES));
  const ranges: Range[] = [];
  for (let start = 0; start <= names.length; start += size) {
    const range = names.slice(start, start + size);
    ranges.push({ to: range[size - 1], digest: digestOfNames(range) });
  }
  return ranges;
}

export function noteCaughtUp(transaction: Transaction, shared: SharedScope): void {
  if (shared.lostAt === null) return;
  transaction.use(markOnline).get(shared.key);
  noteScopesChanged(transaction);
  reviewLapsed(transaction, shared.name, true);
  transaction.agenda.noteExpiry(transaction.now);
}
