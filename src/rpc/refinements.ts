// The few members of the client's objects that are more than one call each.

import { machineClosed } from "../machine/closed.ts";
import type { Facet } from "../machine/types.ts";
import { invalid } from "../machine/validate.ts";
import { withinFacet } from "../machine/within-facet.ts";
import { setField } from "../values/value.ts";
import { MODULE_WANTED } from "./protocol.ts";
import type { Batch, Method, Proxies, Remote } from "./proxies.ts";
import type { Kind } from "./surface.ts";

const DONE: IteratorResult<unknown> = { done: true, value: undefined };

const codeOf = (thrown: unknown): unknown => (thrown as { code?: unknown } | undefined)?.code;

export function refine(kind: Kind, proxy: Remote, proxies: Proxies, isBatched: boolean): void {
  if (kind === "machine") refineMachine(proxy, proxies, isBatched);
  else if (kind === "handle") refineHandle(proxy, proxies, isBatched);
  else if (kind === "iterator") refineIterator(proxy, proxies);
  else if (kind === "space" || kind === "facet") {
    const { facet } = proxy;
    proxy.facet = (work, options) =>
      typeof work === "function" ? withinFacet(() => facet(options) as Facet, work as Method) : facet(work);
  }
}

function refineMachine(machine: Remote, proxies: Proxies, isBatched: boolean): void {
  const { mailbox, transaction, upgrade, close } = machine;
  const { client } = proxies;
  machine.mailbox = (address, options) => Object.assign(mailbox(address, options) as object, { address });
  // A promise made here would not stop a batch, so the server is left to refuse what stands in for the function.
  machine.transaction = (steps) => transaction(typeof steps === "function" ? null : steps);
  machine.install = findingModules(machine.install, proxies, isBatched);
  machine.check = findingModules(machine.check, proxies, isBatched);
  machine.upgrade = (program, options) => withSource(program, (to) => upgrade(to, options), proxies, isBatched);
  machine.close = async (options) => {
    try {
      await close(options);
    } catch (thrown) {
      if (String(codeOf(thrown)).startsWith("INVALID_")) throw thrown;
      const hadEnded = client.hasEnded;
      client.end(machineClosed());
      if (!hadEnded) throw thrown;
    }
    client.end(machineClosed());
  };
  machine.batch = async (build) => {
    if (typeof build !== "function") throw invalid("batch needs a function that makes the calls");
    const batch: Batch = { promises: [] };
    const built = (build as Method)(proxies.machine(batch));
    // A promise made from those of the batch fails with them, and would be reported a second time.
    Promise.resolve(built).catch(() => {});
    await Promise.all(batch.promises);
    return built;
  };
}

function refineHandle(handle: Remote, proxies: Proxies, isBatched: boolean): void {
  const { upgrade, fork } = handle;
  handle.upgrade = (program, options) => withSource(program, (to) => upgrade(to, options), proxies, isBatched);
  handle.fork = (options) => {
    const program = (options as { program?: unknown } | undefined)?.program;
    if (program === undefined) return fork(options);
    return withSource(program, (to) => fork({ ...(options as object), program: to }), proxies, isBatched);
  };
}

/** For a program that may be given as source, with its modules beside it. */
function withSource(program: unknown, send: Method, proxies: Proxies, isBatched: boolean): unknown {
  return findingModules((_, given) => send(given), proxies, isBatched)(undefined, program);
}

/** The compiler cannot wait for a function on another thread, so it is run again for each module that it asks for. */
function findingModules(compile: Method, proxies: Proxies, isBatched: boolean): Method {
  return (source, options) => {
    const find = (options as { modules?: unknown } | undefined)?.modules;
    if (typeof find !== "function") return compile(source, options);
    const known = {};
    const modules = proxies.standIn(["modules", known]);
    const attempt = (): Promise<unknown> => compile(source, { ...(options as object), modules }) as Promise<unknown>;
    const supply = (thrown: unknown): Promise<unknown> => {
      if (codeOf(thrown) !== MODULE_WANTED) throw thrown;
      const { module } = thrown as { module: string };
      setField(known, module, find(module));
      return attempt().catch(supply);
    };
    return isBatched ? attempt() : attempt().catch(supply);
  };
}

/** Asking for an item tells the server that the one before has arrived, so only one is asked for at a time. */
function refineIterator(iterator: Remote, proxies: Proxies): void {
  const { next, return: end } = iterator;
  let last: Promise<unknown> = Promise.resolve();
  let isOver = false;

  async function ask(): Promise<IteratorResult<unknown>> {
    let item = DONE;
    try {
      if (!isOver) item = (await next()) as IteratorResult<unknown>;
      return item;
    } finally {
      if (item.done && !isOver) proxies.release(iterator);
      isOver ||= item.done === true;
    }
  }

  Object.assign(iterator, {
    [Symbol.asyncIterator]: () => iterator,
    next(): Promise<unknown> {
      const item = last.then(ask);
      last = item.catch(() => {});
      return item;
    },
    async return(value: unknown): Promise<unknown> {
      if (!isOver) {
        isOver = true;
        // As with a machine on this thread, leaving a loop never fails.
        await Promise.allSettled([end(), last]);
        proxies.release(iterator);
      }
      return { done: true, value };
    },
  });
}
