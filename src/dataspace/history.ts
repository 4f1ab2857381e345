import type { Sort } from "../executor/space-packet.ts";
import { decodeContent } from "../executor/space-requests.ts";
import { sql } from "../store/sql.ts";
import type { Reader } from "../store/transaction.ts";
import type { Value, ValueMap } from "../values/value.ts";
import type { TupleStatus } from "./entries.ts";

/** An assertion, a tuple or mail, and what has become of it. Mail is `[address, value]`. */
export interface Published {
  sort: Sort;
  scope: string;
  tuple: Value;
  attributes: ValueMap;
  publisher: string;
  status: TupleStatus;
  endedAt: number | undefined;
  /** Whether the step's wait consumed it. Otherwise the step published it. */
  isConsumed: boolean;
}

type Row = Pick<Published, "sort" | "scope" | "publisher" | "status"> & {
  content: Uint8Array;
  endedAt: number | null;
  isConsumed: number;
};

const COLUMNS = "key, sort, scope, publisher, status, content, ended_at AS endedAt";
const selectPublished = sql<[checkpoint: number], Row>(`
  SELECT ${COLUMNS}, 0 AS isConsumed FROM cursor_tuples WHERE checkpoint = ?1
  UNION ALL SELECT ${COLUMNS}, 1 FROM cursor_tuples WHERE taken_by = ?1
  ORDER BY isConsumed, key`);

export function readPublished(reader: Reader, checkpoint: number): Published[] {
  const rows = reader.use(selectPublished).all(checkpoint);
  return rows.map(({ sort, scope, publisher, status, content, endedAt, isConsumed }) => {
    const [tuple, attributes] = decodeContent(content);
    return {
      sort,
      scope,
      tuple,
      attributes,
      publisher,
      status,
      endedAt: endedAt ?? undefined,
      isConsumed: isConsumed === 1,
    };
  });
}
