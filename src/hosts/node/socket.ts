import { WebSocket } from "ws";
import type { Socket, SocketListener } from "../../scheduler/host.ts";
import { FRAME_BYTES } from "../../sync/limits.ts";

export function openSocket(url: string, listener: SocketListener): Socket {
  const socket = new WebSocket(url, { maxPayload: FRAME_BYTES, perMessageDeflate: false });
  let reason = "the hub closed the connection";
  socket.on("message", (data: Buffer, isBinary) => listener.onMessage(isBinary ? data : data.toString()));
  socket.on("error", (error: NodeJS.ErrnoException) => {
    reason = error.message || String(error.code);
  });
  socket.on("close", () => listener.onClose(reason));
  return {
    send(message): void {
      if (socket.readyState === WebSocket.OPEN) socket.send(message);
    },
    close(): void {
      socket.removeAllListeners("message").removeAllListeners("close");
      // A closing handshake with a hub that is out of reach would keep the process alive.
      socket.terminate();
    },
  };
}
