import { textToByteString } from "../lua/syntax/byte-text.ts";
import { messageOf } from "../values/errors.ts";
import { printPlainJson } from "../values/json.ts";
import { isValueMap, type Value, type ValueMap } from "../values/value.ts";
import { PermanentError } from "./handler.ts";

export interface HttpRequest {
  readonly url: URL;
  readonly method: string;
  readonly headers: Headers;
  readonly body: string | Uint8Array | undefined;
}

const FIELDS = ["url", "method", "headers", "body", "json"];
const CONNECTION_HEADERS = [
  "connection",
  "content-length",
  "expect",
  "host",
  "keep-alive",
  "transfer-encoding",
  "upgrade",
];

/** Trying again cannot mend a bad payload, so the error is permanent. */
export function refuse(problem: string): never {
  throw new PermanentError(problem, { code: "INVALID_REQUEST" });
}

export function refuseUnknownFields(given: ValueMap, fields: readonly string[], place = ""): void {
  const unknown = Object.keys(given).find((key) => !fields.includes(key));
  if (unknown === undefined) return;
  refuse(`unknown field ${JSON.stringify(unknown)}${place && ` in ${place}`}; the fields are ${fields.join(", ")}`);
}

/** Messages reach the log, so they name a request without its query, which may hold a secret. */
export function nameRequest({ method, url }: HttpRequest): string {
  return `${method} ${url.origin}${url.pathname}`;
}

/** Why a URL cannot be fetched, if it cannot. The URL is left out, since it may hold a secret. */
export function faultOfUrl(text: string, base?: URL): string | undefined {
  if (!URL.canParse(text, base?.href)) return "is not a whole URL, such as https://example.com/path";
  const url = new URL(text, base);
  if (url.protocol !== "http:" && url.protocol !== "https:") return "must start with http:// or https://";
  if (url.username || url.password) return "must not hold a user name or password; send an Authorization header";
  return undefined;
}

/** Checks the payload of an `http` effect. */
export function readRequest(payload: Value): HttpRequest {
  if (!isValueMap(payload) || typeof payload.url !== "string") refuse("the payload must be a table with a `url`");
  refuseUnknownFields(payload, FIELDS);
  const fault = faultOfUrl(payload.url);
  if (fault) refuse(`\`url\` ${fault}`);

  const headers = readHeaders(payload.headers ?? {});
  const body = readBody(payload);
  if (payload.json !== undefined && !headers.has("content-type")) headers.set("content-type", "application/json");
  const method = readMethod(payload.method ?? (body === undefined ? "GET" : "POST"));
  if (body !== undefined && (method === "GET" || method === "HEAD")) refuse(`a ${method} request cannot have a body`);
  return { url: new URL(payload.url), method, headers, body };
}

function readMethod(method: Value): string {
  if (typeof method !== "string" || !/^(?!(connect|trace|track)$)[a-z-]+$/i.test(method)) {
    refuse("`method` must be a method such as GET or POST");
  }
  return method.toUpperCase();
}

function readHeaders(fields: Value): Headers {
  if (!isValueMap(fields)) refuse("`headers` must be a table of values by name");
  const headers = new Headers();
  for (const [name, value] of Object.entries(fields)) {
    const label = `the header ${JSON.stringify(name)}`;
    if (value === null) continue;
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) refuse(`${label} has a name that HTTP does not allow`);
    if (CONNECTION_HEADERS.includes(name.toLowerCase())) refuse(`${label} is set by the connection`);
    if (typeof value === "object") refuse(`${label} must be text or a number`);
    if (/(?!\t)\p{Cc}/u.test(String(value).trim())) refuse(`${label} holds a line break or a control character`);
    headers.append(name, textToByteString(String(value).trim()));
  }
  return headers;
}

function readBody({ body = null, json }: Partial<ValueMap>): HttpRequest["body"] {
  if (json === undefined) {
    if (body === null) return undefined;
    return typeof body === "string" || body instanceof Uint8Array
      ? body
      : refuse("`body` must be a string; use `json` to send a table");
  }
  if (body !== null) refuse("give `body` or `json`, not both");
  try {
    return printPlainJson(json, "json");
  } catch (error) {
    return refuse(messageOf(error));
  }
}

/** Any other header may be a credential, whatever its name, and so stays with the origin it was written for. */
const PUBLIC_HEADERS = ["accept", "accept-language", "content-type", "idempotency-key", "range", "user-agent"];

/** The request that follows a redirect. Its method changes as in a browser. */
export function redirectRequest(request: HttpRequest, status: number, url: URL): HttpRequest {
  const becomesGet = status === 303 ? request.method !== "HEAD" : status < 303 && request.method === "POST";
  const kept = [...request.headers].filter(([name]) => {
    if (becomesGet && name.startsWith("content-")) return false;
    return url.origin === request.url.origin || PUBLIC_HEADERS.includes(name);
  });
  const headers = new Headers(kept);
  return becomesGet ? { url, headers, method: "GET", body: undefined } : { ...request, url, headers };
}
