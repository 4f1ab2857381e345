// One end of a port. What is sent in one burst goes as one list of messages, each a name and its arguments. "ping" asks
// for an empty list, null says goodbye, and `{ fault }` says that a message was not understood.

import { type Clock, systemClock } from "../scheduler/clock.ts";
import { CursorsError, messageOf } from "../values/errors.ts";
import { Gatherer } from "./gatherer.ts";
import type { Port } from "./types.ts";

const PING = "ping";
/** Silence is counted in rounds, not by the clock, so that a computer that has slept does not give up on waking. */
const ROUNDS_OF_PATIENCE = 3;

type Message = [name: string, ...given: unknown[]];
/** What one end does with each message, by name. */
type Receiver<End> = { [Name in keyof End]: (...given: never[]) => void };

/** Sends to the end that `Other` describes. */
export type Send<Other extends Receiver<Other>> = <Name extends keyof Other & string>(
  name: Name,
  ...given: Parameters<Other[Name]>
) => void;

export class Link {
  readonly #port: Port;
  readonly #outgoing = new Gatherer<Message>((messages) => this.#post(messages));
  readonly #onLost: ((reason: CursorsError) => void)[] = [];
  #receiver: Record<string, (...given: unknown[]) => void> = {};
  #silentRounds = 0;
  #stopWatching: (() => void) | undefined;
  #loss: CursorsError | undefined;

  constructor(port: Port) {
    this.#port = port;
    port.addEventListener("message", (event) => this.#hear((event as { data: unknown }).data));
    port.addEventListener("close", () => this.end("the port was closed"));
    port.start?.();
  }

  get isLost(): boolean {
    return this.#loss !== undefined;
  }

  /** Call before the event loop turns. Once the link is lost, nothing is received and what is sent is dropped. */
  begin<Own extends Receiver<Own>, Other extends Receiver<Other>>(receiver: Own): Send<Other> {
    this.#receiver = receiver as object as Record<string, (...given: unknown[]) => void>;
    return (...message) => void (this.isLost || this.#outgoing.add(message));
  }

  onLost(listener: (reason: CursorsError) => void): void {
    if (this.#loss === undefined) this.#onLost.push(listener);
    else listener(this.#loss);
  }

  /** Tells the other end that this one is listening. */
  greet(): void {
    this.#post([]);
  }

  /** For a port that may be lost without a sign. */
  watch(patienceMs: number, clock: Clock = systemClock): this {
    this.#stopWatching = clock.setTimer(() => {
      if (++this.#silentRounds > ROUNDS_OF_PATIENCE) return this.end(`nothing was heard for ${patienceMs} ms`);
      this.watch(patienceMs, clock).#post(PING);
    }, patienceMs / ROUNDS_OF_PATIENCE);
    return this;
  }

  end(why: string): void {
    const advice = "What it had accepted goes on when it is opened again";
    this.#end(new CursorsError("CONNECTION_LOST", `the connection to the machine was lost: ${why}. ${advice}`), null);
  }

  #fail(fault: string): void {
    const problem = `the two ends did not understand each other (${fault}); they may be of different releases`;
    this.#end(new CursorsError("PROTOCOL_FAILED", problem), { fault });
  }

  #end(loss: CursorsError, goodbye: unknown): void {
    if (this.isLost) return;
    this.#loss = loss;
    this.#stopWatching?.();
    this.#outgoing.flush();
    this.#post(goodbye);
    this.#port.close();
    for (const listener of this.#onLost.splice(0)) listener(loss);
  }

  #hear(data: unknown): void {
    if (this.isLost) return;
    this.#silentRounds = 0;
    if (data === PING) this.greet();
    else if (data === null) this.end("the other end closed it");
    else if (Array.isArray(data)) this.#deliver(data);
    else this.#fail(String((data as { fault?: string } | undefined)?.fault ?? "a message was not a list"));
  }

  #deliver(messages: Message[]): void {
    try {
      for (const [name, ...given] of messages) {
        if (!Object.hasOwn(this.#receiver, name)) throw new Error(`there is no message ${JSON.stringify(name)}`);
        if (!this.isLost) this.#receiver[name](...given);
      }
    } catch (thrown) {
      this.#fail(messageOf(thrown));
    }
  }

  #post(data: unknown): void {
    try {
      this.#port.postMessage(data);
    } catch (thrown) {
      this.end(messageOf(thrown));
    }
  }
}
