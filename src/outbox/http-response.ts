import { byteStringToText, byteStringToTextStrict, bytesToByteString } from "../lua/syntax/byte-text.ts";
import { parseJson } from "../values/json.ts";
import { getField, setField, type Value } from "../values/value.ts";

/** Header values by lower-case name. Cookies may hold commas, so several `set-cookie` values get a line each. */
export function readHeaders(response: Response): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const [name, bytes] of response.headers) {
    const earlier = getField(headers, name);
    setField(headers, name, (earlier === undefined ? "" : `${earlier}\n`) + byteStringToText(bytes));
  }
  return headers;
}

/** Reads the decompressed body, and hangs up as soon as it passes `maxBytes`. */
export async function readBytes(response: Response, maxBytes: number): Promise<{ bytes: Uint8Array; whole: boolean }> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  const bytes = new Uint8Array(await new Blob(chunks).arrayBuffer());
  return { bytes: bytes.subarray(0, maxBytes), whole: size <= maxBytes };
}

export function textOrBytes(bytes: Uint8Array): string | Uint8Array {
  return byteStringToTextStrict(bytesToByteString(bytes)) ?? bytes;
}

/** The body as JSON, if the response says that it is JSON and it is. */
export function readJson(contentType: string | undefined, body: string | Uint8Array): Value | undefined {
  if (typeof body !== "string" || !/^[^;]*[/+]json\s*(;|$)/i.test(contentType ?? "")) return undefined;
  try {
    return parseJson(body);
  } catch {
    return undefined;
  }
}

/** `Retry-After` is seconds or a date. A date is measured from the server's own `Date`, as our clock may differ. */
export function readRetryAfterMs(headers: Headers): number | undefined {
  const advice = headers.get("retry-after") ?? "";
  if (/^\d+(\.\d+)?$/.test(advice)) return Math.ceil(Number(advice) * 1000);
  const waitMs = parseDate(advice) - (parseDate(headers.get("date") ?? "") || Date.now());
  return Number.isNaN(waitMs) ? undefined : Math.max(0, waitMs);
}

/** Every HTTP date starts with a weekday and is in GMT, though the oldest form does not say so. */
function parseDate(text: string): number {
  return /^[A-Z][a-z]{2}/.test(text) ? Date.parse(`${text.replace(/ GMT$/, "")} GMT`) : Number.NaN;
}
