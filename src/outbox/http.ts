// The built-in `http` effect. No request leaves for an origin that is not granted, so redirects are followed here
// and not by `fetch`.

import { originCapability } from "../executor/capabilities.ts";
import { messageOf } from "../values/errors.ts";
import type { Value } from "../values/value.ts";
import { type EffectContext, EffectError, type EffectErrorOptions, PermanentError } from "./handler.ts";
import { faultOfUrl, type HttpRequest, nameRequest, readRequest, redirectRequest } from "./http-request.ts";
import { readBytes, readHeaders, readJson, readRetryAfterMs, textOrBytes } from "./http-response.ts";

export const MAX_RESPONSE_BYTES = 8 * 2 ** 20;
const MAX_REDIRECTS = 20;
/** A server's advice is followed for this long at most, so that a slip in it cannot park a program for years. */
const MAX_RETRY_AFTER_MS = 86_400_000;
export const ERROR_BODY_BYTES = 4096;

const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const READING_METHODS = ["GET", "HEAD", "OPTIONS"];
const NEVER_CONNECTED = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "ENETUNREACH", "UND_ERR_CONNECT_TIMEOUT"];

export interface HttpAnswer {
  status: number;
  /** Where the answer came from, after any redirects. */
  url: string;
  headers: Record<string, string>;
  body: string | Uint8Array;
  json: Value | undefined;
}

export async function httpEffect(payload: Value, context: EffectContext): Promise<HttpAnswer> {
  return sendRequest("http", readRequest(payload), context);
}

/** Makes one attempt, under the grants of `effect`. */
export async function sendRequest(effect: string, request: HttpRequest, context: EffectContext): Promise<HttpAnswer> {
  if (!request.headers.has("idempotency-key")) request.headers.set("idempotency-key", context.id);
  const exchange = new Exchange(effect, request, context);
  try {
    return await exchange.run();
  } catch (error) {
    throw error instanceof EffectError || context.signal.aborted ? error : exchange.explain(error);
  }
}

/** One attempt: a request and the redirects that follow it. */
class Exchange {
  #request: HttpRequest;
  #redirects = 0;
  readonly #effect: string;
  readonly #context: EffectContext;
  /** What a failure means once the server has had the request. */
  readonly #outcome: EffectErrorOptions["outcome"];

  constructor(effect: string, request: HttpRequest, context: EffectContext) {
    this.#effect = effect;
    this.#request = request;
    this.#context = context;
    this.#outcome = READING_METHODS.includes(request.method) ? undefined : "unknown";
  }

  async run(): Promise<HttpAnswer> {
    for (;;) {
      const { url, ...init } = this.#request;
      const response = await fetch(url, { ...(init as RequestInit), redirect: "manual", signal: this.#context.signal });
      if (response.type === "opaqueredirect") {
        throw this.#giveUp("BAD_REDIRECT", "it redirects, and a browser does not say where; request the final URL");
      }
      const headers = readHeaders(response);
      if (response.status === 429 || response.status >= 500) throw await this.#tryLater(response, headers);
      if (!REDIRECT_STATUSES.includes(response.status) || headers.location === undefined) {
        return this.#answer(response, headers);
      }
      await response.body?.cancel();
      this.#follow(response.status, headers.location);
    }
  }

  /** Turns a failure of the network into an error that names its cause, which `fetch` keeps one level down. */
  explain(error: unknown): EffectError {
    const cause = (error as Error).cause ?? error;
    const code = (cause as { code?: string }).code ?? "NETWORK_ERROR";
    if (messageOf(cause) === "bad port")
      return this.#giveUp("INVALID_REQUEST", "the port is reserved for another protocol", false);
    const outcome = this.#outcomeIf(!NEVER_CONNECTED.includes(code));
    return new EffectError(this.#describe(messageOf(cause) || code), { code, outcome, cause });
  }

  #follow(status: number, location: string): void {
    this.#redirects++;
    if (this.#redirects > MAX_REDIRECTS) throw this.#giveUp("BAD_REDIRECT", `more than ${MAX_REDIRECTS} redirects`);
    const fault = faultOfUrl(location, this.#request.url);
    if (fault) throw this.#giveUp("BAD_REDIRECT", `the target of its redirect ${fault}`);
    const url = new URL(location, this.#request.url);
    const capability = originCapability(this.#effect, url);
    if (!this.#context.isGranted(capability)) {
      throw this.#giveUp("NOT_GRANTED", `it redirects elsewhere, and ${capability} is not granted`);
    }
    this.#request = redirectRequest(this.#request, status, url);
  }

  async #answer(response: Response, headers: Record<string, string>): Promise<HttpAnswer> {
    const { bytes, whole } = await readBytes(response, MAX_RESPONSE_BYTES);
    if (!whole) throw this.#giveUp("RESPONSE_TOO_LARGE", `the response is larger than ${MAX_RESPONSE_BYTES} bytes`);
    const body = textOrBytes(bytes);
    return { status: response.status, url: response.url, headers, body, json: readJson(headers["content-type"], body) };
  }

  async #tryLater(response: Response, headers: Record<string, string>): Promise<EffectError> {
    const { status } = response;
    const { bytes } = await readBytes(response, ERROR_BODY_BYTES);
    const retryAfterMs = readRetryAfterMs(response.headers);
    return new EffectError(this.#describe(`status ${status}`), {
      code: status,
      data: { status, headers, body: textOrBytes(bytes) },
      retryAfterMs: retryAfterMs && Math.min(retryAfterMs, MAX_RETRY_AFTER_MS),
      outcome: this.#outcomeIf(status !== 429),
    });
  }

  #giveUp(code: string, problem: string, mayHaveActed = true): PermanentError {
    return new PermanentError(this.#describe(problem), { code, outcome: this.#outcomeIf(mayHaveActed) });
  }

  /** A server that redirected us may have acted first, whatever became of the later request. */
  #outcomeIf(mayHaveActed: boolean): EffectErrorOptions["outcome"] {
    return mayHaveActed || this.#redirects > 0 ? this.#outcome : undefined;
  }

  #describe(problem: string): string {
    return `${nameRequest(this.#request)}: ${problem}`;
  }
}
