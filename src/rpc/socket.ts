// The RPC over a WebSocket: each message is one binary frame of CBOR. It needs only what a browser's WebSocket has.

import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { invalid, requireKnown } from "../machine/validate.ts";
import { readToken } from "../sync/tokens.ts";
import { decodeValue, encodeValue } from "../values/encoding.ts";
import { CursorsError } from "../values/errors.ts";
import type { Value } from "../values/value.ts";
import { connectMachine } from "./connect.ts";
import { type PortOptions, readPatienceMs } from "./patience.ts";
import type { Port, RemoteMachine, RemoteOptions } from "./types.ts";

export const RPC_PATH = "/rpc";
export const RPC_PROTOCOL = "cursors.rpc.1";
/** A browser can set no header but the list of protocols, and a URL ends up in logs. The token follows this, in hex. */
export const TOKEN_PROTOCOL = "cursors.token.";
/** Room for the largest value that a machine takes by default, with its escapes. */
export const MESSAGE_BYTES = 64 * 2 ** 20;

export interface StandardSocket {
  binaryType: string;
  readonly bufferedAmount: number;
  send(data: Uint8Array): void;
  close(): void;
  addEventListener(type: "open" | "message" | "error" | "close", listener: (event: object) => void): void;
}

export interface ServerClientOptions extends PortOptions, Pick<RemoteOptions, "effects"> {
  token: string;
}

/** `hangUp` must end the socket even if the other end has stopped reading. */
export function portOf(socket: StandardSocket, hangUp: () => void): Port {
  socket.binaryType = "arraybuffer";
  // It is closed next.
  socket.addEventListener("error", () => {});
  return {
    postMessage(message): void {
      if (socket.bufferedAmount > 2 * MESSAGE_BYTES) throw new Error("the other end has stopped reading");
      socket.send(encodeValue(message as Value));
    },
    addEventListener(type, listener): void {
      socket.addEventListener(type, (event) => listener(type === "message" ? { data: readFrame(event) } : event));
    },
    close: hangUp,
  };
}

function readFrame({ data }: { data?: unknown }): unknown {
  if (!(data instanceof ArrayBuffer)) return { fault: "a frame was text, not binary" };
  try {
    return decodeValue(new Uint8Array(data));
  } catch {
    return { fault: "a frame was not CBOR" };
  }
}

/** Uses the machine of the server at `url`, through the socket that `dial` makes. */
export async function connectThrough(
  dial: (address: string, protocols: string[]) => [socket: StandardSocket, hangUp: () => void],
  url: string,
  options: ServerClientOptions,
): Promise<RemoteMachine> {
  requireKnown(options, ["token", "effects", "patience"], "connectToServer");
  const { token, ...rest } = options;
  const address = rpcAddressOf(url);
  const patienceMs = readPatienceMs(rest.patience);
  const proof = TOKEN_PROTOCOL + bytesToHex(utf8ToBytes(readToken(token, "token")));
  const [socket, hangUp] = dial(address.href, [RPC_PROTOCOL, proof]);
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    await new Promise((resolve, reject) => {
      timer = setTimeout(() => reject(refusal(address, `nothing was heard for ${patienceMs} ms`)), patienceMs);
      socket.addEventListener("open", resolve);
      socket.addEventListener("error", ({ message }: { message?: string }) => reject(refusal(address, message)));
    });
    return await connectMachine(portOf(socket, hangUp), rest);
  } catch (thrown) {
    hangUp();
    throw thrown;
  } finally {
    clearTimeout(timer);
  }
}

function rpcAddressOf(url: string): URL {
  const address = URL.canParse(url) ? new URL(url) : undefined;
  if (address === undefined || !/^(http|ws)s?:$/.test(address.protocol))
    throw invalid("the address of a server must begin with http:// or https://");
  if (address.username || address.password || address.search || address.hash)
    throw invalid("the address of a server takes no password, query or fragment; give the token as an option");
  return new URL(address.href.replace(/^http/, "ws").replace(/(\/|\/rpc)?$/, RPC_PATH));
}

/** A browser never says why. */
function refusal({ host }: URL, why = ""): CursorsError {
  if (why.endsWith(": 401")) return new CursorsError("UNAUTHORIZED", `the server at ${host} refused the token`);
  return new CursorsError("CONNECTION_FAILED", `cannot connect to the server at ${host}${why && `: ${why}`}`);
}
