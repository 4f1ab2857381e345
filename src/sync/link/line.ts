import type { Clock } from "../../scheduler/clock.ts";
import type { Host, Socket } from "../../scheduler/host.ts";
import { encodePlain } from "../../values/encoding.ts";
import { CursorsError, messageOf } from "../../values/errors.ts";
import { readToBody, type ToBody, type ToHub } from "../frames.ts";
import { PROTOCOL_VERSION } from "../limits.ts";

/** How long a hub has to answer one who only wants a word with it. */
export const PATIENCE_MS = 5000;

export type Heard = Exclude<ToBody, { type: "challenge" | "refused" }>;

export interface LineListener {
  /** Gives the first frame. It is called again if the hub has lost its memory. */
  greet(nonce: Uint8Array): Promise<ToHub>;
  /** Any message at all, a pong included. */
  onSound?(isFrame: boolean): void;
  onFrame(frame: Heard, bytes: number): void;
  /** The line has been closed. */
  onEnd(error: CursorsError): void;
}

export function unreachable(reason: string): CursorsError {
  return new CursorsError("HUB_UNREACHABLE", `the hub is out of reach: ${reason}`);
}

/** One socket to a hub, in frames. */
export class Line {
  readonly #listener: LineListener;
  readonly #opened: Promise<void>;
  #socket: Socket | undefined;
  #nonce = "";
  #isClosed = false;

  constructor(openSocket: Host["openSocket"], address: string, listener: LineListener) {
    this.#listener = listener;
    const opening = openSocket(address, {
      onMessage: (message) => this.#hear(message),
      onClose: (reason) => this.end(unreachable(reason)),
    });
    this.#opened = opening.then(
      (socket) => {
        this.#socket = socket;
        if (this.#isClosed) socket.close();
      },
      (thrown) => this.end(unreachable(messageOf(thrown))),
    );
  }

  /** Gives the message's size. */
  send(message: ToHub | string): number {
    const encoded = typeof message === "string" ? message : encodePlain(message);
    if (!this.#isClosed) this.#socket?.send(encoded);
    return encoded.length;
  }

  close(): void {
    if (!this.#isClosed) this.#socket?.close();
    this.#isClosed = true;
  }

  end(thrown: unknown): void {
    if (this.#isClosed) return;
    this.close();
    this.#listener.onEnd(thrown instanceof CursorsError ? thrown : new CursorsError("SYNC_FAILED", messageOf(thrown)));
  }

  #hear(message: Uint8Array | string): void {
    if (this.#isClosed) return;
    this.#listener.onSound?.(typeof message !== "string");
    if (typeof message === "string") return;
    try {
      const frame = readToBody(message);
      if (frame.type === "refused") throw new CursorsError(frame.code, frame.message);
      if (frame.type === "challenge") this.#answer(frame.version, frame.nonce);
      else this.#listener.onFrame(frame, message.length);
    } catch (thrown) {
      this.end(thrown);
    }
  }

  #answer(version: number, nonce: Uint8Array): void {
    if (version !== PROTOCOL_VERSION)
      throw new CursorsError(
        "WRONG_VERSION",
        `the hub speaks version ${version} of the protocol, and this body ${PROTOCOL_VERSION}`,
      );
    const spelled = nonce.join();
    if (spelled === this.#nonce) return;
    this.#nonce = spelled;
    // The challenge may come before the host has handed over the socket.
    Promise.all([this.#listener.greet(nonce), this.#opened]).then(
      ([greeting]) => spelled === this.#nonce && this.send(greeting),
      (thrown) => this.end(thrown),
    );
  }
}

/** Greets a hub, gives its first answer, and hangs up. */
export function askOnce(
  openSocket: Host["openSocket"],
  clock: Clock,
  address: string,
  greet: LineListener["greet"],
): Promise<Heard> {
  return new Promise((resolve, reject) => {
    const cancelTimer = clock.setTimer(() => line.end(unreachable("it did not answer")), PATIENCE_MS);
    const line: Line = new Line(openSocket, address, {
      greet,
      onFrame(frame): void {
        cancelTimer();
        line.close();
        resolve(frame);
      },
      onEnd(error): void {
        cancelTimer();
        reject(error);
      },
    });
  });
}
