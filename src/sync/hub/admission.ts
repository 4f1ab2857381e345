// Who may come in, and what the owner can order.

import { sql } from "../../store/sql.ts";
import { CursorsError } from "../../values/errors.ts";
import type { Order, Report } from "../frames.ts";
import { type Claims, claimsOf, isSameSecret } from "../tokens.ts";
import type { HubHost } from "./host.ts";
import { findMember } from "./members.ts";
import type { Scope } from "./scope.ts";
import type { Tables } from "./tables.ts";

/** What stands for the token of a reader who has none. */
const PUBLIC = "public";

const selectRevoked = sql<[id: string], object>("SELECT 1 FROM hub_revoked WHERE id = ?");
const insertRevoked = sql<[id: string]>("INSERT OR IGNORE INTO hub_revoked VALUES (?)");
const setPublic = sql<[isPublic: number]>("UPDATE hub_scope SET is_public = ?");
const selectHolders = sql<[], Report["holders"][number]>(`
  SELECT (SELECT body FROM hub_members WHERE key = holder) AS body, count(*) AS count
  FROM hub_entries WHERE holder IS NOT NULL GROUP BY holder`);

export function unauthorized(problem: string): CursorsError {
  return new CursorsError("UNAUTHORIZED", problem);
}

/** Throws `UNAUTHORIZED` unless the token was made for this scope. `requireCurrent` says whether it still holds. */
export function readClaims({ ownerToken, scope }: HubHost, token: string | undefined): Claims {
  if (token === undefined) return { scope, rights: ["read"], until: null, id: PUBLIC };
  const claims = claimsOf(token, ownerToken, scope);
  if (claims === undefined) throw unauthorized("the hub does not accept the token");
  if (claims.scope !== scope) throw unauthorized(`the token is for the scope ${JSON.stringify(claims.scope)}`);
  return claims;
}

export function requireUnexpired({ until }: Claims, now: number): void {
  if (until !== null && now >= until) throw unauthorized("the token has expired");
}

export function requireCurrent(tables: Tables, claims: Claims, now: number): void {
  const { id } = claims;
  requireUnexpired(claims, now);
  if (id === PUBLIC) {
    if (!tables.exist || !tables.readScope().isPublic)
      throw unauthorized("the scope is not public, so it needs a token");
  } else if (id !== undefined && tables.exist && tables.use(selectRevoked).get(id) !== undefined) {
    throw unauthorized("the token has been revoked");
  }
}

/** Gives the id of the token that the order revokes, if any. */
export function checkOrder(host: HubHost, { token, revoke }: Order): string | undefined {
  if (!isSameSecret(token, host.ownerToken)) throw unauthorized("only the hub's own token can give orders");
  if (revoke === undefined) return undefined;
  const claims = claimsOf(revoke, host.ownerToken, host.scope);
  if (claims?.id !== undefined && claims.scope === host.scope) return claims.id;
  throw new CursorsError(
    "INVALID_ARGUMENT",
    `the token to revoke is not one that was made for the scope ${host.scope}`,
  );
}

export function obey(scope: Scope, { isPublic, release }: Order, revoked: string | undefined): Report {
  const { tables } = scope;
  if (revoked !== undefined) tables.use(insertRevoked).get(revoked);
  if (isPublic !== undefined) tables.use(setPublic).get(Number(isPublic));
  const holder = release === undefined ? undefined : findMember(tables, release);
  if (holder !== undefined) scope.space.releaseAllBut(holder.key, new Set());
  return { type: "report", isPublic: tables.readScope().isPublic === 1, holders: tables.use(selectHolders).all() };
}
