// The client's book of calls. It has those that are unanswered, and those that made an object which is still in use.
// Given a new server it makes them all again, in their order, and the server's records keep any from being applied twice.

import { CursorsError } from "../values/errors.ts";
import { Handlers } from "./handlers.ts";
import type { Link, Send } from "./link.ts";
import { type Packed, pack, unpack } from "./pack.ts";
import type { Answer, ClientEnd, ServerEnd } from "./protocol.ts";
import type { RemoteOptions } from "./types.ts";

export interface Call {
  readonly number: number;
  readonly request: Packed;
  /** The calls whose answers it needs first. */
  earlier: Call[];
  /** Its signals, its callbacks and what they gave, and the objects that must outlast it. */
  readonly locals: unknown[];
  /** Told the first answer, or why there will be none. */
  onAnswer: ((answer: Packed | Error) => void) | undefined;
  answer?: Packed;
  /** How far the iterator that it made has come, or whether its connection is open. */
  position?: unknown;
  wasSent?: boolean;
  /** Whether the present server has yet to answer it. */
  isOwed?: boolean;
  /** So that a callback runs once, however many servers ask for it. */
  callbacks?: Promise<Packed>[];
  stopListening?: () => void;
}

export class Client {
  /** Settles with the first server's answer to the opening. */
  readonly opened: Promise<void>;
  /** Resolves when the client has ended for good. */
  readonly ended: Promise<void>;
  hasOpened = false;
  readonly #calls = new Map<number, Call>();
  readonly #handlers: Handlers;
  #options: Packed;
  #lastNumber = 0;
  #link: Link | undefined;
  #send: Send<ServerEnd> = () => {};
  #failure: Error | undefined;
  #onOpened!: () => void;
  #onEnded!: () => void;

  /** `once` has the options that are given only until an opening has succeeded. */
  constructor(options: RemoteOptions, once: object = {}) {
    if ("clock" in options && options.clock !== undefined) {
      throw new CursorsError("INVALID_ARGUMENT", "clock cannot be given to a machine on another thread");
    }
    const lasting = pack(options);
    this.#options = pack({ ...options, ...once });
    this.#handlers = new Handlers(options.effects ?? {});
    this.ended = new Promise((resolve) => {
      this.#onEnded = resolve;
    });
    this.opened = new Promise((resolve, reject) => {
      this.#onOpened = () => {
        this.#options = lasting;
        this.hasOpened = true;
        resolve();
      };
      void this.ended.then(() => reject(this.#failure));
    });
  }

  get hasEnded(): boolean {
    return this.#failure !== undefined;
  }

  /** Goes on with the server at the other end of this link. Between links, calls wait. */
  attach(link: Link): void {
    if (this.hasEnded) link.end("the client has ended");
    if (link.isLost) return;
    this.#link?.end("the client has moved on");
    const handlers = this.#handlers;
    const send = link.begin<ClientEnd, ServerEnd>({
      opened: (answer) => this.#noteOpened(unpack(answer)),
      answer: (number, answer) => this.#noteAnswer(number, answer),
      callBack: (number, index, turn, given) => {
        const call = this.#calls.get(number) as Call;
        call.callbacks ??= [];
        call.callbacks[turn] ??= runCallback(call.locals, index, unpack(given));
        void call.callbacks[turn].then((answer) => send("calledBack", number, turn, answer));
      },
      perform: (offers) => handlers.perform(unpack(offers)),
      signal: (id, attempt, reason) => handlers.signal(id, attempt, unpack(reason)),
      stored: (ticket) => handlers.forget(ticket),
    });
    this.#link = link;
    this.#send = send;
    handlers.changeServer(send);
    send("open", this.#options);
    for (const call of this.#calls.values()) this.#make(call);
  }

  /** Rejects every call, now and from now on. */
  end(reason: Error): void {
    if (this.hasEnded) return;
    this.#failure = reason;
    this.#link?.end(reason.message);
    this.#handlers.dropAll(reason);
    for (const call of this.#calls.values()) {
      call.onAnswer?.(reason);
      this.release(call);
    }
    this.#onEnded();
  }

  /** The call stays in the book until it is released. */
  start(parts: Pick<Call, "request" | "earlier" | "locals" | "onAnswer">): Call {
    const call: Call = { number: ++this.#lastNumber, ...parts };
    if (this.hasEnded) {
      queueMicrotask(() => call.onAnswer?.(this.#failure as Error));
      return call;
    }
    this.#calls.set(call.number, call);
    const signals = call.locals.filter((local) => local instanceof AbortSignal);
    if (signals.length > 0) {
      const onAbort = (): void => this.#sendAborts(call);
      for (const signal of signals) signal.addEventListener("abort", onAbort);
      call.stopListening = () => {
        for (const signal of signals) signal.removeEventListener("abort", onAbort);
      };
    }
    this.#make(call);
    return call;
  }

  release(call: Call): void {
    if (!this.#calls.delete(call.number)) return;
    call.stopListening?.();
    call.earlier = [];
    call.isOwed = false;
    this.#send("release", call.number);
  }

  #make(call: Call): void {
    if (this.#link?.isLost !== false) return;
    const earlier = call.earlier.map(({ isOwed, number, answer }) => (isOwed ? number : (answer as Packed)));
    this.#send("call", call.number, call.request, earlier, call.wasSent ? pack(call.position) : null);
    call.wasSent = true;
    call.isOwed = true;
    this.#sendAborts(call);
  }

  #sendAborts({ number, locals }: Call): void {
    for (const [index, local] of locals.entries()) {
      if (local instanceof AbortSignal && local.aborted) this.#send("abort", number, index);
    }
  }

  #noteOpened(answer: Answer): void {
    if ("thrown" in answer) {
      this.end(answer.thrown as Error);
      return;
    }
    this.#handlers.dropUnoffered();
    this.#onOpened();
  }

  #noteAnswer(number: number, answer: Packed): void {
    const call = this.#calls.get(number);
    if (call === undefined) return;
    const { onAnswer } = call;
    call.isOwed = false;
    call.onAnswer = undefined;
    call.answer ??= answer;
    onAnswer?.(answer);
  }
}

/** What it gives or throws stays here, so it may be anything, and reaches the caller as the same object. */
async function runCallback(locals: unknown[], index: number, given: unknown[]): Promise<Packed> {
  const marker = {};
  const keep = (field: string, local: unknown): Packed =>
    pack({ [field]: marker }, (object) => (object === marker ? ["local", locals.push(local) - 1] : undefined));
  try {
    return keep("value", await (locals[index] as (...given: unknown[]) => unknown)(...given));
  } catch (thrown) {
    return keep("thrown", thrown);
  }
}
