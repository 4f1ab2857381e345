// What the hub's answers do to the waits that asked. A grant whose wait has ended is left alone: the hub takes it back
// when it hears of that, before any later ask, so mail stays in order.

import { SORTS } from "../../dataspace/search.ts";
import { closeAsk, decodeQuestion, dropAsk, noteAnswered, noteRefused } from "../../dataspace/shared/asks.ts";
import type { SharedScope } from "../../dataspace/shared/scopes.ts";
import { deliver, type Waiting } from "../../dataspace/waiters.ts";
import type { Mode } from "../../executor/space-packet.ts";
import { readContinuation } from "../../store/continuations.ts";
import { appendLog } from "../../store/logs.ts";
import { sql } from "../../store/sql.ts";
import type { Transaction } from "../../store/transaction.ts";
import { constantsOf } from "../../values/shape.ts";
import type { News } from "../frames.ts";
import { forged } from "../records.ts";
import { type ProvenItem, reserveRow, rowFor } from "./view.ts";

type Asker = Waiting & { mode: Mode; isWaiting: number; question: Uint8Array };

const selectAsker = sql<[ask: number, scope: number], Asker>(`
  SELECT i.key, i.owner, i.awaited_at AS awaitedAt, i.mode, i.constants IS NOT NULL AS isWaiting, a.question
  FROM scope_asks a CROSS JOIN cursor_interests i ON i.key = a.interest WHERE a.key = ? AND a.scope = ?`);
const setFound = sql<[found: string | null, key: number]>("UPDATE cursor_interests SET found = ? WHERE key = ?");

/** The record is its sender's, but it is the hub that chose it. */
function requireMatches({ mode, question }: Asker, items: readonly ProvenItem[]): void {
  const { shape, constants } = decodeQuestion(question);
  const parsed = JSON.parse(shape);
  if (items.every(({ record }) => SORTS[mode].includes(record.sort) && constantsOf(parsed, record.tuple) === constants))
    return;
  throw forged("the hub answered a wait with what does not match it");
}

export function answerWait(
  transaction: Transaction,
  shared: SharedScope,
  ask: number,
  item: ProvenItem,
  isGrant: boolean,
): void {
  const asker = transaction.use(selectAsker).get(ask, shared.key);
  if (asker === undefined || asker.mode === "observe" || asker.mode === "query") return;
  if (isGrant === (asker.mode === "interest")) throw forged("the hub answered a wait in the wrong way");
  requireMatches(asker, [item]);
  const key = asker.isWaiting ? rowFor(transaction, shared, item) : undefined;
  if (key === undefined || !deliver(transaction, asker, key)) {
    closeAsk(transaction, asker.key);
    return;
  }
  dropAsk(transaction, ask);
  if (isGrant) reserveRow(transaction, shared, item, key);
}

/** `listed` are the matches of a query. */
export function finishAnswer(
  transaction: Transaction,
  shared: SharedScope,
  { ask, isCut, problem }: Extract<News, { type: "answered" }>,
  listed: readonly ProvenItem[],
): void {
  const asker = transaction.use(selectAsker).get(ask, shared.key);
  if (asker === undefined) return;
  if (problem !== undefined) {
    noteRefused(transaction, ask);
    if (asker.owner > 0)
      appendLog(
        transaction,
        readContinuation(transaction, asker.owner),
        "effect",
        `the hub refused a wait: ${problem.message}`,
      );
    return;
  }
  noteAnswered(transaction, ask);
  if (asker.mode !== "query") return;
  requireMatches(asker, listed);
  const keys = listed.map((item) => rowFor(transaction, shared, item));
  transaction.use(setFound).get(isCut ? null : JSON.stringify(keys), asker.key);
  dropAsk(transaction, ask);
}
