import { type Host, libraryError } from "../lua/index.ts";
import { byteStringToText } from "../lua/syntax/byte-text.ts";
import type { StepLimits } from "./limits.ts";
import type { Intent, TaskPacket } from "./packet.ts";

/** Roughly what a line costs to store, besides its text. */
const LINE_OVERHEAD_BYTES = 48;

/** What primitives can reach during one step, and where their intents gather. */
export class StepHost implements Host {
  readonly packet: TaskPacket;
  readonly limits: StepLimits;
  readonly now: () => number;
  readonly intents: Intent[] = [];
  /** The children that this step has started, and the bytes that they were given. */
  readonly started = { count: 0, bytes: 0 };
  /** The same for its other intents, less its log. */
  readonly intended = { count: 0, bytes: 0, observations: 0 };
  /** How often an earlier run of this step printed each line. */
  printedBefore: Map<string, number> | undefined;
  #logBytes = 0;

  constructor(packet: TaskPacket, limits: StepLimits, now: () => number) {
    this.packet = packet;
    this.limits = limits;
    this.now = now;
  }

  log(line: string): void {
    const logBytes = this.#logBytes + line.length + LINE_OVERHEAD_BYTES;
    if (logBytes > this.limits.logBytesPerStep) {
      throw libraryError(
        `one step printed more than its limit of ${this.limits.logBytesPerStep} bytes without waiting`,
      );
    }
    this.#logBytes = logBytes;
    const message = byteStringToText(line);
    const owed = this.printedBefore?.get(message) ?? 0;
    if (owed > 0) this.printedBefore?.set(message, owed - 1);
    else this.intents.push({ kind: "log", message });
  }
}
