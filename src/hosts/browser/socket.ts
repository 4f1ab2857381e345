import type { Socket, SocketListener } from "../../scheduler/host.ts";

export function openSocket(url: string, listener: SocketListener): Socket {
  const socket = new WebSocket(url);
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => listener.onMessage(typeof data === "string" ? data : new Uint8Array(data));
  socket.onclose = ({ code }) => listener.onClose(`the connection closed with the code ${code}`);
  return {
    send(message): void {
      if (socket.readyState === WebSocket.OPEN) socket.send(message as string | Uint8Array<ArrayBuffer>);
    },
    close(): void {
      socket.onmessage = null;
      socket.onclose = null;
      socket.close();
    },
  };
}
