// What the owner of a hub can ask of it, over the same address that bodies use.

import { systemClock } from "../scheduler/clock.ts";
import type { Host } from "../scheduler/host.ts";
import { CursorsError } from "../values/errors.ts";
import { isBodyId } from "../values/name.ts";
import { addressOf, readScopeName } from "./address.ts";
import type { Order, Report } from "./frames.ts";
import { askOnce } from "./link/line.ts";
import { readToken } from "./tokens.ts";

export interface ManageOptions {
  scope: string;
  /** The hub's own token. */
  token: string;
  /** A token to refuse from now on. Bodies that came in with it are disconnected. */
  revoke?: string;
  /** Whether anyone may read the scope's tuples and assertions, with no token. */
  public?: boolean;
  /** The id of a body that will not return. What is reserved for it is put back. */
  release?: string;
}

export type ScopeReport = Omit<Report, "type">;

export async function sendOrder(
  openSocket: Host["openSocket"],
  url: string,
  options: ManageOptions,
): Promise<ScopeReport> {
  const { scope, token, revoke, public: isPublic, release, ...others } = { ...options };
  const invalid = (problem: string): CursorsError => new CursorsError("INVALID_ARGUMENT", problem);
  const [unknown] = Object.keys(others);
  if (unknown !== undefined)
    throw invalid(`there is no option "${unknown}"; there are scope, token, revoke, public and release`);
  if (release !== undefined && !isBodyId(release)) throw invalid("release must be the id of a body: 64 hex digits");
  if (isPublic !== undefined && typeof isPublic !== "boolean") throw invalid("public must be true or false");
  const order: Order = {
    type: "order",
    token: readToken(token, "the hub's token"),
    revoke: revoke === undefined ? undefined : readToken(revoke, "the token to revoke"),
    isPublic,
    release,
  };
  const answer = await askOnce(openSocket, systemClock, addressOf(url, readScopeName(scope)), async () => order);
  if (answer.type !== "report") throw new CursorsError("MALFORMED", "the hub did not answer with a report");
  return { isPublic: answer.isPublic, holders: answer.holders };
}
