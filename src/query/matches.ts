import { search } from "../dataspace/search.ts";
import { decodeContent, SpaceRequests } from "../executor/space-requests.ts";
import type { Connection } from "../store/transaction.ts";
import { printJson } from "../values/json.ts";
import { captureFrom, parsePattern } from "../values/pattern.ts";
import type { VirtualTable } from "./query-driver.ts";
import { invalidQuery } from "./sql-text.ts";

export const MATCHES_TABLE = "tuple_matches";

/** What `space.query` finds, by the same index, for a pattern in its JSON spelling. */
export function matchesTable(connection: Connection): VirtualTable {
  // The pattern is not stored, so its size is no concern.
  const requests = new SpaceRequests({ tupleBytes: 0, patternBytes: Number.POSITIVE_INFINITY }, undefined);
  return {
    columns: ["key", "sort", "captures", "tuple", "attributes", "publisher", "grant", "lease_until"],
    parameters: ["pattern", "scope"],
    keys: [],
    *rows({ pattern, scope }) {
      if (typeof pattern !== "string") {
        throw invalidQuery(`${MATCHES_TABLE} needs a pattern, as in ${MATCHES_TABLE}('["order", "?id"]')`);
      }
      const interest = requests.interest("query", parsePattern(pattern), scope);
      const capture = captureFrom(interest.pattern);
      // The machine may have indexed more shapes since the last query.
      connection.agenda.assumeEverything();
      for (const { key, sort, entry } of search(connection, interest, () => {})) {
        const [tuple, attributes] = decodeContent(entry.content);
        const leaseUntil = entry.leaseUntil === null ? null : BigInt(entry.leaseUntil);
        const shown = [capture(tuple), tuple, attributes].map((value) => printJson(value));
        yield [BigInt(key), sort, ...shown, entry.publisher, entry.grant, leaseUntil, pattern, interest.scope];
      }
    },
  };
}
