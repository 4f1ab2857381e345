import type { Sort } from "../executor/space-packet.ts";
import { decodeContent } from "../executor/space-requests.ts";
import { sql } from "../store/sql.ts";
import type { Reader } from "../store/transaction.ts";
import type { Value, ValueMap } from "../values/value.ts";
import type { TupleStatus } from "./entries.ts";

/** Something that a step asserted, put out or sent, and what has become of it. Mail is `[address, value]`. */
export interface Published {
  sort: Sort;
  scope: string;
  tuple: Value;
  attributes: ValueMap;
  status: TupleStatus;
  endedAt: number | undefined;
}

type Row = Pick<Published, "sort" | "scope" | "status"> & { content: Uint8Array; endedAt: number | null };

const selectPublished = sql<[checkpoint: number], Row>(
  "SELECT sort, scope, status, content, ended_at AS endedAt FROM cursor_tuples WHERE checkpoint = ? ORDER BY key",
);

export function readPublished(reader: Reader, checkpoint: number): Published[] {
  const rows = reader.use(selectPublished).all(checkpoint);
  return rows.map(({ sort, scope, status, content, endedAt }) => {
    const [tuple, attributes] = decodeContent(content);
    return { sort, scope, tuple, attributes, status, endedAt: endedAt ?? undefined };
  });
}
