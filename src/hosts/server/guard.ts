// Who may speak to the server. Plain requests and WebSocket upgrades pass the same checks.

import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { isIPv6 } from "node:net";
import { TOKEN_PROTOCOL } from "../../rpc/socket.ts";
import { CursorsError } from "../../values/errors.ts";
import { parseOrigin, type ServerSettings } from "./options.ts";

const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"];

const digestOf = (token: string): Buffer => createHash("sha256").update(token).digest();

/** As it stands in a URL. */
export function hostNameOf(address: string): string {
  const plain = address.replace(/^::ffff:(?=\d+\.)/, "").toLowerCase();
  return isIPv6(plain) ? `[${plain}]` : plain;
}

export class Guard {
  readonly #digest: Buffer;
  readonly #hosts: ReadonlySet<string>;
  readonly #origins: readonly string[];

  constructor(token: string, { host, hosts, origins }: ServerSettings) {
    this.#digest = digestOf(token);
    this.#hosts = new Set([...LOOPBACK_NAMES, hostNameOf(host), ...hosts]);
    this.#origins = origins;
  }

  /** Keeps out the pages of other sites: by Origin, and by Host those that point a name of their own at this address. */
  requireKnownSite({ headers: { host = "", origin }, socket }: IncomingMessage): void {
    const name = parseOrigin(`http://${host}`)?.hostname;
    if (name === undefined || !(this.#hosts.has(name) || name === hostNameOf(socket.localAddress ?? "")))
      throw new CursorsError("HOST_REFUSED", `the host ${JSON.stringify(host)} is not allowed; see --allow-host`);
    if (origin === undefined || this.#origins.includes(origin) || parseOrigin(origin)?.host === host) return;
    throw new CursorsError("ORIGIN_REFUSED", `the origin ${JSON.stringify(origin)} is not allowed; see --allow-origin`);
  }

  requireToken(request: IncomingMessage): void {
    const given = tokenOf(request);
    if (given === undefined) throw new CursorsError("UNAUTHORIZED", 'give the token as "Authorization: Bearer TOKEN"');
    if (!timingSafeEqual(digestOf(given), this.#digest)) throw new CursorsError("UNAUTHORIZED", "the token is wrong");
  }
}

export function protocolsOf({ headers }: IncomingMessage): string[] {
  return headers["sec-websocket-protocol"]?.split(",").map((protocol) => protocol.trim()) ?? [];
}

function tokenOf(request: IncomingMessage): string | undefined {
  const proof = protocolsOf(request).find((protocol) => protocol.startsWith(TOKEN_PROTOCOL));
  if (proof !== undefined) return Buffer.from(proof.slice(TOKEN_PROTOCOL.length), "hex").toString();
  return request.headers.authorization?.match(/^Bearer +(\S+)$/i)?.[1];
}
