import { NOT_A_SOCKET, scopeAt } from "../../sync/address.ts";
import { messageOf } from "../../values/errors.ts";
import type { Environment } from "./platform.ts";
import { readSettings } from "./scope-hub.ts";

export { createToken, type TokenOptions } from "../../sync/tokens.ts";
export { ScopeHub } from "./scope-hub.ts";
export type { Environment };

/** Hands a body's socket to the object of the scope that it names. */
export async function routeToScope(request: Request, environment: Environment): Promise<Response> {
  if (request.headers.get("upgrade")?.toLowerCase() !== "websocket") return new Response(NOT_A_SOCKET, { status: 426 });
  let scope: string | undefined;
  try {
    scope = scopeAt(request.url);
    readSettings(environment);
  } catch (thrown) {
    return new Response(messageOf(thrown), { status: scope === undefined ? 400 : 503 });
  }
  return environment.SCOPES.get(environment.SCOPES.idFromName(scope)).fetch(request);
}

export default { fetch: routeToScope };
