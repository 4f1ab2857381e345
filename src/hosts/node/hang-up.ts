import type { WebSocket } from "ws";

/** The goodbye has this long to leave. `ws` alone would wait 30 s for an end that is out of reach. */
const GOODBYE_MS = 1000;

export function hangUp(socket: WebSocket): void {
  socket.close();
  setTimeout(() => socket.terminate(), GOODBYE_MS).unref();
}
