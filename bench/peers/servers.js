import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";

export const HOST = "127.0.0.1";

/** Holds them all at once, so that they differ. */
export async function freePorts(count) {
  const listeners = Array.from({ length: count }, () => createServer().listen(0, HOST));
  await Promise.all(listeners.map((listener) => once(listener, "listening")));
  const ports = listeners.map((listener) => listener.address().port);
  await Promise.all(listeners.map((listener) => once(listener.close(), "close")));
  return ports;
}

/** Returns a function that stops the server. Its data is disposable, so by default it is killed outright. */
export function startServer(command, args, { stopSignal = "SIGKILL", ...options }) {
  const server = spawn(command, args, { stdio: ["ignore", "ignore", "inherit"], ...options });
  const exited = once(server, "exit");
  exited.then(([status, signal]) => {
    if (!server.killed) throw new Error(`${command} ended early, with ${signal ?? `status ${status}`}`);
  });
  return () => {
    server.kill(stopSignal);
    return exited;
  };
}
