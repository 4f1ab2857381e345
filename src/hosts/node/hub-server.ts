import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setImmediate } from "node:timers/promises";
import { type WebSocket, WebSocketServer } from "ws";
import { readClock } from "../../machine/settings.ts";
import type { MachineOptions } from "../../machine/types.ts";
import { invalid, readName, requireKnown } from "../../machine/validate.ts";
import { type Clock, systemClock } from "../../scheduler/clock.ts";
import { NOT_A_SOCKET, scopeAt } from "../../sync/address.ts";
import type { Peer } from "../../sync/hub/host.ts";
import { Hub } from "../../sync/hub/hub.ts";
import { type HubLimits, readHubLimits } from "../../sync/hub/limits.ts";
import { FRAME_BYTES, PING, PONG } from "../../sync/limits.ts";
import { readOwnerToken } from "../../sync/tokens.ts";
import { CursorsError, messageOf } from "../../values/errors.ts";
import { HubStorage } from "./hub-storage.ts";

export const DEFAULT_PORT = 7420;
/** How often hubs are made to look for silent sockets, and idle ones are let go. */
const SWEEP_MS = 10_000;
/** A body that reads nothing is cut off once this much is waiting for it. */
const MOST_BUFFERED_BYTES = 2 * FRAME_BYTES;

export interface HubOptions {
  /** A SQLite file, made with its folder if missing, or ":memory:". */
  path: string;
  /** It admits to every scope, and makes other tokens. Unless given, one is made and kept in the database. */
  token?: string;
  /** 127.0.0.1 unless given. */
  host?: string;
  /** 7420 unless given; 0 takes any that is free. */
  port?: number;
  limits?: Partial<HubLimits>;
  clock?: MachineOptions["clock"];
  /** Told when a scope's storage fails. Its bodies are disconnected, and come back with what they had sent. */
  onError?(error: unknown): void;
}

export interface RunningHub {
  readonly url: string;
  readonly token: string;
  close(): Promise<void>;
}

interface Kept {
  hub: Hub;
  alarm: { at: number; cancel(): void } | undefined;
}

/** Runs a hub for any number of scopes. */
export async function startHub(options: HubOptions): Promise<RunningHub> {
  requireKnown(options, ["path", "token", "host", "port", "limits", "clock", "onError"], "startHub");
  const { port = DEFAULT_PORT, onError = console.error } = options;
  const host = readName(options.host ?? "127.0.0.1", "host");
  if (!Number.isInteger(port) || port < 0 || port > 65535) throw invalid("port must be a whole number up to 65535");
  const given = options.token === undefined ? undefined : readOwnerToken(options.token, "token");
  const limits = readHubLimits(options.limits);
  const clock = options.clock == null ? systemClock : readClock(options.clock);
  const storage = new HubStorage(readName(options.path, "path"));
  const ownerToken = given ?? storage.ownToken(randomBytes(24).toString("hex"));
  const hubs = new Map<string, Kept>();
  let isClosed = false;

  function hubOf(scope: string): Hub {
    const wakeBy = (at: number): void => {
      if (isClosed || (kept.alarm !== undefined && kept.alarm.at <= at)) return;
      kept.alarm?.cancel();
      const ring = (): void => {
        kept.alarm = undefined;
        void kept.hub.upkeep();
      };
      kept.alarm = { at, cancel: clock.setTimer(ring, at - clock.now()) };
    };
    const start = (): Hub =>
      new Hub({
        ...storage.forScope(scope),
        scope,
        ownerToken,
        limits,
        now: clock.now,
        wakeBy,
        gather: setImmediate,
        report: onError,
      });
    const kept: Kept = hubs.get(scope) ?? { hub: start(), alarm: undefined };
    hubs.set(scope, kept);
    return kept.hub;
  }

  let cancelSweep = (): void => {};
  function sweep(): void {
    for (const [scope, { hub, alarm }] of hubs) {
      if (hub.isIdle && alarm === undefined) hubs.delete(scope);
      else void hub.upkeep();
    }
    cancelSweep = clock.setTimer(sweep, SWEEP_MS);
  }

  const sockets = new WebSocketServer({ noServer: true, maxPayload: FRAME_BYTES });
  const server = createServer((_, response) => response.writeHead(426, { upgrade: "websocket" }).end(NOT_A_SOCKET));
  server.on("upgrade", (request, socket, head) => {
    try {
      const scope = scopeAt(request.url ?? "");
      sockets.handleUpgrade(request, socket, head, (opened) => attach(hubOf(scope), opened, clock));
    } catch {
      socket.on("error", () => {}).end("HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n");
    }
  });
  try {
    await once(server.listen(port, host), "listening");
  } catch (thrown) {
    storage.close();
    throw new CursorsError("LISTEN_FAILED", `the hub cannot listen on ${host}, port ${port}: ${messageOf(thrown)}`);
  }
  sweep();

  async function close(): Promise<void> {
    isClosed = true;
    cancelSweep();
    server.close().closeAllConnections();
    const closings = [...sockets.clients].map(
      (socket) => new Promise((resolve) => socket.once("close", resolve).terminate()),
    );
    await Promise.all(closings);
    for (const { hub, alarm } of hubs.values()) {
      alarm?.cancel();
      await hub.upkeep();
    }
    storage.close();
  }

  let closing: Promise<void> | undefined;
  const url = `ws://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
  return { url, token: ownerToken, close: () => (closing ??= close()) };
}

function attach(hub: Hub, socket: WebSocket, clock: Clock): void {
  let pingedAt = 0;
  let admitted: ReturnType<Peer["admitted"]>;
  const send = (message: Uint8Array | string): void =>
    socket.bufferedAmount > MOST_BUFFERED_BYTES ? socket.terminate() : socket.send(message);
  const peer: Peer = {
    send,
    close: () => socket.close(),
    pingedAt: () => pingedAt,
    admitted: () => admitted,
    noteAdmitted(body, at): void {
      admitted = { body, at };
    },
  };
  socket.on("message", (data: Buffer, isBinary) => {
    if (isBinary || data.length !== PING.length || data.toString() !== PING)
      return void hub.receive(peer, isBinary ? data : "");
    pingedAt = clock.now();
    send(PONG);
  });
  // It is closed next.
  socket.on("error", () => {});
  socket.on("close", () => void hub.close(peer));
  hub.open(peer);
}
