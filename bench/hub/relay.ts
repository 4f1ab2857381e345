// Stands between bodies and their hub, and counts what passes.

import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { WebSocket, WebSocketServer } from "ws";
import { PING } from "../../src/sync/limits.ts";
import type { Stage } from "./stage.ts";

export interface Relay {
  url: string;
  /** In both directions. */
  bytes: number;
  pings: number;
}

export async function startRelay(stage: Stage): Promise<Relay> {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const relay = { url: `ws://127.0.0.1:${(server.address() as AddressInfo).port}`, bytes: 0, pings: 0 };

  function pass(from: WebSocket, to: WebSocket): void {
    from.on("message", (data: Buffer, binary) => {
      relay.bytes += data.length;
      if (!binary && data.toString() === PING) relay.pings++;
      to.send(data, { binary });
    });
    from.on("close", () => to.terminate()).on("error", () => {});
  }

  // The hub speaks first, so its socket is open before a body has anything to pass on.
  server.on("connection", (near, request) => {
    const far = new WebSocket(stage.url + request.url, { perMessageDeflate: false });
    pass(near, far);
    pass(far, near);
  });
  stage.atEnd(async () => server.close());
  return relay;
}
