// Keeps one socket open to a hub, with its pulse and its conversation, and opens another when that is lost.

import { lacksRight } from "../../dataspace/shared/scopes.ts";
import { RANDOM_RANGE } from "../../scheduler/host.ts";
import type { CursorsError } from "../../values/errors.ts";
import type { Hello } from "../frames.ts";
import { helloText, type Signer } from "../seals.ts";
import { Conversation } from "./conversation.ts";
import { type Heard, Line } from "./line.ts";
import { Pulse } from "./pulse.ts";
import { readProgress } from "./resume.ts";
import type { Surroundings } from "./surroundings.ts";

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 5000;

export interface LinkSettings {
  address: string;
  scope: string;
  token: string | undefined;
  offer: readonly string[];
}

export interface DiallerListener {
  onCaughtUp(): void;
  /** News has been stored, or a beat has passed. */
  onStir(): void;
  /** Another socket will be tried, unless the dialler is now told to hang up. */
  onLost(error: CursorsError, heardAt: number): void;
}

export async function helloOf(
  { scope, token }: LinkSettings,
  { id, sign }: { id: string; sign: Signer },
  nonce: Uint8Array,
  progress: Pick<Hello, "sequence" | "mark">,
): Promise<Hello> {
  return { type: "hello", body: id, token, nonce, ...progress, signature: await sign(helloText(scope, nonce)) };
}

export function requireRights({ scope, offer }: LinkSettings, frame: Heard): void {
  if ("rights" in frame && offer.length > 0 && !frame.rights.includes("exec")) throw lacksRight(scope, "exec");
}

export class Dialler {
  conversation: Conversation | undefined;
  readonly #around: Surroundings;
  readonly #settings: LinkSettings;
  readonly #listener: DiallerListener;
  #line: Line | undefined;
  #pulse: Pulse | undefined;
  #retry: { at: number; cancel(): void } | undefined;
  #hasCaughtUp = false;
  #failures = 0;

  constructor(around: Surroundings, settings: LinkSettings, listener: DiallerListener) {
    this.#around = around;
    this.#settings = settings;
    this.#listener = listener;
  }

  get heardAt(): number | undefined {
    return this.#pulse?.heardAt;
  }

  get retryAt(): number | undefined {
    return this.#retry?.at;
  }

  dial(): void {
    const around = this.#around;
    const { body, key } = around;
    const { onCaughtUp, onStir } = this.#listener;
    const line: Line = new Line(body.host.openSocket, this.#settings.address, {
      greet: async (nonce) => {
        this.#endConversation();
        return helloOf(this.#settings, around, nonce, readProgress(body.store, key));
      },
      onSound: (isFrame) => pulse.noteSound(isFrame),
      onFrame: (frame, bytes) => {
        if (frame.type === "news") this.conversation?.hear(frame, bytes);
        if (frame.type !== "welcome" || this.conversation !== undefined) return;
        requireRights(this.#settings, frame);
        pulse.execLeaseMs = frame.execLeaseMs;
        this.conversation = new Conversation(around, frame, {
          send: (sent) => line.send(sent),
          onCaughtUp: () => {
            this.#hasCaughtUp = true;
            onCaughtUp();
          },
          onStored: onStir,
          onFault: (thrown) => line.end(thrown),
        });
      },
      onEnd: (error) => this.#noteLost(error, pulse.heardAt),
    });
    const pulse = new Pulse(around, line, this.#pulse?.slack ?? 1, {
      onBeat: onStir,
      isOwed: () => this.conversation?.isOwed ?? true,
    });
    this.#line = line;
    this.#pulse = pulse;
    this.#retry = undefined;
    this.#hasCaughtUp = false;
  }

  /** For when the network has come back. */
  retryNow(): void {
    if (this.#retry === undefined) return;
    this.#retry.cancel();
    this.dial();
  }

  /** For when something has committed. */
  look(): void {
    this.conversation?.look();
    if (this.#line !== undefined) this.#pulse?.adjust();
  }

  /** Gives up the socket, and tries another. */
  fail(thrown: unknown): void {
    this.#line?.end(thrown);
  }

  hangUp(): void {
    this.#retry?.cancel();
    this.#endConversation();
    this.#pulse?.stop();
    this.#line?.close();
    this.#line = this.#retry = undefined;
  }

  #endConversation(): void {
    this.conversation?.end();
    this.conversation = undefined;
  }

  #noteLost(error: CursorsError, heardAt: number): void {
    const { clock, host } = this.#around.body;
    this.hangUp();
    // A hub that admits the body and then refuses it is not to be pressed.
    this.#failures = this.#hasCaughtUp && error.code === "HUB_UNREACHABLE" ? 0 : this.#failures + 1;
    const longestMs = Math.min(FIRST_RETRY_MS * 2 ** this.#failures, LONGEST_RETRY_MS);
    const delayMs = Math.ceil(longestMs * (1 - host.random() / RANDOM_RANGE / 2));
    this.#retry = { at: clock.now() + delayMs, cancel: clock.setTimer(() => this.dial(), delayMs) };
    this.#listener.onLost(error, heardAt);
  }
}
