// A scope is shared from the first time that the body connects to it, whether or not any process is connected now.

import { LOCAL_SCOPE } from "../../executor/space-authority.ts";
import { sql } from "../../store/sql.ts";
import type { Connection } from "../../store/transaction.ts";
import { CursorsError } from "../../values/errors.ts";
import type { Right } from "./records.ts";

export interface SharedScope {
  key: number;
  name: string;
  /** The worker that holds the connection, or is trying to. */
  worker: number | null;
  /** When the hub was last heard. Null while the body is connected and has caught up. */
  lostAt: number | null;
  /** No hub has been sent the journal from this key on. Null while one may be. */
  unsentFrom: number | null;
  /** What the token last permitted, with commas between. */
  rights: string | null;
}

const selectAll = sql<[], SharedScope>(
  "SELECT key, name, worker, lost_at AS lostAt, unsent_from AS unsentFrom, rights FROM shared_scopes",
);

function loadShared(connection: Connection): Map<string, SharedScope> {
  const rows = connection.use(selectAll).all();
  return new Map(rows.map((row) => [row.name, row]));
}

export function sharedScopes(connection: Connection): ReadonlyMap<string, SharedScope> {
  return connection.agenda.recall(loadShared, connection);
}

export function findShared(connection: Connection, scope: string): SharedScope | undefined {
  return scope === LOCAL_SCOPE ? undefined : sharedScopes(connection).get(scope);
}

export function isOnline(connection: Connection, scope: string): boolean {
  return findShared(connection, scope)?.lostAt === null;
}

/** Must follow each change to a column that `SharedScope` has. */
export function noteScopesChanged(connection: Connection): void {
  connection.agenda.forget(loadShared);
}

export function lacksRight(scope: string, right: Right): CursorsError {
  return new CursorsError("NOT_ALLOWED", `the token for the scope ${JSON.stringify(scope)} lacks the right "${right}"`);
}

/** Tells a host at once what the hub would refuse later. */
export function requireRight(connection: Connection, scope: string, right: Right): void {
  const shared = findShared(connection, scope);
  if (shared?.lostAt === null && !shared.rights?.includes(right)) throw lacksRight(scope, right);
}

const selectQueued = sql<[scope: number], { count: number }>(
  "SELECT count(*) AS count FROM scope_journal WHERE scope = ?",
);

/** What the token last permitted, and how many records wait for the hub's receipt. */
export function readStanding(connection: Connection, name: string): { rights: Right[]; queued: number } {
  const shared = findShared(connection, name);
  const rights = (shared?.rights?.split(",") ?? []) as Right[];
  return { rights, queued: connection.use(selectQueued).get(shared?.key ?? 0)?.count ?? 0 };
}
