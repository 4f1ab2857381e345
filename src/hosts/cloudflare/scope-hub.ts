// The Durable Object of one scope. It keeps no timer and awaits nothing between events, so it may hibernate whenever its
// bodies only ping. Cloudflare holds back what it sends until its writes are durable.

import { scopeAt } from "../../sync/address.ts";
import type { HubHost, Peer } from "../../sync/hub/host.ts";
import { Hub } from "../../sync/hub/hub.ts";
import { readHubLimits } from "../../sync/hub/limits.ts";
import { readScopeOf } from "../../sync/hub/tables.ts";
import { PING, PONG } from "../../sync/limits.ts";
import { objectDriver } from "./driver.ts";
import { type Environment, type HibernatableSocket, type ObjectState, runtime } from "./platform.ts";

const NORMAL_CLOSURE = 1000;

interface Attachment {
  scope: string;
  admitted?: { body: string; at: number };
}

export class ScopeHub {
  readonly #state: ObjectState;
  readonly #environment: Environment;
  readonly #peers = new WeakMap<HibernatableSocket, Peer>();
  #hub: Hub | undefined;
  #alarmAt = Number.POSITIVE_INFINITY;

  constructor(state: ObjectState, environment: Environment) {
    this.#state = state;
    this.#environment = environment;
    state.setWebSocketAutoResponse(new runtime.WebSocketRequestResponsePair(PING, PONG));
    void state.blockConcurrencyWhile(async () => {
      this.#alarmAt = (await state.storage.getAlarm()) ?? Number.POSITIVE_INFINITY;
    });
  }

  async fetch(request: Request): Promise<Response> {
    const scope = scopeAt(request.url);
    const hub = this.#hubOf(scope);
    const { 0: client, 1: server } = new runtime.WebSocketPair();
    this.#state.acceptWebSocket(server);
    server.serializeAttachment({ scope } satisfies Attachment);
    hub.open(this.#peerOf(server));
    return new Response(null, { status: 101, webSocket: client } as ResponseInit);
  }

  async webSocketMessage(socket: HibernatableSocket, message: ArrayBuffer | string): Promise<void> {
    const hub = this.#hubOf(attachmentOf(socket).scope);
    await hub.receive(this.#peerOf(socket), typeof message === "string" ? message : new Uint8Array(message));
  }

  async webSocketClose(socket: HibernatableSocket): Promise<void> {
    const peer = this.#peerOf(socket);
    peer.close();
    const hub = this.#hubOf(attachmentOf(socket).scope);
    // An object that this has woken may not be given the socket at all, and must still count its leases from now.
    await Promise.all([hub.close(peer), hub.upkeep()]);
  }

  webSocketError(socket: HibernatableSocket): Promise<void> {
    return this.webSocketClose(socket);
  }

  async alarm(): Promise<void> {
    this.#alarmAt = Number.POSITIVE_INFINITY;
    await this.#hubOf(readScopeOf(objectDriver(this.#state.storage))).upkeep();
  }

  #hubOf(scope: string): Hub {
    if (this.#hub !== undefined) return this.#hub;
    const { storage } = this.#state;
    const host = {
      scope,
      ...readSettings(this.#environment),
      driver: objectDriver(storage),
      transact: (work: () => void) => storage.transactionSync(work),
      storedBytes: () => storage.sql.databaseSize,
      now: Date.now,
      wakeBy: (at: number): void => {
        // Setting an alarm is billed as writing a row. One that is overdue may have been given up on.
        if (at >= this.#alarmAt && this.#alarmAt > Date.now()) return;
        this.#alarmAt = at;
        void storage.setAlarm(at);
      },
      gather: async () => {},
      report: console.error,
    };
    this.#hub = new Hub(
      host,
      this.#state.getWebSockets().map((socket) => this.#peerOf(socket)),
    );
    return this.#hub;
  }

  #peerOf(socket: HibernatableSocket): Peer {
    const known = this.#peers.get(socket);
    if (known !== undefined) return known;
    const attachment = attachmentOf(socket);
    const peer: Peer = {
      send: (frame) => unlessClosed(() => socket.send(frame)),
      close: () => unlessClosed(() => socket.close(NORMAL_CLOSURE)),
      pingedAt: () => this.#state.getWebSocketAutoResponseTimestamp(socket)?.getTime() ?? 0,
      admitted: () => attachment.admitted,
      noteAdmitted(body, at): void {
        attachment.admitted = { body, at };
        socket.serializeAttachment(attachment);
      },
    };
    this.#peers.set(socket, peer);
    return peer;
  }
}

export function readSettings({ HUB_TOKEN, HUB_LIMITS }: Environment): Pick<HubHost, "ownerToken" | "limits"> {
  if (!HUB_TOKEN) throw new Error("This hub has no token yet. Give it one with `wrangler secret put HUB_TOKEN`.");
  const limits = readHubLimits(typeof HUB_LIMITS === "string" ? JSON.parse(HUB_LIMITS) : HUB_LIMITS);
  return { ownerToken: HUB_TOKEN, limits };
}

function attachmentOf(socket: HibernatableSocket): Attachment {
  return socket.deserializeAttachment() as Attachment;
}

/** A socket that has closed throws, and the object is told of that by itself. */
function unlessClosed(use: () => void): void {
  try {
    use();
  } catch {}
}
