// Bodies and a hub in this process, over real sockets, each on a clock that the test moves.

import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { startHub } from "../../src/hub.ts";
import { ManualClock, testBody } from "../machine/harness.ts";
import { folderWith } from "../support/folder.ts";

export const TOKEN = "the-token-of-the-owner";
export const scope = "party";

/** Waits for what is on its way over a socket. */
export const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 2 });

export const tuplesOf = (matches) => matches.map(({ tuple }) => tuple);

/** A hub that can be stopped, and started again at the same address. */
export async function testHub(options = {}) {
  const path = join(folderWith(), "hub.db");
  const clock = new ManualClock();
  const errors = [];
  const start = (more) =>
    startHub({ path, token: TOKEN, port: 0, clock, onError: (error) => errors.push(error), ...options, ...more });
  let running = await start();
  const { url } = running;
  onTestFinished(async () => {
    await running.close();
    expect(errors).toEqual([]);
    expect(clock.timers.size, "timers left at the hub").toBe(0);
  });
  return {
    url,
    path,
    clock,
    errors,
    stop: () => running.close(),
    async restart(more) {
      await running.close();
      running = await start({ port: Number(new URL(url).port), ...more });
    },
  };
}

/** Stands between a body and a hub. `up` and `down` give the messages to pass on in place of one. */
export async function tap(url) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await new Promise((resolve) => server.once("listening", resolve));
  const line = {
    url: `ws://127.0.0.1:${server.address().port}`,
    up: (message) => [message],
    down: (message) => [message],
    bytesDown: 0,
    isCut: false,
    cut() {
      line.isCut = true;
      for (const socket of server.clients) socket.terminate();
    },
  };
  server.on("connection", (near, request) => {
    if (line.isCut) return near.terminate();
    const far = new WebSocket(url + request.url);
    const opened = new Promise((resolve) => far.once("open", resolve));
    near.on("message", async (data, isBinary) => {
      await opened;
      for (const message of isBinary ? line.up(data) : [String(data)]) far.send(message);
    });
    far.on("message", (data, isBinary) => {
      line.bytesDown += data.length;
      for (const message of isBinary ? line.down(data) : [String(data)]) near.send(message);
    });
    near.on("close", () => far.terminate()).on("error", () => {});
    far.on("close", () => near.close()).on("error", () => {});
  });
  onTestFinished(() => {
    line.cut();
    server.close();
  });
  return line;
}

/** A body that has joined the scope through a line of its own, which the test can cut and mend. */
export async function member(hub, { token = TOKEN, offer, ...options } = {}) {
  const line = await tap(hub.url);
  const body = testBody();
  const joined = {
    ...body,
    line,
    state: async () => (await joined.connection.status()).state,
    async join(more) {
      joined.machine = await body.open({ ...options, ...more });
      joined.space = joined.machine.space;
      joined.id = await joined.machine.bodyId();
      joined.connection = await joined.machine.connect(line.url, { scope, token, offer });
    },
    async cut() {
      line.cut();
      await eventually(() => expect(body.query("SELECT lost_at FROM shared_scopes")[0].lost_at).not.toBeNull());
    },
    async mend() {
      line.isCut = false;
      await eventually(async () => {
        if ((await joined.state()) === "offline")
          for (const timer of [...body.clock.timers]) ringIfRetry(body.clock, timer);
        expect(await joined.state()).toBe("online");
      });
    },
    async run(source, args, spawning) {
      return joined.machine.spawn(await joined.machine.install(source), args, spawning);
    },
    /** Resolves once the hub has all that the body has asked and sent, and the body has all that was sent to it. */
    async settle() {
      await joined.connection.flush();
      await joined.space.query(["nothing"], { scope });
    },
    /** What it holds of the scope, without asking the hub. */
    view: () =>
      body
        .query("SELECT tuple FROM cursor_tuples WHERE status = 'live' AND scope = ? ORDER BY name", scope)
        .map(({ tuple }) => JSON.parse(tuple)),
  };
  await joined.join();
  return joined;
}

/** Moves the clock only as far as the next try at connecting, which is jittered and so is no round number. */
function ringIfRetry(clock, timer) {
  if (timer.callback.toString().includes("dial")) clock.advance(Math.max(0, timer.at - clock.time));
}
