// A proxy on loopback that stands between a body and a hub, and does to their messages what a test tells it to.

import { once } from "node:events";
import { onTestFinished } from "vitest";
import { WebSocket, WebSocketServer } from "ws";

/** One direction of one socket. Whatever is done to its messages, they keep their order, as they do over TCP. */
function pipe(line, direction, from, to, opened) {
  let passed = opened;
  function inTurn(action) {
    const delayMs = line.delayMs();
    const due = delayMs > 0 && new Promise((resolve) => setTimeout(resolve, delayMs));
    passed = Promise.all([passed, due, line.stalls[direction]?.ended]).then(action);
  }
  from.on("message", (data, isBinary) => {
    if (direction === "down") line.bytesDown += data.length;
    if (direction === "down" && !isBinary) line.pongCount++;
    const messages = isBinary ? line[direction](data) : [String(data)];
    inTurn(() => {
      for (const message of messages) if (to.readyState === WebSocket.OPEN) to.send(message);
    });
  });
  from.on("close", () => inTurn(() => (to.readyState === WebSocket.OPEN ? to.close() : to.terminate())));
  from.on("error", () => {});
}

/** `up` and `down` give the frames to pass on in place of one. */
export async function tap(url) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const sockets = new Set();
  const line = {
    url: `ws://127.0.0.1:${server.address().port}`,
    up: (message) => [message],
    down: (message) => [message],
    delayMs: () => 0,
    stalls: {},
    bytesDown: 0,
    pongCount: 0,
    socketCount: 0,
    isCut: false,
    /** Loses what is on its way, and lets no new socket through until `isCut` is cleared. */
    cut() {
      line.isCut = true;
      for (const socket of sockets) socket.terminate();
    },
    /** Holds back all that comes from now on, the end of a socket too, until `flow`. */
    stall(directions = ["up", "down"]) {
      for (const direction of directions) {
        const stall = {};
        stall.ended = new Promise((resolve) => (stall.end = resolve));
        line.stalls[direction] ??= stall;
      }
    },
    flow() {
      for (const stall of Object.values(line.stalls)) stall.end();
      line.stalls = {};
    },
  };
  server.on("connection", (near, request) => {
    if (line.isCut) return near.terminate();
    line.socketCount++;
    const far = new WebSocket(url + request.url);
    for (const socket of [near, far]) sockets.add(socket.on("close", () => sockets.delete(socket)));
    pipe(line, "up", near, far, new Promise((resolve) => far.once("open", resolve).once("close", resolve)));
    pipe(line, "down", far, near, undefined);
  });
  onTestFinished(() => {
    line.cut();
    server.close();
  });
  return line;
}
