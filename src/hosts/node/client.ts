// The entry point `cursor-machine/client`.

import { WebSocket } from "ws";
import { connectThrough, MESSAGE_BYTES, type ServerClientOptions, type StandardSocket } from "../../rpc/socket.ts";
import type { RemoteMachine } from "../../rpc/types.ts";
import { hangUp } from "./hang-up.ts";

export * from "../../machine/exports.ts";
export type { RemoteMachine, ServerClientOptions };

function dial(address: string, protocols: string[]): [StandardSocket, () => void] {
  const socket = new WebSocket(address, protocols, { maxPayload: 2 * MESSAGE_BYTES, perMessageDeflate: false });
  return [socket, () => hangUp(socket)];
}

/** Uses the body that `cursors serve` runs. Once the connection is lost, every call rejects. */
export function connectToServer(url: string, options: ServerClientOptions): Promise<RemoteMachine> {
  return connectThrough(dial, url, options);
}
