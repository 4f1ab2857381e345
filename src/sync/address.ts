import { LOCAL_SCOPE } from "../executor/space-authority.ts";
import { CursorsError } from "../values/errors.ts";

/** It must also be able to stand in an `allow`, as `scope:NAME`. */
export function readScopeName(given: unknown): string {
  if (given === LOCAL_SCOPE) throw new CursorsError("INVALID_ARGUMENT", 'the scope "local" cannot be shared');
  if (typeof given === "string" && /^[^\s\p{Cc}\p{Cs}*]{1,200}$/u.test(given)) return given;
  throw new CursorsError(
    "INVALID_ARGUMENT",
    "a shared scope needs a name of 1 to 200 characters, with no space or '*'",
  );
}

/** Where a hub keeps a scope. The token is never part of it, since servers log addresses. */
export function addressOf(hub: unknown, scope: string): string {
  const url = URL.canParse(String(hub)) ? new URL(String(hub)) : undefined;
  if (url === undefined || !/^(?:ws|http)s?:$/.test(url.protocol) || url.username + url.password + url.hash !== "")
    throw new CursorsError("INVALID_ARGUMENT", 'the address of a hub must be like "ws://host:port" or "wss://host"');
  url.protocol = url.protocol.replace("http", "ws");
  url.searchParams.set("scope", scope);
  return url.href;
}

/** Takes a whole address, or only its path and query. */
export function scopeAt(address: string): string {
  return readScopeName(new URLSearchParams(address.slice(address.indexOf("?") + 1)).get("scope"));
}

export const NOT_A_SOCKET = "This is a Cursor Machine hub. Bodies reach it by WebSocket, with machine.connect.\n";
