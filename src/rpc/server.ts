import { CallRecords, type RecordedCall } from "../machine/call-records.ts";
import { ContinuationHandle } from "../machine/handle.ts";
import { sessionOf } from "../machine/machine.ts";
import { check } from "../machine/programs.ts";
import type { Session } from "../machine/session.ts";
import type { Machine } from "../machine/types.ts";
import { invalid } from "../machine/validate.ts";
import { retryNow } from "../outbox/retry-now.ts";
import { findContinuationKey, pruned } from "../store/continuations.ts";
import { CursorsError } from "../values/errors.ts";
import { setField } from "../values/value.ts";
import { inheritingConnections } from "./inherited-connection.ts";
import type { Link, Send } from "./link.ts";
import { type Packed, pack, unpack } from "./pack.ts";
import {
  type Answer,
  type ClientEnd,
  MODULE_WANTED,
  type Reference,
  type Request,
  readAnswer,
  type ServerEnd,
} from "./protocol.ts";
import { RemoteEffects } from "./remote-effects.ts";
import { follow, type Kind } from "./surface.ts";
import type { RemoteMachine, RemoteOptions } from "./types.ts";

/** Opens the machine for one client. Each of `options.effects` runs the client's handler of that name. */
export type Opener<Options = RemoteOptions> = (options: Options) => Promise<Machine>;

interface Opened {
  machine: Machine;
  session: Session;
  /** Kept only for a client that may go on with another server. */
  records: CallRecords | undefined;
}

/** What is kept of a call until the client releases it. */
interface Served {
  controllers: AbortController[];
  /** What to do with the answer to each of its callbacks. */
  callbacks: ((answer: Packed) => void)[];
  answer?: Promise<Packed>;
  recorded?: RecordedCall;
  /** The object that it made, or why it could not. */
  made?: { value: object } | { thrown: unknown };
}

/** One of a call's locals. The machine only ever hands these back. */
class Local {
  readonly index: number;

  constructor(index: number) {
    this.index = index;
  }
}

/** Serves one client. Resolves once the link has ended and the machine has been let go. */
export function serve<Options>(link: Link, open: Opener<Options>): Promise<void> {
  return new Promise((resolve, reject) => new Server(link, open as Opener, (ending) => ending.then(resolve, reject)));
}

class Server {
  readonly #open: Opener;
  readonly #send: Send<ClientEnd>;
  readonly #effects: RemoteEffects;
  readonly #served = new Map<number, Served>();
  readonly #held = new WeakMap<object, { number: number; kind: Kind }>();
  #opening: Promise<Opened> | undefined;
  #opened: Opened | undefined;

  constructor(link: Link, open: Opener, onEnding: (ending: Promise<void>) => void) {
    this.#open = open;
    this.#send = link.begin<ServerEnd, ClientEnd>({
      open: (options) => {
        this.#opening ??= this.#start(options);
        this.#opening.then(
          () => this.#send("opened", pack({ value: null })),
          (thrown) => this.#send("opened", pack({ thrown })),
        );
      },
      call: (number, request, earlier, repeat) => {
        const answers = earlier.map((each) => (typeof each === "number" ? this.#served.get(each)?.answer : each));
        const answer = this.#answer(number, request, answers, repeat);
        this.#servedFor(number).answer = answer;
        void answer.then((packed) => this.#send("answer", number, packed));
      },
      abort: (number, index) => this.#abort(number, index),
      calledBack: (number, turn, answer) => this.#served.get(number)?.callbacks[turn](answer),
      release: (number) => this.#release(number),
      settle: (ticket, outcomes) => {
        this.#effects.settle(unpack(outcomes));
        void this.#acknowledge(ticket);
      },
    });
    this.#effects = new RemoteEffects(this.#send);
    link.onLost(() => onEnding(this.#end()));
  }

  /** Never rejects: a failure is an answer too. */
  async #answer(number: number, request: Packed, awaited: unknown[], repeat: Packed | null): Promise<Packed> {
    const served = this.#servedFor(number);
    try {
      // Every call waits here alike, which keeps them in order.
      const opened = await this.#opening;
      if (opened === undefined) throw invalid("the machine has not been opened");
      const earlier = (awaited.length === 0 ? [] : await Promise.all(awaited)) as Packed[];
      served.recorded = opened.records?.begin(number, repeat !== null, repeat && unpack(repeat));
      const resolve = (reference: Reference): unknown => this.#resolve(opened, number, reference, earlier);
      for (const answer of earlier) readAnswer(unpack(answer, resolve));
      const [start, ...steps] = unpack<Request>(request, resolve);
      const origin = this.#held.get(start as object);
      const kind = start === opened.machine ? "machine" : start instanceof ContinuationHandle ? "handle" : origin?.kind;
      const [reached, member] = opened.session.during(served.recorded, () => follow(start, kind, steps));
      // An object that is returned can be used by the very next call.
      const value = member[0] === "object" ? reached : await reached;
      if (typeof member !== "string") {
        served.made = { value: value as object };
        this.#held.set(value as object, { number, kind: member[1] });
      }
      return this.#pack({ value, position: origin && this.#served.get(origin.number)?.recorded?.position });
    } catch (thrown) {
      served.made = { thrown };
      return this.#pack({ thrown });
    }
  }

  #abort(number: number, index: number): void {
    this.#controllerOf(number, index).abort(new Local(index));
  }

  #release(number: number): void {
    const { made, recorded } = this.#servedFor(number);
    this.#served.delete(number);
    recorded?.forget();
    // An observation that nobody can read would queue changes for ever.
    if (made && "value" in made) void (made.value as Partial<AsyncIterator<unknown>>).return?.();
  }

  async #acknowledge(ticket: number): Promise<void> {
    try {
      // The next turn stores the outcomes together with this.
      if (this.#opened?.records !== undefined) await this.#opened.session.change(() => {});
      this.#send("stored", ticket);
    } catch {
      // The client then keeps them, for the next server.
    }
  }

  async #start(packed: Packed): Promise<Opened> {
    const options = unpack<RemoteOptions>(packed);
    for (const [name, handler] of Object.entries(options?.effects ?? {})) {
      if (typeof handler === "function") setField(options.effects ?? {}, name, this.#effects.handler);
    }
    const machine = await this.#open(options);
    const session = sessionOf(machine);
    const { client } = session.body.host;
    const close = machine.close.bind(machine);
    Object.assign(machine, {
      check: async (...given) => check(...given),
      connect: inheritingConnections(session, machine.connect.bind(machine)),
      retryNow: async () => {
        session.links.retryNow();
        return session.change(retryNow);
      },
      // The calls that closing settles are answered first, since the client hangs up on hearing of the close.
      close: (...given) => close(...given).finally(() => new Promise<void>(session.body.host.defer)),
    } satisfies Partial<RemoteMachine>);
    this.#effects.begin(session);
    this.#opened = { machine, session, records: client === undefined ? undefined : new CallRecords(client) };
    return this.#opened;
  }

  /** An open machine stops before anything else can run, so that no call takes the loss for its client's doing. */
  async #end(): Promise<void> {
    const opened = this.#opened ?? (await this.#opening?.catch(() => undefined));
    await (opened?.records === undefined ? opened?.session.close(0) : opened.session.suspend());
  }

  #resolve(opened: Opened, number: number, reference: Reference, earlier: Packed[]): unknown {
    switch (reference[0]) {
      case "machine":
        return opened.machine;
      case "handle": {
        const [, id, key] = reference;
        // Once it has been pruned, its id may be another's.
        const found = opened.session.readOnce(() => findContinuationKey(opened.session.body.store, id));
        if (found !== key) throw pruned();
        return new ContinuationHandle(opened.session, key, id);
      }
      case "held":
        return readAnswer(this.#served.get(reference[1])?.made ?? { value: undefined });
      case "earlier":
        return readAnswer(unpack(earlier[reference[1]], (each) => this.#resolve(opened, number, each, [])));
      case "local":
        return new Local(reference[1]);
      case "callback":
        return (...given: unknown[]) => this.#callBack(number, reference[1], given);
      case "signal":
        if (reference[2]) this.#abort(number, reference[1]);
        return this.#controllerOf(number, reference[1]).signal;
      case "modules":
        return (name: string) => {
          if (Object.hasOwn(reference[1], name)) return reference[1][name];
          const problem = `the module ${JSON.stringify(name)} is wanted; in a batch, modules must be given as a map`;
          throw Object.assign(new CursorsError(MODULE_WANTED, problem), { module: name });
        };
    }
  }

  async #callBack(number: number, index: number, given: unknown[]): Promise<unknown> {
    const answer = await new Promise<Packed>((resolve) => {
      this.#send("callBack", number, index, this.#servedFor(number).callbacks.push(resolve) - 1, pack(given));
    });
    return readAnswer(unpack(answer, ([, local]) => new Local(local as number)));
  }

  #pack(answer: Answer): Packed {
    return pack(answer, (object) => {
      if (object instanceof ContinuationHandle) return ["handle", object.id, ContinuationHandle.keyOf(object)];
      if (object instanceof Local) return ["local", object.index];
      const held = this.#held.get(object);
      return held && ["held", held.number];
    });
  }

  #servedFor(number: number): Served {
    const served = this.#served.get(number) ?? { controllers: [], callbacks: [] };
    this.#served.set(number, served);
    return served;
  }

  #controllerOf(number: number, index: number): AbortController {
    const { controllers } = this.#servedFor(number);
    controllers[index] ??= new AbortController();
    return controllers[index];
  }
}
