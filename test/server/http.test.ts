import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { startServer } from "../../src/hosts/server/index.ts";
import { sessionOf } from "../../src/machine/machine.ts";
import { sql } from "../../src/store/sql.ts";
import { failureOf, gate, testBody } from "../machine/harness.ts";
import { PATIENTLY, testServer } from "./harness.ts";

const SPAWN = "POST /api/continuations";

describe("the API", () => {
  test("spawns, signals by tuple and by mail, and gives the result", async () => {
    const desk = `return { cursors.take({ "go", cursors.capture("by") }).by, (cursors.mailbox("desk"):receive()) }`;
    const { call } = await testServer({ programs: { desk } });
    const path = `/api/continuations/${encodeURIComponent("a/b ü%")}`;
    expect(await call(SPAWN, { program: "desk", id: "a/b ü%" })).toMatchObject({ status: 201, json: { id: "a/b ü%" } });
    expect((await call(`GET ${path}/result?wait=0`)).status).toBe(202);
    const result = call(`GET ${path}/result`);
    expect((await call("POST /api/tuples", { tuple: ["go", "ada"], id: 1 })).json).toEqual({ published: true });
    expect((await call("POST /api/tuples", { tuple: ["go", "bo"], id: 1 })).json).toEqual({ published: false });
    expect((await call("POST /api/mail", { address: "desk", value: "hi" })).json).toEqual({ sent: true });
    expect(await result).toMatchObject({ status: 200, json: { status: "done", result: ["ada", "hi"] } });
    expect((await call(`GET ${path}`)).json).toMatchObject({ program: "desk", status: "done" });
    expect((await call(`GET ${path}/history?limit=1`)).json).toMatchObject([{ kind: "done" }]);
    expect((await call("GET /api/continuations?status=done,failed&order=newest")).json).toHaveLength(1);
    expect((await call("GET /api/continuations?status=failed")).json).toEqual([]);
  });

  test("keeps numbers exact, and tags what JSON cannot hold", async () => {
    const { call } = await testServer({ programs: { next: 'return { ... + 1, 1 / 0, "\\xff" }' } });
    const { raw } = await call(`${SPAWN}?wait=10s`, '{"program": "next", "args": 9223372036854775806}');
    expect(raw).toContain('"result":[9223372036854775807,{"$float":"Infinity"},{"$bytes":"ff"}]');
  });

  test("answers a client that offers HTTP/2", async () => {
    const { call } = await testServer();
    const offer = { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "AAMAAABk" };
    expect((await call(`${SPAWN}?wait=10s`, { program: "echo", args: 1 }, offer)).json.result).toBe(1);
  });

  test("passes a spawn's options on, and a wait ends when its time is up", async () => {
    const { call, body, untilOpen } = await testServer();
    const answer = call(`${SPAWN}?wait=5s`, { program: "echo", args: 1, id: "later", delay: "1h" });
    await untilOpen(1);
    await expect.poll(() => body.query("SELECT id FROM continuations"), PATIENTLY).toHaveLength(1);
    await body.advance(5000);
    expect(await answer).toMatchObject({ status: 202, json: { id: "later", status: "sleeping" } });
    await body.advance(3_600_000);
    expect((await call("GET /api/continuations/later/result")).json.result).toBe(1);
  });

  test("reports a failure and a cancel as outcomes", async () => {
    const { call } = await testServer();
    expect(await call(`${SPAWN}?wait=10s`, { program: "fail" })).toMatchObject({
      status: 200,
      json: { status: "failed", error: { code: "PROGRAM_FAILED", message: "fail:1: no luck", failure: { line: 1 } } },
    });
    await call(SPAWN, { program: "wait", id: "w" });
    expect((await call("POST /api/continuations/w/cancel")).json).toEqual({ cancelled: true });
    expect((await call("GET /api/continuations/w/result")).json).toMatchObject({ status: "cancelled" });
  });

  test("streams events, resumes after the last one heard, and keeps a program's text inside its event", async () => {
    const forger = 'print("a\\n\\nevent: status\\rdata: 1") cursors.take({ "go" }) print("b")';
    const { call, open, body } = await testServer({ programs: { forger } });
    await call(SPAWN, { program: "forger", id: "f" });
    const response = await open("GET /api/continuations/f/events");
    expect(response.headers["content-type"]).toBe("text/event-stream");
    const heard = text(response);
    await body.advance(15_000);
    await call("POST /api/tuples", { tuple: ["go"] });
    const lines = (await heard).split(/[\r\n]/);
    const events = lines.filter((line) => line.startsWith("data: ")).map((line) => JSON.parse(line.slice(6)));
    expect(events.flatMap(({ message }) => message ?? [])).toEqual(["a\n\nevent: status\rdata: 1", "b"]);
    expect(events.at(-1)).toMatchObject({ type: "status", status: "done" });
    expect(lines).toContain(":");

    const id = lines.find((line) => line.startsWith("id: ")).slice(4);
    const { raw } = await call("GET /api/continuations/f/events", undefined, { "last-event-id": id });
    expect(raw.match(/^event: .*/gm)).toEqual(["event: log", "event: status"]);
    expect((await call(`GET /api/continuations/f/logs?after=${id}`)).json).toMatchObject([{ message: "b" }]);
  });

  test("streams the states past a cursor", async () => {
    const { call } = await testServer({ programs: { count: "for n = 1, 3 do cursors.checkpoint(n) end" } });
    await call(`${SPAWN}?wait=10s`, { program: "count", id: "c" });
    const { raw } = await call("GET /api/continuations/c/events?states=true&cursor=1");
    const states = Array.from(raw.matchAll(/^event: state\ndata: (.*)/gm), ([, data]) => JSON.parse(data).state);
    expect(states).toEqual([2, 3]);
  });

  test("a stream whose reader has gone leaves nothing behind", async () => {
    const { call, open, machine, untilOpen } = await testServer();
    await call(SPAWN, { program: "wait", id: "w" });
    const watched = () => sessionOf(machine).observers.ofChanges.byKey.size;
    const before = watched();
    const response = await open("GET /api/continuations/w/events");
    expect(watched()).toBe(before + 1);
    await once(response.destroy(), "close");
    await untilOpen(0);
    expect(watched()).toBe(before);
  });

  test("names what is wrong with a request, and changes nothing", async () => {
    const { call, machine } = await testServer({ requestBytes: 1000 });
    await call(SPAWN, { program: "echo", id: "e" });
    const large = JSON.stringify({ program: "echo", args: "x".repeat(1000) });
    for (const [request, status, code, words] of [
      [[SPAWN, '{"program": "echo",\n}'], 400, "INVALID_JSON", "line 2, column 1"],
      [[SPAWN, Buffer.from([0x22, 0xff, 0x22])], 400, "INVALID_JSON", "not UTF-8"],
      [[SPAWN, "[]"], 400, "INVALID_ARGUMENT", "a JSON object"],
      [[SPAWN], 400, "INVALID_ARGUMENT", 'the field "program"'],
      [[SPAWN, { program: 7 }], 400, "INVALID_ARGUMENT", "program must be text"],
      [[SPAWN, { program: "nope" }], 404, "PROGRAM_NOT_FOUND", "nope"],
      [[SPAWN, { program: "echo", arguments: 1 }], 400, "INVALID_ARGUMENT", 'no option "arguments"'],
      [[SPAWN, { program: "echo", delay: "soon" }], 400, "INVALID_DURATION", "delay"],
      [[SPAWN, { program: "echo", id: "e", args: 2 }], 409, "ID_CONFLICT", "other arguments"],
      [[`${SPAWN}?wait=2h`, { program: "echo" }], 400, "INVALID_ARGUMENT", "wait must be 1h at most"],
      [[SPAWN, large], 413, "LIMIT_EXCEEDED", "1000 bytes"],
      [[SPAWN, large, { "transfer-encoding": "chunked" }], 413, "LIMIT_EXCEEDED", "1000 bytes"],
      [["POST /api/tuples?scope=a", { tuple: [1] }], 400, "INVALID_ARGUMENT", 'no parameter "scope"'],
      [["POST /api/tuples", { tuple: 1 }], 400, "INVALID_VALUE", "tuple"],
      [["POST /api/mail", { address: "a" }], 400, "INVALID_ARGUMENT", 'the field "value"'],
      [["GET /api/continuations?limit=many"], 400, "INVALID_ARGUMENT", "limit"],
      [["GET /api/continuations?limit=10001"], 400, "INVALID_ARGUMENT", "10000 at most"],
      [["GET /api/continuations?limit=1&limit=2"], 400, "INVALID_ARGUMENT", "more than once"],
      [["GET /api/continuations?status=lost"], 400, "INVALID_ARGUMENT", "status must be one of"],
      [["GET /api/continuations/x/events"], 404, "CONTINUATION_NOT_FOUND", '"x"'],
      [["GET /api/continuations/e/events", "", { "last-event-id": "x" }], 400, "INVALID_ARGUMENT", "Last-Event-ID"],
      [["GET /api/nothing"], 404, "NOT_FOUND", "/api/nothing"],
      [["GET /api/tuples"], 405, "METHOD_NOT_ALLOWED", "takes POST"],
      [["GET /rpc"], 426, "UPGRADE_REQUIRED", "WebSocket"],
    ]) {
      const error = { code, message: expect.stringContaining(words) };
      expect.soft(await call(...request), request[0]).toMatchObject({ status, json: { error } });
    }
    expect(await machine.list()).toHaveLength(1);
  });
});

describe("the guard", () => {
  test("wants the token for all but the health check, and never in the URL", async () => {
    const { call, token, url } = await testServer();
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
    for (const authorization of [undefined, `Bearer ${token}x`, `Basic ${token}`]) {
      for (const line of [SPAWN, "GET /metrics", "GET /nothing", `GET /api/continuations?token=${token}`]) {
        const { status, raw } = await call(line, undefined, { authorization });
        expect([status, raw.includes(token)], line).toEqual([401, false]);
      }
    }
    expect((await call("GET /health", undefined, { authorization: undefined })).json).toEqual({ status: "ok" });
  });

  test("refuses other hosts and origins, even with the token", async () => {
    const allowed = { allowHosts: ["Jobs.example"], allowOrigins: ["https://app.example/"] };
    const { call, url } = await testServer(allowed);
    const answerTo = async (headers) => (await call("GET /api/continuations", undefined, headers)).json.error?.code;
    for (const host of ["other.example", "localhost.other.example", "other.example@localhost"])
      expect(await answerTo({ host }), host).toMatch(/HOST_REFUSED|INVALID_ARGUMENT/);
    for (const origin of ["https://other.example", "null", "http://127.0.0.1:1"])
      expect(await answerTo({ origin }), origin).toBe("ORIGIN_REFUSED");
    for (const headers of [
      { host: "localhost:1" },
      { host: "jobs.example", origin: "https://jobs.example" },
      { origin: url },
    ])
      expect(await answerTo(headers)).toBeUndefined();
    const preflight = await call("OPTIONS /api/mail", "", { origin: "https://app.example", authorization: undefined });
    expect(preflight).toMatchObject({ status: 204, headers: { "access-control-allow-origin": "https://app.example" } });
  });

  test("a token that it makes is private to the user, and the same after a restart", async () => {
    const first = await testServer();
    await first.close();
    expect(readFileSync(first.tokenFile, "utf8")).toBe(`${first.token}\n`);
    expect(statSync(first.tokenFile).mode & 0o777).toBe(0o600);
    expect((await testServer({}, first.body)).token).toBe(first.token);
  });

  test("a server that cannot start says why", async () => {
    const { url, body } = await testServer();
    const path = `${body.path}-other`;
    for (const [options, words] of [
      [{ token: "short" }, "16 to 1000"],
      [{ port: 70_000 }, "port"],
      [{ allowOrigins: ["*"] }, 'origin "*"'],
      [{ allowHosts: ["http://a"] }, 'host "http://a"'],
      [{ path: ":memory:" }, "in a file"],
      [{ prot: 1 }, '"prot"'],
      [{ port: Number(new URL(url).port) }, "EADDRINUSE"],
    ])
      expect((await failureOf(startServer({ path, port: 0, ...options }))).message).toContain(words);
    expect(statSync(path, { throwIfNoEntry: false })).toBeUndefined();
  });
});

test("metrics are in Prometheus's format", async () => {
  const { call, metric } = await testServer();
  await call(`${SPAWN}?wait=10s`, { program: "echo" });
  await call("GET /nothing");
  const { raw, headers } = await call("GET /metrics");
  expect(headers["content-type"]).toContain("version=0.0.4");
  for (const line of raw.trimEnd().split("\n"))
    expect(line).toMatch(/^(# TYPE cursors_\w+ (counter|gauge)|cursors_\w+(\{\w+="\w+"\})? [\d.e-]+)$/);
  expect(await metric('continuations{status="done"}')).toBe(1);
  expect(await metric("steps_total")).toBe(1);
  expect(await metric('http_responses_total{code="404"}')).toBe(1);
  expect(await metric("sql_seconds_total")).toBeGreaterThan(0);
});

test("the health check fails while storage does", async () => {
  const { call, machine, body, errors } = await testServer();
  const { store } = sessionOf(machine).body;
  store.use(sql("PRAGMA max_page_count = 1")).get();
  const refused = await call(SPAWN, { program: "echo", args: "x".repeat(100_000) });
  expect(refused).toMatchObject({ status: 503, json: { error: { code: "STORAGE_FULL" } } });
  expect(await call("GET /health")).toMatchObject({ status: 503, json: { status: "failing", code: "STORAGE_FULL" } });
  expect(errors.splice(0)).toMatchObject([{ code: "STORAGE_FULL" }]);
  store.use(sql("PRAGMA max_page_count = 1000000")).get();
  await body.advance(3000);
  expect((await call("GET /health")).status).toBe(200);
});

test("draining ends waits, refuses new work, and stores what a running handler then gives", async () => {
  const charge = gate();
  const options = { programs: { pay: 'return cursors.effect("charge")' }, effects: { charge } };
  const { call, open, close, untilOpen, body } = await testServer(options, testBody());
  await call(SPAWN, { program: "pay", id: "p" });
  const waiting = call("GET /api/continuations/p/result");
  const stream = text(await open("GET /api/continuations/p/events"));
  await untilOpen(2);
  await expect.poll(() => charge.calls, PATIENTLY).toHaveLength(1);

  const closing = close({ grace: "1m" });
  expect(await waiting).toMatchObject({ status: 202, json: { status: "awaiting" } });
  expect(await stream).not.toContain("event: error");
  expect(await call("GET /health")).toMatchObject({ status: 503, json: { status: "draining" } });
  expect(await call(SPAWN, { program: "echo" })).toMatchObject({ status: 503, json: { error: { code: "DRAINING" } } });
  charge.calls[0].resolve("paid");
  await closing;

  const next = await testServer(options, body);
  expect((await next.call("GET /api/continuations/p/result")).json.result).toBe("paid");
  expect(charge.calls).toHaveLength(1);
});
