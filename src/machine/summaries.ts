import { findContinuationKey } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Reader } from "../store/transaction.ts";
import { STATUSES } from "./status.ts";
import type { ListFilter, Summary } from "./types.ts";
import { invalid, readChoice, readCount, readName, requireKnown } from "./validate.ts";

const DEFAULT_PAGE = 100;

type PageParameters = [from: number, statuses: string, program: string | null, limit: number];

const SUMMARY = `
  SELECT id, program, program_hash AS programHash, status, cursor, created_at AS createdAt, updated_at AS updatedAt,
    parent
  FROM cursor_machine_state`;
const MATCHES = "instr(?, ' ' || status || ' ') AND program = coalesce(?, program)";

const selectOne = sql<[key: number], Summary>(`${SUMMARY} WHERE key = ?`);
const selectOldest = sql<PageParameters, Summary>(`${SUMMARY} WHERE key > ? AND ${MATCHES} ORDER BY key LIMIT ?`);
const selectNewest = sql<PageParameters, Summary>(`${SUMMARY} WHERE key < ? AND ${MATCHES} ORDER BY key DESC LIMIT ?`);

export function readSummary(reader: Reader, key: number): Summary {
  return reader.use(selectOne).get(key) as Summary;
}

export function listSummaries(reader: Reader, filter: ListFilter): Summary[] {
  requireKnown(filter, ["status", "program", "limit", "after", "order"], "list");
  const statuses = [filter.status ?? STATUSES].flat().map((status) => readChoice(status, STATUSES, "status"));
  const program = filter.program === undefined ? null : readName(filter.program, "program");
  const limit = readCount(filter.limit ?? DEFAULT_PAGE, "limit", 1);
  const isOldestFirst = readChoice(filter.order ?? "oldest", ["oldest", "newest"], "order") === "oldest";
  let from: number | undefined = isOldestFirst ? 0 : Number.MAX_SAFE_INTEGER;
  if (filter.after !== undefined) from = findContinuationKey(reader, readName(filter.after, "after"));
  if (from === undefined)
    throw invalid(`after must be the id of a continuation, and ${JSON.stringify(filter.after)} is not`);
  return reader.use(isOldestFirst ? selectOldest : selectNewest).all(from, ` ${statuses.join(" ")} `, program, limit);
}
