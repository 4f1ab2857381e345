import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { WebSocket } from "ws";
import { capture, connectToServer } from "../../src/hosts/node/client.ts";
import { RPC_PROTOCOL } from "../../src/rpc/socket.ts";
import { decodeValue, encodeValue } from "../../src/values/encoding.ts";
import { failureOf, gate } from "../machine/harness.ts";
import { PATIENTLY, testServer } from "./harness.ts";

/** Machines on one file also look for each other's commits each second, in case a hint is lost. */
const realServer = (options) => testServer({ clock: undefined, ...options });

function dial({ url, token }, options) {
  const headers = { authorization: `Bearer ${token}`, ...options?.headers };
  return new WebSocket(`${url}/rpc`, RPC_PROTOCOL, { ...options, headers });
}

test("a client has the machine's API, with exact values, and the server's handlers do the work", async () => {
  const { connect } = await realServer({ effects: { double: (number) => number * 2n } });
  const client = await connect();
  const source = 'print("at work") return { cursors.effect("double", ...), "\\xff" }';
  const handle = await client.batch((calls) => calls.spawn(calls.install(source), 2n ** 61n));
  expect(await handle.result()).toEqual([2n ** 62n, new Uint8Array([255])]);
  const events = [];
  for await (const event of handle.watch()) events.push(event.message ?? event.status);
  expect(events).toEqual(["at work", "done"]);
  expect(await failureOf(client.spawn("nope"))).toMatchObject({ code: "PROGRAM_NOT_FOUND" });
});

test("a client can mend what has failed", async () => {
  const client = await (await realServer()).connect();
  const handle = await client.spawn(await client.install("cursors.checkpoint() return nil + 1", { name: "sum" }));
  await failureOf(handle.result());
  await client.upgrade(await client.install("cursors.checkpoint() return 1 + 1", { name: "sum" }));
  await handle.retry();
  expect(await handle.result()).toBe(2);
});

test("a client may bring handlers, which are granted for as long as it stays", async () => {
  const { connect, machine } = await realServer({ programs: { ask: 'return cursors.effect("remote", 1)' } });
  const handle = await machine.spawn("ask");
  const client = await connect({ effects: { remote: (number) => number + 1 } });
  expect(await handle.result()).toBe(2);
  await client.close();
  expect(await machine.missingGrants(["remote"])).toEqual(["remote"]);
});

test("closing a client ends what it held, and nothing else", async () => {
  const { connect, machine, call, metric } = await realServer();
  const [leaving, staying] = [await connect(), await connect()];
  await leaving.space.assert(["here", "ada"]);
  const [tied, free] = [await leaving.spawn("wait", null, { ephemeral: true }), await leaving.spawn("wait")];
  expect(await staying.space.query(["here", capture("who")])).toHaveLength(1);
  await leaving.close();
  await expect.poll(() => metric("rpc_clients"), PATIENTLY).toBe(1);
  expect(await staying.space.query(["here", capture("who")])).toEqual([]);
  expect(await failureOf((await machine.get(tied.id)).result())).toMatchObject({ code: "CANCELLED" });
  await call("POST /api/tuples", { tuple: ["go", "bo"] });
  expect(await (await staying.get(free.id)).result()).toBe("bo");
});

test("a tuple that a client had reserved goes back when the server loses it", async () => {
  const { connect, machine } = await realServer();
  const client = await connect();
  await machine.space.out(["job"]);
  await new Promise((resolve) => client.space.take(["job"], () => new Promise(resolve)).catch(() => {}));
  await client.close({ grace: 0 });
  expect(await machine.space.take(["job"])).toMatchObject({ tuple: ["job"] });
});

test("a client reaches none of the server's files, and makes it join no hub", async () => {
  const { connect, body, url } = await realServer();
  const client = await connect();
  const copy = `${body.path}-copy`;
  expect(await failureOf(client.attachLocal(body.path, "other"))).toMatchObject({ code: "NOT_ALLOWED" });
  expect(await failureOf(client.connect(url, { scope: "s" }))).toMatchObject({ code: "NOT_ALLOWED" });
  for (const statement of [`ATTACH '${copy}' AS other`, `VACUUM INTO '${copy}'`]) {
    await failureOf(client.transaction([{ exec: statement }]));
    await failureOf(client.query(statement));
  }
  expect(existsSync(copy)).toBe(false);
});

test("a client chooses no option of the machine", async () => {
  const server = await realServer();
  const socket = dial(server);
  await once(socket, "open");
  socket.send(encodeValue([["open", [JSON.stringify({ path: `${server.body.path}-other` })]]]));
  const [[, [answer]]] = decodeValue((await once(socket, "message"))[0]);
  expect(answer).toContain('has no option \\"path\\"');
  socket.terminate();
});

test("the socket is guarded as requests are", async () => {
  const server = await realServer();
  const wrong = await failureOf(connectToServer(server.url, { token: "wrong" }));
  expect(wrong).toMatchObject({ code: "UNAUTHORIZED", message: expect.not.stringContaining("wrong") });
  for (const [options, status] of [
    [{ headers: { authorization: "" } }, 401],
    [{ origin: "https://other.example" }, 403],
    [{ headers: { host: "other.example" } }, 403],
  ])
    expect((await once(dial(server, options), "error"))[0].message).toContain(status);
  expect((await failureOf(connectToServer(`${server.url}?token=x`, { token: "x" }))).code).toBe("INVALID_ARGUMENT");
});

test("a client says when the server is not there", async () => {
  const { close, connect } = await realServer();
  await close();
  expect(await failureOf(connect())).toMatchObject({
    code: "CONNECTION_FAILED",
    message: expect.stringMatching(/REFUSED/),
  });
});

test("a frame that is not understood ends that socket alone", async () => {
  const server = await realServer();
  for (const frame of ["text", Uint8Array.of(0xff), encodeValue([["nothing"]]), encodeValue([7])]) {
    const socket = dial(server);
    await once(socket, "open");
    socket.send(frame);
    const [[goodbye]] = await Promise.all([once(socket, "message"), once(socket, "close")]);
    expect(decodeValue(goodbye)).toEqual({ fault: expect.any(String) });
  }
  expect(await (await (await server.connect()).spawn("echo", 1)).result()).toBe(1);
});

test("draining lets a client's handler finish, and then tells the client", async () => {
  const { connect, close, machine, body } = await realServer({ programs: { ask: 'return cursors.effect("remote")' } });
  const remote = gate();
  const client = await connect({ effects: { remote } });
  await machine.spawn("ask");
  const waiting = failureOf(client.space.take(["never"]));
  await expect.poll(() => remote.calls, PATIENTLY).toHaveLength(1);
  const closing = close({ grace: "1m" });
  await expect.poll(() => client.list().catch(({ code }) => code), PATIENTLY).toBe("MACHINE_CLOSED");
  remote.calls[0].resolve(1);
  await closing;
  expect(await waiting).toMatchObject({ code: "MACHINE_CLOSED" });
  expect(body.query("SELECT is_success FROM receipts")).toEqual([{ is_success: 1 }]);
});
