import { CursorsError } from "../values/errors.ts";

export interface QueryLimits {
  /** How long one query may run. */
  queryMs: number;
  queryRows: number;
  /** The size of a result. */
  queryBytes: number;
  /** What one query may hold while it sorts, groups and joins. */
  queryMemoryBytes: number;
}

export const DEFAULT_QUERY_LIMITS: Readonly<QueryLimits> = {
  queryMs: 5000,
  queryRows: 100_000,
  queryBytes: 16 * 2 ** 20,
  queryMemoryBytes: 512 * 2 ** 20,
};

export function outOfTime({ queryMs }: QueryLimits): CursorsError {
  return new CursorsError("QUERY_TIMEOUT", `the query was stopped at its time limit of ${queryMs} ms`);
}

export function outOfMemory({ queryMemoryBytes }: QueryLimits): CursorsError {
  const limit = `${queryMemoryBytes} bytes (limits.queryMemoryBytes)`;
  return new CursorsError("QUERY_OUT_OF_MEMORY", `the query was stopped at its memory limit of ${limit}`);
}

export type Cell = null | number | bigint | string | Uint8Array;
export type Row = Record<string, Cell>;
/** A list for `?`, or an object for `:name`. A list or a map among the values is bound as JSON. */
export type QueryParameters = readonly unknown[] | Readonly<Record<string, unknown>>;

export interface Attachment {
  path: string;
  schema: string;
}

/** Plain data, so that it can be sent to wherever the query runs. */
export interface QueryRequest {
  sql: string;
  parameters: Cell[] | Record<string, Cell>;
  /** The only tables and views that it may name, in lower case; any, if left out. */
  relations?: readonly string[];
  /** Whether it comes from the `sql` effect. Such queries must not keep the application's waiting. */
  isForProgram?: boolean;
  attachments: readonly Attachment[];
  /** The machine's time, by which leases have or have not run out. */
  now: number;
  limits: QueryLimits;
}

export type QueryAnswer =
  | { columns: string[]; rows: Cell[][] }
  /** Nothing ran, because the query names this table or view, which is not among its `relations`. */
  | { unlisted: string }
  | { error: { code: string; message: string } };

/**
 * Where a host runs queries: it hands each request to a `QueryReader`, on a read-only connection if there can be one.
 * It owes the limits of time and memory, which the reader cannot keep, and must leave the machine's thread free.
 */
export interface QueryRunner {
  /** Sees every commit made before the call. On `signal`, stops the query and rejects with the signal's reason. */
  run(request: QueryRequest, signal?: AbortSignal): Promise<QueryAnswer>;
  /** Gives a path as the user wrote it the form that attachments carry. */
  locate(path: string): string;
  /** Rejects what is unfinished. Resolves once the runner has let go of the database. */
  close(reason: Error): Promise<void>;
}
