import { EventEmitter, once } from "node:events";
import { RpcStub } from "capnweb";
import { describe, expect, test } from "vitest";
import { parseCapability } from "../../src/executor/capabilities.ts";
import { capnwebEffect } from "../../src/outbox/capnweb.ts";
import { MAX_RESPONSE_BYTES } from "../../src/outbox/http.ts";
import { failureOf, linesOf, start, testBody } from "../machine/harness.ts";
import { answerBatch, CHECKOUT, serveShop, shop } from "../support/capnweb.ts";
import { serve } from "../support/server.ts";

function send(payload, context = {}) {
  const signal = new AbortController().signal;
  return capnwebEffect(payload, { id: "effect-1", attempt: 1, signal, isGranted: () => true, ...context });
}

const call = async (calls, methods) => send({ url: (await serveShop(methods)).origin, calls });
const resultOf = async (give) => (await call([{ name: "it", method: "give" }], { give })).it;
const nested = (depth) => (depth === 0 ? "core" : [nested(depth - 1)]);
const LOGIN = { name: "session", method: "login", args: ["ada"] };

describe("calls", () => {
  test("a chain through stubs, fields and lists is one request, under the effect's id", async () => {
    const { origin, requests } = await serveShop({ whoIs: async (session) => await session.user });
    const refs = {
      "args[1]": "cart.id",
      "args[2].skus[2]": "cart.items[2].sku",
      "args[2].key": "$id",
      "args[3]": "user",
    };
    const calls = [
      LOGIN,
      { name: "cart", on: "session", method: "cart" },
      { name: "user", on: "session", get: "user" },
      { name: "passed", method: "whoIs", refs: { "args[1]": "session" } },
      { method: "echo", args: {} },
      { name: "order", method: "echo", args: [false, { skus: ["jug"], key: "forged" }], refs },
    ];
    expect(await send({ url: origin, calls, headers: { Authorization: "Bearer a" } })).toEqual({
      session: null,
      cart: { id: 7, items: [{ sku: "cup" }, { sku: "urn" }] },
      user: "ada",
      passed: "ada",
      order: [7, { skus: ["jug", "urn"], key: "effect-1" }, "ada"],
    });
    expect(requests).toMatchObject([{ headers: { "idempotency-key": "effect-1", authorization: "Bearer a" } }]);
  });

  test("a method may lie within an object, and have a name that the library's stubs keep for themselves", async () => {
    expect(await call([{ name: "it", method: "maps.map" }], { maps: { map: () => 1 } })).toEqual({ it: 1 });
  });

  test("data goes there and back as it is, however much it looks like a reference", async () => {
    const args = [
      ["$id", "session.user", { ref: "session" }, ["pipeline", 1, ["user"]], [["export", -1]], { refs: { a: "$id" } }],
      [2n ** 63n - 1n, 0.1, Number.NaN, -Infinity, Uint8Array.of(255, 0), "Zoë\n\u2028[", null, [], {}],
      nested(250),
    ];
    expect((await call([LOGIN, { name: "it", method: "echo", args }])).it).toEqual(args);
  });

  test.each([
    [{}, "`calls` must be a list"],
    [["login"], "calls[1] must be a table"],
    [[{}], "calls[1].method must be a name"],
    [[{ method: "a", arg: [] }], 'unknown field "arg" in calls[1]'],
    [[{ method: "toString" }], 'calls[1].method has the key "toString"'],
    [[{ method: "a", get: "b" }], "has `get`, so it takes no"],
    [[{ method: "a", name: "a.b" }], "calls[1].name must be a name"],
    [[LOGIN, LOGIN], "which calls[1] has already"],
    [[{ method: "a", name: "me", on: "me" }], 'calls[1].on refers to "me", but no earlier call'],
    [[LOGIN, { method: "a", on: "session[0]" }], "calls[2].on must be a name or a path"],
    [[{ method: "a", args: { id: 1 } }], "calls[1].args must be a list"],
    [[LOGIN, { method: "a", args: [[1, { constructor: 1 }]] }], 'calls[2].args[1][2] has the key "constructor"'],
    [[{ method: "a", args: [{ toJSON: 1 }] }], 'the key "toJSON", which Cap\'n Web drops'],
    [[{ method: "a", args: JSON.parse('[{"__proto__":1}]') }], 'the key "__proto__"'],
    [[{ method: "a", args: [nested(255)] }], "nested deeper than"],
    [[{ method: "a", refs: ["$id"] }], "calls[1].refs must be a table such as"],
    [[{ method: "a", refs: { owner: "$id" } }], "must be a place in args"],
    [[{ method: "a", refs: { "args[1]": 1 } }], 'calls[1].refs["args[1]"] must be a name or a path'],
    [[{ method: "a", refs: { "args[999999999]": "$id" } }], "calls[1].args[1] is missing"],
    [[{ method: "a", args: [1], refs: { "args[1].id": "$id" } }], "needs calls[1].args[1] to be a table of fields"],
    [[{ method: "a", args: [{}], refs: { "args[1].id": "$id", "args[1]": "$id" } }], "lies within"],
  ])("bad calls %# fail for good and send nothing", async (calls, problem) => {
    const { origin, requests } = await serveShop();
    const refusal = { name: "PermanentError", code: "INVALID_REQUEST", message: expect.stringContaining(problem) };
    await expect(send({ url: origin, calls })).rejects.toMatchObject(refusal);
    expect(requests).toEqual([]);
  });

  test.each([
    ["text", "a `url` and `calls`"],
    [{ calls: [LOGIN] }, "with a `url`"],
    [{ calls: [LOGIN], url: "ws://127.0.0.1:1" }, "must start with http://"],
    [{ calls: [LOGIN], method: "PUT" }, "the fields are url, calls, headers"],
  ])("bad payload %# is refused", async (payload, problem) => {
    await expect(send(payload)).rejects.toThrow(problem);
  });
});

describe("results", () => {
  test.each([
    [() => ({ constructor: 1, toJSON: 2, valueOf: 3 }), { constructor: 1, toJSON: 2, valueOf: 3 }],
    [() => [new Date(0), 5n, -0, undefined], ["1970-01-01T00:00:00.000Z", 5, 0, null]],
    [() => ({ id: 1, close() {}, list: [() => {}] }), { id: 1, list: [null] }],
    [() => ({ later: new RpcStub(() => [1])() }), { later: [1] }],
    [() => new RangeError("kept"), { name: "RangeError", message: "kept" }],
  ])("result %# is stored as plain data", async (give, expected) => {
    expect(JSON.stringify(await resultOf(give))).toBe(JSON.stringify(expected));
  });

  test.each([
    [() => ({ total: 2n ** 64n }), "it.total is an integer that does not fit"],
    [() => ({ samples: Float32Array.of(1) }), "it.samples is of type Float32Array"],
    [() => new Blob(["a"]), "it holds a stream"],
  ])("result %# is refused, but only if it has a name", async (give, problem) => {
    const refusal = { name: "PermanentError", code: "INVALID_RESULT", outcome: "unknown" };
    await expect(resultOf(give)).rejects.toMatchObject({ ...refusal, message: expect.stringContaining(problem) });
    expect(await call([{ method: "give" }], { give })).toEqual({});
  });
});

describe("failures", () => {
  test("an exception is permanent, and keeps its fields and what the other calls gave", async () => {
    const calls = [
      { name: "before", method: "echo", args: [1] },
      { ...LOGIN, args: ["bob"] },
      { on: "session", method: "cart" },
    ];
    await expect(call(calls)).rejects.toMatchObject({
      name: "PermanentError",
      code: "REMOTE_ERROR",
      message: "calls[2] (login) threw LoginError: who is bob?",
      data: { call: 2, error: { name: "LoginError", code: "no_user" }, results: { before: [1] } },
      outcome: "unknown",
    });
    await expect(call(calls.slice(1))).rejects.toMatchObject({ code: "REMOTE_ERROR", outcome: undefined });
  });

  test.each([
    [() => Promise.reject("plain"), "PermanentError", "threw plain"],
    [() => new RpcStub(shop()).login("bob"), "PermanentError", "threw LoginError"],
    [() => Object.create(null), "PermanentError", "Cannot serialize value"],
    [() => Promise.reject(Object.assign(new Error("busy"), { retryable: true })), "EffectError", "threw Error: busy"],
  ])("failure %# of a call with no name is noticed", async (give, name, problem) => {
    const failure = { name, code: "REMOTE_ERROR", message: expect.stringContaining(problem) };
    await expect(call([{ method: "give" }], { give })).rejects.toMatchObject(failure);
  });

  test.each([
    [503, "", { name: "EffectError", code: 503, outcome: "unknown" }],
    [401, "no", { name: "PermanentError", code: 401, outcome: undefined, data: { body: "no" } }],
    [200, "<html>", { name: "PermanentError", code: "BAD_RESPONSE", outcome: "unknown", data: { body: "<html>" } }],
    [200, '["resolve",1,{"cut', { code: "BAD_RESPONSE" }],
    [200, '["resolve",1,["promise",-1]]\n["resolve",-1,{"again":["promise",-1]}]', { code: "INVALID_RESULT" }],
    [200, Buffer.alloc(MAX_RESPONSE_BYTES + 1), { name: "PermanentError", code: "RESPONSE_TOO_LARGE" }],
  ])("response %# fails", async (status, body, failure) => {
    const { origin } = await serve((_, response) => response.writeHead(status).end(body));
    await expect(send({ url: origin, calls: [LOGIN] })).rejects.toMatchObject(failure);
  });

  test("the signal ends a batch that hangs", async () => {
    const controller = new AbortController();
    const { origin } = await serve(() => controller.abort(new Error("timed out")));
    await expect(send({ url: origin, calls: [LOGIN] }, { signal: controller.signal })).rejects.toThrow("timed out");
  });
});

describe("from Lua", () => {
  test("a retry, and then a restart, send the same batch under the same id", async () => {
    const body = testBody();
    const events = new EventEmitter();
    const hung = once(events, "hang");
    const { origin, requests } = await serve((request, response) => {
      if (requests.length === 1) response.destroy();
      else if (requests.length === 2) events.emit("hang");
      else answerBatch(shop(), request.body, response);
    });
    const first = await body.open({ grants: ["capnweb"] });
    const handle = await start(first, CHECKOUT, origin);
    await expect.poll(() => linesOf(handle), { timeout: 30_000 }).toHaveLength(1);
    await body.advance(1000);
    await hung;
    await first.close({ grace: 0 });

    const result = await (await (await body.open({ grants: ["capnweb"] })).get(handle.id)).result();
    const sent = requests.map(({ headers, body }) => [headers["idempotency-key"], String(body)]);
    expect(result).toEqual(["urn", expect.any(String)]);
    expect(sent).toEqual(Array(3).fill([result[1], sent[0][1]]));
  });

  test("a program can catch an exception and read it", async () => {
    const machine = await testBody().open({ grants: ["capnweb"] });
    const source = `
      local _, failure = pcall(cursors.effect, "capnweb", { url = ..., calls = { { method = "login", args = { "bob" } } } })
      return { failure.code, failure.attempts, failure.data.error.code }`;
    const handle = await start(machine, source, (await serveShop()).origin);
    expect(await handle.result()).toEqual(["REMOTE_ERROR", 1, "no_user"]);
  });

  test("a grant reaches one origin, even by a redirect, and a grant of http reaches none", async () => {
    const other = await serveShop();
    const { origin } = await serve((_, response) => response.writeHead(307, { Location: other.origin }).end());
    const machine = await testBody().open({ grants: ["http", `capnweb:${origin}`] });
    const failure = await failureOf((await start(machine, CHECKOUT, origin)).result());
    expect(failure.message).toContain(`capnweb:${other.origin} is not granted`);
    const direct = await start(machine, CHECKOUT, other.origin);
    expect(await direct.inspect()).toMatchObject({ status: "blocked", blockedOn: [`capnweb:${other.origin}`] });
    expect(other.requests).toEqual([]);

    await machine.grant(`capnweb:${other.origin}`);
    expect(await direct.result()).toContain("urn");
    expect(await (await start(machine, CHECKOUT, origin)).result()).toContain("urn");
  });

  test("allow caps the origins", async () => {
    const [allowed, other] = [await serveShop(), await serveShop()];
    const machine = await testBody().open({ grants: ["capnweb"] });
    const program = await machine.install(CHECKOUT, { allow: [`capnweb:${allowed.origin}/`] });
    expect(await (await machine.spawn(program, allowed.origin)).result()).toContain("urn");
    await expect((await machine.spawn(program, other.origin)).result()).rejects.toThrow(`capnweb:${other.origin}`);
    expect(other.requests).toEqual([]);
    expect(() => parseCapability("capnweb:https://a.test/rpc")).toThrow('as in "capnweb:https://example.com"');
  });
});
