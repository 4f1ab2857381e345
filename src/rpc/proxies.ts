// The client's objects, built from the surface.

import { CursorsError } from "../values/errors.ts";
import type { Call, Client } from "./client.ts";
import { OpenConnections } from "./open-connections.ts";
import { type Packed, pack, unpack } from "./pack.ts";
import type { Answer, Reference, Step } from "./protocol.ts";
import { refine } from "./refinements.ts";
import { type Kind, type Member, SURFACE } from "./surface.ts";

export type Method = (...given: unknown[]) => unknown;
export type Remote = Record<string, Method>;

/** The calls of one batch so far. */
export interface Batch {
  last?: Call;
  promises: Promise<unknown>[];
}

/** How the server finds an object. */
interface Route {
  start: object;
  steps: Step[];
  batch?: Batch;
}

/** The calls that must be made again for as long as an object is in use. The first one made it. */
type Making = [Call, ...Call[]];

const QUIET_CODES = ["MACHINE_CLOSED", "FACET_ENDED"];

export class Proxies {
  readonly client: Client;
  /** A call stands for its answer, which the server may not have yet. */
  readonly #references = new WeakMap<object, Reference | Call>();
  readonly #makings = new WeakMap<object, Making>();
  readonly #held = new Map<number, WeakRef<object>>();
  readonly #connections = new OpenConnections();
  /** A facet is in use until it ends. A new server that had not made it again would not end it with its parent. */
  readonly #openFacets = new Map<object, { parent: object; inner: Set<object> }>();
  readonly #collected = new FinalizationRegistry((making: Making) => this.#release(making));

  constructor(client: Client) {
    this.client = client;
  }

  machine(batch?: Batch): Remote {
    return this.#build("machine", {}, { start: this.standIn(["machine"]), steps: [], batch });
  }

  /** Gives an object that is sent as this reference. */
  standIn(reference: Reference | Call, object: object = {}): object {
    this.#references.set(object, reference);
    return object;
  }

  /** Lets go of an object without waiting for the garbage collector. */
  release(proxy: object): void {
    this.#release(this.#makings.get(proxy) as Making);
  }

  #release(making: Making): void {
    this.#held.delete(making[0].number);
    for (const call of making) this.client.release(call);
  }

  #build(kind: Kind, into: object, route: Route = { start: into, steps: [] }): Remote {
    const proxy = into as Record<string, unknown>;
    const onward = (step: Step): Route => ({ ...route, steps: [...route.steps, step] });
    for (const [name, member] of Object.entries(SURFACE[kind])) {
      if (member[0] === "property") proxy[name] = this.#build(member[1] as Kind, {}, onward([name]));
      else proxy[name] = (...given: unknown[]) => this.#use(member, onward([name, given]));
    }
    refine(kind, proxy as Remote, this, route.batch !== undefined);
    return proxy as Remote;
  }

  #use(member: Member, route: Route): unknown {
    if (typeof member === "string" || member[0] === "promise") return this.#ask(member, route);
    if (member[0] === "view") return this.#build(member[1], {}, route);
    const call = this.#start({ ...route, batch: undefined }, undefined);
    const made = this.#hold(member[1], call, ["held", call.number]);
    if (member[1] === "facet") {
      this.#openFacets.set(made, { parent: route.start, inner: new Set() });
      this.#openFacets.get(route.start)?.inner.add(made);
    }
    return made;
  }

  #noteEnded(facet: object): void {
    const open = this.#openFacets.get(facet);
    if (open === undefined) return;
    this.#openFacets.delete(facet);
    this.#openFacets.get(open.parent)?.inner.delete(facet);
    for (const inner of open.inner) this.#noteEnded(inner);
  }

  #ask(member: Member, route: Route): Promise<unknown> {
    let call: Call | undefined;
    const promise = new Promise((resolve, reject) => {
      call = this.#start(route, (packed) => {
        const answer = this.#conclude(member, route, call as Call, packed);
        if (!("thrown" in answer)) return resolve(answer.value);
        const isQuiet = answer.thrown instanceof CursorsError && QUIET_CODES.includes(answer.thrown.code);
        if (isQuiet && member === "wait") promise.catch(() => {});
        reject(answer.thrown);
      });
    });
    const { batch } = route;
    if (batch === undefined) return promise;
    // A call that could not even be packed must stop the rest, as any other failure does.
    batch.last = call ?? { ...NOT_SENT, earlier: [], locals: [] };
    batch.promises.push(promise);
    promise.catch(() => {});
    this.#build("handle", this.standIn(batch.last, promise), { start: promise, steps: [], batch });
    return promise;
  }

  #start({ start, steps, batch }: Route, onAnswer: Call["onAnswer"]): Call {
    const earlier = batch?.last === undefined ? [] : [batch.last];
    const locals: unknown[] = [];
    const request = pack([start, ...steps], (object) => {
      if (object instanceof AbortSignal) return ["signal", locals.push(object) - 1, object.aborted];
      if (typeof object === "function") return ["callback", locals.push(object) - 1];
      const reference = this.#references.get(object);
      if (reference === undefined) return undefined;
      locals.push(object);
      return Array.isArray(reference) ? reference : ["earlier", earlier.push(reference) - 1];
    });
    return this.client.start({ request, earlier, locals, onAnswer });
  }

  #conclude(member: Member, { start }: Route, call: Call, packed: Packed | Error): Answer {
    const answer: Answer =
      packed instanceof Error ? { thrown: packed } : unpack(packed, (each) => this.#resolve(member, call, each));
    const making = this.#makings.get(start);
    if (making !== undefined && "value" in answer) making[0].position = answer.position ?? making[0].position;
    if (making?.length === 1 && member === "end") {
      making.push(call);
      this.#noteEnded(start);
      this.#connections.noteClosed(making[0]);
      // Or the call would keep its own object from being collected.
      call.locals.length = 0;
    } else if (!this.#held.has(call.number)) this.client.release(call);
    return answer;
  }

  #resolve(member: Member, call: Call, reference: Reference): unknown {
    if (reference[0] === "handle") return this.#build("handle", this.standIn(reference, { id: reference[1] }));
    if (reference[0] === "held") {
      // A new server makes a promised object again only in its own time, so those who use it wait for its call.
      return reference[1] === call.number
        ? this.#hold(member[1] as Kind, call, call)
        : this.#held.get(reference[1])?.deref();
    }
    const local = call.locals[reference[1] as number];
    return local instanceof AbortSignal ? local.reason : local;
  }

  #hold(kind: Kind, call: Call, reference: Reference | Call): Remote {
    const proxy = this.#build(kind, this.standIn(reference));
    const making: Making = [call];
    this.#makings.set(proxy, making);
    this.#held.set(call.number, new WeakRef(proxy));
    this.#collected.register(proxy, making);
    if (kind === "connection") this.#connections.noteOpened(call, proxy);
    return proxy;
  }
}

const NOT_SENT = {
  number: 0,
  request: pack(null),
  onAnswer: undefined,
  answer: pack({ thrown: new CursorsError("INVALID_VALUE", "an earlier call of the batch could not be sent") }),
};
