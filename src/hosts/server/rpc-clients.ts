// Each client of the RPC is given a machine of its own on the served file, as another process would have. So its waits,
// assertions, handlers and ephemeral continuations end with its socket, and closing closes nothing but its own.

import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import { sessionOf } from "../../machine/machine.ts";
import type { Machine, MachineOptions } from "../../machine/types.ts";
import { requireKnown } from "../../machine/validate.ts";
import { serveMachine } from "../../rpc/serve-machine.ts";
import { MESSAGE_BYTES, portOf, RPC_PROTOCOL } from "../../rpc/socket.ts";
import { SURFACE } from "../../rpc/surface.ts";
import type { RemoteOptions } from "../../rpc/types.ts";
import { CursorsError } from "../../values/errors.ts";
import { hangUp } from "../node/hang-up.ts";
import { draining } from "./replies.ts";

/** Each holds a connection to the database. */
const MOST_CLIENTS = 128;

/** These touch the body alone. Any other member, such as one that names a file or a hub, is refused until it is listed. */
const OFFERED = new Set([
  ...["space", "mailbox", "query", "transaction", "tables", "check", "install", "spawn", "get", "list"],
  ...["upgrade", "grant", "revoke", "missingGrants", "bodyId", "verify", "retryNow", "metrics", "close"],
  ...["queue", "queues", "throttle", "schedule", "unschedule", "schedules", "prune", "search"],
]);

export type OpenForClient = (options: Pick<MachineOptions, "effects" | "mode">) => Promise<Machine>;

interface Client {
  ended: Promise<void>;
  machine?: Promise<Machine>;
}

export class RpcClients {
  readonly #open: OpenForClient;
  readonly #onError: (error: unknown) => void;
  readonly #clients = new Map<WebSocket, Client>();
  readonly #sockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: MESSAGE_BYTES,
    // The default would answer with the first that was named, which may be the token.
    handleProtocols: (): string => RPC_PROTOCOL,
  });
  #isClosing = false;

  constructor(open: OpenForClient, onError: (error: unknown) => void) {
    this.#open = open;
    this.#onError = onError;
  }

  get count(): number {
    return this.#clients.size;
  }

  accept(request: IncomingMessage, stream: Duplex, head: Buffer): void {
    if (this.count >= MOST_CLIENTS)
      throw new CursorsError("TOO_MANY_CLIENTS", `the server takes ${MOST_CLIENTS} clients of its RPC at once`);
    this.#sockets.handleUpgrade(request, stream, head, (socket) => {
      const port = portOf(socket, () => hangUp(socket));
      const served = serveMachine(port, (options) => (client.machine = this.#openFor(options)));
      const client: Client = { ended: served.catch(this.#onError).finally(() => this.#clients.delete(socket)) };
      this.#clients.set(socket, client);
    });
  }

  /** Gives the clients' handlers the grace to settle, and then hangs up. */
  async close(graceMs: number): Promise<void> {
    this.#isClosing = true;
    const closings = Array.from(this.#clients, async ([socket, { machine, ended }]) => {
      const opened = await machine?.catch(() => undefined);
      if (opened !== undefined) await sessionOf(opened).close(graceMs).catch(this.#onError);
      // The answers that closing gave are still being gathered.
      await new Promise(setImmediate);
      hangUp(socket);
      await ended;
    });
    await Promise.all(closings);
  }

  async #openFor(options: RemoteOptions): Promise<Machine> {
    requireKnown(options, ["effects"], "a served machine");
    if (this.#isClosing) throw draining();
    const { effects = {} } = options;
    const machine = await this.#open({ effects, mode: Object.keys(effects).length > 0 ? "run" : "manual" });
    for (const name of Object.keys(SURFACE.machine)) {
      if (!OFFERED.has(name)) Object.assign(machine, { [name]: () => refuse(name) });
    }
    return machine;
  }
}

async function refuse(name: string): Promise<never> {
  throw new CursorsError("NOT_ALLOWED", `a server does not offer ${name} to its clients`);
}
