import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { httpEffect, MAX_RESPONSE_BYTES } from "../../src/outbox/http.ts";
import { serve } from "../support/server.ts";

function send(payload, context = {}) {
  const signal = new AbortController().signal;
  return httpEffect(payload, { id: "effect-1", attempt: 1, signal, isGranted: () => true, ...context });
}

const answering = (status, headers = {}, body = "") =>
  serve((_, response) => response.writeHead(status, headers).end(body));

describe("requests", () => {
  test("JSON travels with exact integers, under the effect's id", async () => {
    const { origin, requests } = await serve(({ body }, response) => {
      response.writeHead(201, { "Content-Type": "application/problem+json; charset=utf-8" }).end(body);
    });
    const json = { id: 2n ** 63n - 1n, name: "Zoë" };
    const answer = await send({ url: `${origin}/a?b=1`, json, headers: { "X-Count": 3 } });
    expect(answer).toMatchObject({ status: 201, json, body: '{"id":9223372036854775807,"name":"Zoë"}' });
    expect(requests).toMatchObject([
      {
        method: "POST",
        url: "/a?b=1",
        headers: { "idempotency-key": "effect-1", "content-type": "application/json", "x-count": "3" },
      },
    ]);
  });

  test("the program's own key and method win, and bytes and accents go out unchanged", async () => {
    const { origin, requests } = await answering(204);
    const headers = { "Idempotency-Key": "mine", "X-Name": "日本" };
    await send({ url: origin, method: "patch", headers, body: Uint8Array.of(255, 0) });
    expect(requests[0]).toMatchObject({ method: "PATCH", body: Buffer.of(255, 0) });
    expect(requests[0].headers["idempotency-key"]).toBe("mine");
    expect(Buffer.from(requests[0].headers["x-name"], "latin1").toString()).toBe("日本");
  });

  test.each([
    [() => "text", "must be a table with a `url`"],
    [() => ({ url: "/path" }), "is not a whole URL"],
    [() => ({ url: "data:,hello" }), "must start with http://"],
    [(url) => ({ url: url.replace("//", "//me:secret@") }), "must not hold a user name"],
    [(url) => ({ url, header: {} }), 'unknown field "header"'],
    [(url) => ({ url, method: "GET /" }), "`method` must be"],
    [(url) => ({ url, method: "GET", body: "x" }), "a GET request cannot have a body"],
    [(url) => ({ url, body: { a: 1 } }), "use `json`"],
    [(url) => ({ url, body: "x", json: 1 }), "not both"],
    [(url) => ({ url, json: { ratio: Number.NaN } }), "json.ratio is NaN"],
    [(url) => ({ url, headers: ["a: b"] }), "`headers` must be a table"],
    [(url) => ({ url, headers: { "a b": "c" } }), "has a name that HTTP does not allow"],
    [(url) => ({ url, headers: { a: "b\r\nc: d" } }), "holds a line break"],
    [(url) => ({ url, headers: { Host: "other" } }), "is set by the connection"],
  ])("bad payload %# fails for good and sends nothing", async (payloadFor, problem) => {
    const { origin, requests } = await answering(200);
    const refusal = { name: "PermanentError", code: "INVALID_REQUEST", message: expect.stringContaining(problem) };
    await expect(send(payloadFor(origin))).rejects.toMatchObject(refusal);
    expect(requests).toEqual([]);
  });
});

describe("answers", () => {
  test("a 404 is an answer, with its headers", async () => {
    const { origin } = await answering(404, { "Set-Cookie": ["a=1", "b=2"], Constructor: "x" }, "1");
    const headers = { "set-cookie": "a=1\nb=2", constructor: "x" };
    expect(await send({ url: origin })).toMatchObject({ status: 404, headers, body: "1", json: undefined });
  });

  test.each([
    [Buffer.of(0x63, 0xe9), Uint8Array.of(0x63, 0xe9), undefined],
    ["\ufeff[1]", "\ufeff[1]", [1]],
    ["{broken", "{broken", undefined],
  ])("body %# is kept byte for byte", async (sent, body, json) => {
    const { origin } = await answering(200, { "Content-Type": "application/json" }, sent);
    expect(await send({ url: origin })).toMatchObject({ body, json });
  });

  test("the cap counts decompressed bytes", async () => {
    const { origin } = await serve(({ url }, response) => {
      response.writeHead(200, { "Content-Encoding": "gzip" }).end(gzipSync(Buffer.alloc(Number(url.slice(1)))));
    });
    expect((await send({ url: `${origin}/${MAX_RESPONSE_BYTES}` })).body).toHaveLength(MAX_RESPONSE_BYTES);
    const refusal = { name: "PermanentError", code: "RESPONSE_TOO_LARGE" };
    await expect(send({ url: `${origin}/${MAX_RESPONSE_BYTES + 1}` })).rejects.toMatchObject(refusal);
  });

  test("an endless body is cut off", async () => {
    const { origin } = await serve((_, response) => {
      const pour = () => response.write(Buffer.alloc(2 ** 20));
      response.on("drain", pour);
      pour();
    });
    await expect(send({ url: origin })).rejects.toMatchObject({ code: "RESPONSE_TOO_LARGE" });
  });
});

describe("failures that are retried", () => {
  const date = "Sun, 06 Nov 1994 08:49:37 GMT";

  test.each([
    [429, { "Retry-After": "7" }, 7000],
    [503, { Date: date, "Retry-After": "Sun, 06 Nov 1994 08:50:37 GMT" }, 60_000],
    [503, { Date: date, "Retry-After": "Sun Nov  6 08:49:39 1994" }, 2000],
    [503, { "Retry-After": date }, 0],
    [503, { "Retry-After": "99999999999999" }, 86_400_000],
    [503, { "Retry-After": "-1" }, undefined],
    [500, {}, undefined],
  ])("%i with %j waits %s ms", async (status, headers, retryAfterMs) => {
    const { origin } = await answering(status, headers, "busy");
    await expect(send({ url: `${origin}/a?token=secret` })).rejects.toMatchObject({
      name: "EffectError",
      message: `GET ${origin}/a: status ${status}`,
      data: { status, body: "busy" },
      retryAfterMs,
    });
  });

  test("a write that was cut off may have happened; one that never connected has not", async () => {
    const { origin, stop } = await serve((_, response) => response.destroy());
    await expect(send({ url: origin, body: "x" })).rejects.toMatchObject({ name: "EffectError", outcome: "unknown" });
    await stop();
    await expect(send({ url: origin, body: "x" })).rejects.toMatchObject({ code: "ECONNREFUSED", outcome: undefined });
  });

  test("the signal ends a request that hangs", async () => {
    const controller = new AbortController();
    const { origin } = await serve(() => controller.abort(new Error("timed out")));
    await expect(send({ url: origin }, { signal: controller.signal })).rejects.toThrow("timed out");
  });
});

describe("redirects", () => {
  const headers = { Authorization: "Bearer secret", "X-Api-Key": "secret", Accept: "text/plain" };

  test.each([
    [301, "GET", ""],
    [302, "GET", ""],
    [303, "GET", ""],
    [307, "POST", "1"],
    [308, "POST", "1"],
  ])("after %i on one origin, a POST goes on as %s with its credentials", async (status, method, body) => {
    const { origin, requests } = await serve(({ url }, response) => {
      response.writeHead(url === "/" ? status : 200, { Location: "next" }).end();
    });
    expect(await send({ url: origin, json: 1, headers })).toMatchObject({ status: 200, url: `${origin}/next` });
    expect(requests[1]).toMatchObject({ method, body: Buffer.from(body), headers: { authorization: "Bearer secret" } });
  });

  test("another origin must be granted, and gets no credentials", async () => {
    const other = await answering(200);
    const { origin } = await answering(302, { Location: other.origin });
    const isGranted = (capability) => capability === `http:${origin}`;
    await expect(send({ url: origin, headers }, { isGranted })).rejects.toMatchObject({
      name: "PermanentError",
      message: expect.stringContaining(`http:${other.origin} is not granted`),
    });
    expect(other.requests).toEqual([]);

    await send({ url: origin, headers });
    expect(other.requests[0].headers.accept).toBe("text/plain");
    expect(JSON.stringify(other.requests[0].headers)).not.toContain("secret");
  });

  test.each([
    ["/", "more than 20 redirects"],
    ["data:,hello", "must start with http://"],
  ])("a redirect to %s fails for good", async (location, problem) => {
    const { origin } = await answering(302, { Location: location });
    const refusal = { code: "BAD_REDIRECT", message: expect.stringContaining(problem) };
    await expect(send({ url: origin })).rejects.toMatchObject(refusal);
  });
});
