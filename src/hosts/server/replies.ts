import { CursorsError } from "../../values/errors.ts";
import { printJson } from "../../values/json.ts";
import type { Value } from "../../values/value.ts";

/** Any other code of ours is a wrong call. */
const STATUS_BY_CODE: Readonly<Record<string, number>> = {
  UNAUTHORIZED: 401,
  HOST_REFUSED: 403,
  ORIGIN_REFUSED: 403,
  NOT_ALLOWED: 403,
  NOT_FOUND: 404,
  CONTINUATION_NOT_FOUND: 404,
  PROGRAM_NOT_FOUND: 404,
  METHOD_NOT_ALLOWED: 405,
  ID_CONFLICT: 409,
  LIMIT_EXCEEDED: 413,
  UPGRADE_REQUIRED: 426,
  INTERNAL: 500,
  DAMAGED_STATE: 500,
  DAMAGED_VALUE: 500,
  DATABASE_DAMAGED: 500,
  DATABASE_BUSY: 503,
  STORAGE_FAILED: 503,
  STORAGE_FULL: 503,
  MACHINE_CLOSED: 503,
  DRAINING: 503,
  TOO_MANY_CLIENTS: 503,
};

/** Users' text is never to be kept by a cache, or read as a page. */
export const PLAIN_DATA = { "cache-control": "no-store", "x-content-type-options": "nosniff" };

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

function replyOf(data: unknown, status: number, headers?: Reply["headers"]): Reply {
  const body = `${printJson(data as Value)}\n`;
  return { status, headers: { "content-type": "application/json", ...PLAIN_DATA, ...headers }, body };
}

export function responseOf({ body, ...init }: Reply): Response {
  return new Response(body, init);
}

export function json(data: unknown, status = 200, headers?: Reply["headers"]): Response {
  return responseOf(replyOf(data, status, headers));
}

/** A fault of our own goes to `onError`, and the client is told nothing of it. */
export function errorReply(thrown: unknown, onError: (error: unknown) => void): Reply {
  const isExpected = thrown instanceof CursorsError;
  if (!isExpected) onError(thrown);
  const { code, message } = isExpected ? thrown : { code: "INTERNAL", message: "the server failed; its log says why" };
  const status = STATUS_BY_CODE[code] ?? 400;
  const advice: Record<number, Reply["headers"]> = {
    401: { "www-authenticate": "Bearer" },
    // The rest of the request may be unread, and is not worth reading.
    413: { connection: "close" },
    503: { "retry-after": "1" },
  };
  return replyOf({ error: { code, message } }, status, advice[status]);
}

export function draining(): CursorsError {
  return new CursorsError("DRAINING", "the server is stopping; try again once it is back");
}
