import { once } from "node:events";
import { createServer, IncomingMessage, type Server, STATUS_CODES } from "node:http";
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";
import type { Duplex } from "node:stream";
import { getRequestListener } from "@hono/node-server";
import type { Duration, Machine, MachineOptions } from "../../machine/types.ts";
import { invalid, requireKnown } from "../../machine/validate.ts";
import { RPC_PATH, RPC_PROTOCOL } from "../../rpc/socket.ts";
import { parseDuration } from "../../values/duration.ts";
import { CursorsError, messageOf } from "../../values/errors.ts";
import { openMachine } from "../node/open-machine.ts";
import { createApp, type Parts } from "./app.ts";
import { Guard, hostNameOf, protocolsOf } from "./guard.ts";
import { readServerSettings, type ServerOptions } from "./options.ts";
import { draining, errorReply, responseOf } from "./replies.ts";
import { RpcClients } from "./rpc-clients.ts";
import { keepToken } from "./token-file.ts";
import { Traffic } from "./traffic.ts";

const DEFAULT_GRACE_MS = 10_000;
/** A timer set for longer would fire at once. */
const LONGEST_GRACE_MS = 2 ** 31 - 1;

export interface RunningServer {
  readonly url: string;
  readonly token: string;
  /** Where the token is kept, unless it was given. */
  readonly tokenFile: string | undefined;
  readonly machine: Machine;
  /** Refuses new requests, gives those under way and the running handlers `grace` (10 s) in all, and closes the machine. */
  close(options?: { grace?: Duration }): Promise<void>;
}

/** Some clients offer HTTP/2 as an upgrade with each request. Node would not answer those as requests, but for this. */
class PlainUnlessWebSocket extends IncomingMessage {
  get upgrade(): boolean {
    return this.method === "CONNECT" || this.headers.upgrade?.toLowerCase() === "websocket";
  }

  set upgrade(_offered: boolean) {}
}

/** Opens a body, and serves it over HTTP and WebSocket. */
export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const settings = readServerSettings(options);
  const { host, port, onError } = settings;
  const tracing = settings.trace ? await import("../tracing/for-server.ts") : undefined;
  async function open(changes: Partial<MachineOptions>): Promise<Machine> {
    const opened = await openMachine({ ...settings.machine, ...changes });
    return tracing?.traceMachine(opened) ?? opened;
  }

  // The port is taken first, so that a second server by mistake runs nothing and installs nothing.
  const server = createServer({ IncomingMessage: PlainUnlessWebSocket });
  await once(server.listen(port, host), "listening").catch((thrown) => {
    throw new CursorsError("LISTEN_FAILED", `cannot listen on ${host}, port ${port}: ${messageOf(thrown)}`);
  });
  const whenReady = holdUntilReady(server);
  let machine: Machine | undefined;
  try {
    machine = await open({});
    const path = resolve(settings.machine.path);
    const tokenFile = settings.token === undefined ? `${settings.machine.path}-token` : undefined;
    const token = settings.token ?? keepToken(tokenFile as string);
    await settings.prepare?.(machine);
    // A client's machine holds no grants but those of its handlers, so that its coming undoes no revoke.
    const clients = new RpcClients((own) => open({ ...own, path, grants: [], workers: 1 }), onError);
    const parts: Parts = {
      machine,
      settings,
      guard: new Guard(token, settings),
      traffic: new Traffic(),
      clients,
      tracing,
    };
    whenReady(parts);
    let closing: Promise<void> | undefined;
    return {
      url: `http://${hostNameOf(host)}:${(server.address() as AddressInfo).port}`,
      token,
      tokenFile,
      machine,
      async close(given = {}): Promise<void> {
        requireKnown(given, ["grace"], "close");
        const graceMs = Math.min(parseDuration(given.grace ?? DEFAULT_GRACE_MS, "grace"), LONGEST_GRACE_MS);
        closing ??= drain(server, parts, graceMs);
        return closing;
      },
    };
  } catch (thrown) {
    server.close().closeAllConnections();
    await machine?.close();
    throw thrown;
  }
}

/** What arrives while the machine opens waits for it. */
function holdUntilReady(server: Server): (parts: Parts) => void {
  let onReady: (parts: Parts) => void;
  const ready = new Promise<Parts>((resolve) => {
    onReady = resolve;
  });
  const listener = ready.then((parts) =>
    getRequestListener(createApp(parts).fetch, {
      // The application's own handlers use the global Request and Response.
      overrideGlobalObjects: false,
      errorHandler: () => responseOf(errorReply(invalid("the request's Host or URL is malformed"), () => {})),
    }),
  );
  server.on("request", async (request, response) => (await listener)(request, response));
  server.on("upgrade", async (request, stream, head) => {
    stream.on("error", () => {});
    upgrade(await ready, request, stream, head);
  });
  return (parts) => onReady(parts);
}

function upgrade(
  { guard, traffic, clients, settings }: Parts,
  request: IncomingMessage,
  stream: Duplex,
  head: Buffer,
): void {
  try {
    guard.requireKnownSite(request);
    guard.requireToken(request);
    if (traffic.isDraining) throw draining();
    if (request.url !== RPC_PATH || !protocolsOf(request).includes(RPC_PROTOCOL))
      throw invalid(`the only upgrade is to a WebSocket at ${RPC_PATH} with the protocol ${RPC_PROTOCOL}`);
    clients.accept(request, stream, head);
  } catch (thrown) {
    const { status, headers, body } = errorReply(thrown, settings.onError);
    const fields = Object.entries({ ...headers, connection: "close" }).map(([name, value]) => `${name}: ${value}\r\n`);
    stream.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${fields.join("")}\r\n${body}`, () => stream.destroy());
  }
}

/** It listens to the last, so that a load balancer's health check is told why. */
async function drain(server: Server, { machine, traffic, clients, tracing }: Parts, graceMs: number): Promise<void> {
  const endsAt = performance.now() + graceMs;
  try {
    await traffic.drain(graceMs);
    const grace = Math.max(0, Math.floor(endsAt - performance.now()));
    const clientsClosed = clients.close(grace);
    await machine.close({ grace }).finally(() => clientsClosed);
  } finally {
    server.close().closeAllConnections();
    await tracing?.flushSpans();
  }
}
