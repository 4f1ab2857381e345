import type { Failure } from "../../executor/packet.ts";
import { lastCheckpointKey } from "../../store/checkpoints.ts";
import { sql } from "../../store/sql.ts";
import type { Reader, Transaction } from "../../store/transaction.ts";
import { decodeValue } from "../../values/encoding.ts";
import { printJson } from "../../values/json.ts";
import type { Session } from "../session.ts";
import { invalid } from "../validate.ts";
import { createIndexes, ERROR_INDEX, LOG_INDEX, raiseMark, selectMark } from "./search-index.ts";
import type { SearchHit } from "./types.ts";

const LINES_PER_COMMIT = 2000;
const CHECKPOINTS_PER_COMMIT = 20_000;

type Row = Omit<SearchHit, "message"> & { text: Uint8Array };

const selectLastLine = sql<[], { key: number | null }>("SELECT max(key) AS key FROM logs");
const selectNextLine = sql<[after: number], { key: number | null }>("SELECT min(key) AS key FROM logs WHERE key > ?");
const selectNextCheckpoint = sql<[after: number], { key: number | null }>(
  "SELECT min(key) AS key FROM checkpoints WHERE key > ?",
);
const indexLines = sql<[after: number, through: number]>(
  `INSERT INTO ${LOG_INDEX} (rowid, words) SELECT key, message FROM logs WHERE key > ? AND key <= ?`,
);
const selectFailures = sql<[after: number, through: number], { key: number; value: Uint8Array }>(
  "SELECT key, value FROM checkpoints WHERE key > ? AND key <= ? AND kind = 'failed'",
);
const indexError = sql<[key: number, words: string]>(`INSERT INTO ${ERROR_INDEX} (rowid, words) VALUES (?, ?)`);

const selectLines = sql<[query: string, limit: number], Row>(`
  SELECT c.id, l.cursor, l.at, l.source, CAST(l.message AS BLOB) AS text
  FROM ${LOG_INDEX}(?) s CROSS JOIN logs l ON l.key = s.rowid CROSS JOIN continuations c ON c.key = l.continuation
  ORDER BY s.rowid DESC LIMIT ?`);
const selectErrors = sql<[query: string, limit: number], Row>(`
  SELECT c.id, k.cursor, k.at, 'error' AS source, k.value AS text
  FROM ${ERROR_INDEX}(?) s CROSS JOIN checkpoints k ON k.key = s.rowid CROSS JOIN continuations c ON c.key = k.continuation
  ORDER BY s.rowid DESC LIMIT ?`);

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export async function search(session: Session, text: string, limit: number): Promise<SearchHit[]> {
  const query = toQuery(text);
  const { store } = session.body;
  const [lastLine, lastCheckpoint] = session.read(() => [
    store.use(selectLastLine).get()?.key ?? 0,
    lastCheckpointKey(store),
  ]);
  const isIndexed = (): boolean => markOf(store, LOG_INDEX) >= lastLine && markOf(store, ERROR_INDEX) >= lastCheckpoint;
  while (!session.read(isIndexed))
    await session.change((transaction) => indexSome(transaction, lastLine, lastCheckpoint));
  const rows = session.read(() => [selectErrors, selectLines].flatMap((select) => store.use(select).all(query, limit)));
  return rows
    .sort((left, right) => right.at - left.at)
    .slice(0, limit)
    .map(({ text, ...hit }) => ({
      ...hit,
      message: hit.source === "error" ? failureOf(text).message : decoder.decode(text),
    }));
}

/** Each word or "quoted phrase" is only text, whatever the index would make of it. A star at its end is any ending. */
function toQuery(text: string): string {
  const terms = (text.match(/"[^"]*"\*?|\S+/g) ?? []).filter((term) => /[\p{L}\p{N}]/u.test(term));
  if (terms.length === 0) throw invalid(`there is no word to search for in ${JSON.stringify(text)}`);
  return terms.map((term) => `"${term.replaceAll('"', " ")}"${term.endsWith("*") ? "*" : ""}`).join(" ");
}

function markOf(reader: Reader, index: string): number {
  return reader.use(selectMark).get(index)?.key ?? -1;
}

function failureOf(value: Uint8Array): Failure {
  try {
    return decodeValue(value) as unknown as Failure;
  } catch {
    return { code: "DAMAGED_VALUE", message: "the stored error is damaged" };
  }
}

function indexSome(transaction: Transaction, lastLine: number, lastCheckpoint: number): void {
  createIndexes(transaction);

  /** It leaps over what has been pruned. */
  function advance(
    index: string,
    next: typeof selectNextLine,
    count: number,
    last: number,
  ): [after: number, through: number] {
    const after = markOf(transaction, index);
    const through = Math.min(last, (transaction.use(next).get(after)?.key ?? last) + count);
    transaction.use(raiseMark).get(index, through);
    return [after, through];
  }

  transaction.use(indexLines).get(...advance(LOG_INDEX, selectNextLine, LINES_PER_COMMIT, lastLine));
  const checkpoints = advance(ERROR_INDEX, selectNextCheckpoint, CHECKPOINTS_PER_COMMIT, lastCheckpoint);
  for (const { key, value } of transaction.use(selectFailures).all(...checkpoints)) {
    const { code, message, value: raised } = failureOf(value);
    transaction.use(indexError).get(key, `${message} ${code} ${raised === undefined ? "" : printJson(raised)}`);
  }
}
