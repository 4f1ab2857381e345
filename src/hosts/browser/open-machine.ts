import { invalid, readChoice, readName, requireObject } from "../../machine/validate.ts";
import { Client } from "../../rpc/client.ts";
import { machineOf } from "../../rpc/connect.ts";
import type { RemoteMachine } from "../../rpc/types.ts";
import { CursorsError } from "../../values/errors.ts";
import { holdLock, nameOf } from "./locks.ts";
import { Membership } from "./membership.ts";
import { type BrowserOptions, type Place, STORAGES } from "./options.ts";

export interface BrowserMachine extends RemoteMachine {
  /** The whole database as a SQLite file, which Node can open and `importFrom` can take. */
  exportDatabase(): Promise<Uint8Array<ArrayBuffer>>;
}

/** Opens a body in this origin's storage, making it if need be, and starts resuming its continuations in a Worker. */
export async function openMachine(options: BrowserOptions): Promise<BrowserMachine> {
  requireObject(options, "the options of openMachine");
  if (!isSecureContext) {
    throw new CursorsError("STORAGE_UNAVAILABLE", "a machine needs a secure context: a page on https, or on localhost");
  }
  // In hex like any worker's, so that Node knows at once that this one has gone from an exported database.
  const token = crypto.randomUUID().replaceAll("-", "");
  const place = readPlace(options, token);
  const { importFrom, ...lasting } = options;
  const client = new Client(lasting, { importFrom });
  const ending = new AbortController();
  const { signal } = ending;
  await holdLock(nameOf(place, "client", token), signal).catch((thrown) => {
    throw new CursorsError("STORAGE_UNAVAILABLE", `this page may not use storage: ${thrown.message}`, {
      cause: thrown,
    });
  });

  let membership = new Membership(place, client, token);
  if (place.storage !== "memory") {
    // A browser may ask the user, so this is not waited for. Only a page may ask, and not a Worker of the application.
    void navigator.storage.persist?.();
    // A frozen page's Worker is frozen too, and would keep every other tab waiting.
    globalThis.document?.addEventListener("freeze", () => membership.leave(), { signal });
    const rejoin = (): void => {
      membership.leave();
      membership = new Membership(place, client, token);
    };
    globalThis.document?.addEventListener("resume", rejoin, { signal });
  }
  const letGo = client.ended.then(() => {
    membership.leave();
    ending.abort();
  });
  const machine = await machineOf<BrowserMachine>(client, letGo);
  // If storage fails just then, the retries keep their own times.
  addEventListener("online", () => machine.retryNow().catch(() => {}), { signal });
  return machine;
}

/** A body in memory is shared with nobody, so it gets a name of its own. */
function readPlace({ path, storage }: BrowserOptions, token: string): Place {
  const isInMemory = readName(path, "path") === ":memory:";
  const chosen = readChoice(storage ?? (isInMemory ? "memory" : "opfs-sahpool"), STORAGES, "storage");
  if (isInMemory && chosen !== "memory") throw invalid(`the path ":memory:" cannot be in the storage "${chosen}"`);
  return { path: chosen === "memory" ? token : path, storage: chosen };
}
