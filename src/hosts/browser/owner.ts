// Runs in the Worker that has the database. Each client, in whichever tab, gets a machine of its own here, with its own
// options and handlers. So a tab is to a body in the browser what a process is to a body on Node.

import { deleteRecordsOf } from "../../machine/call-records.ts";
import { releaseUnserved } from "../../machine/handover.ts";
import { sessionOf, startMachine } from "../../machine/machine.ts";
import type { Session } from "../../machine/session.ts";
import { readSettings } from "../../machine/settings.ts";
import type { Duration, Machine } from "../../machine/types.ts";
import type { Link } from "../../rpc/link.ts";
import { serve } from "../../rpc/server.ts";
import { identify } from "../../store/format.ts";
import { explainFault, isStorageFault } from "../../store/storage-error.ts";
import { Store } from "../../store/store.ts";
import { CursorsError } from "../../values/errors.ts";
import type { WasmDriver } from "./driver.ts";
import { SharedDatabase } from "./host.ts";
import { listHolders, nameOf, whenReleased } from "./locks.ts";
import type { BrowserOptions, Place } from "./options.ts";
import { loadSqlite } from "./sqlite.ts";
import { openStorage } from "./storage.ts";
import { exportDatabase, importDatabase } from "./transfer.ts";

interface Database {
  driver: WasmDriver;
  shared: SharedDatabase;
  /** For the owner's own writes. */
  store: Store;
}

interface Service {
  link: Link;
  ended: Promise<unknown>;
}

export class Owner {
  /** Rejects if the database cannot be opened, and every client is then told why. */
  readonly opening: Promise<Database>;
  readonly #place: Place;
  readonly #alive = new Set<string>();
  readonly #services = new Map<string, Service>();
  readonly #sessions = new Map<string, Session>();

  constructor(place: Place) {
    this.#place = place;
    this.opening = this.#openDatabase();
  }

  /** A client that comes again is served only once its last machine has stopped. */
  admit(client: string, link: Link): void {
    this.#watch(client);
    const earlier = this.#services.get(client);
    earlier?.link.end("the client has come again");
    const served = serve(link, async (options: BrowserOptions) => {
      await earlier?.ended;
      return this.#openMachine(client, options);
    });
    const ended = Promise.allSettled([served, earlier?.ended]).then(() => this.#noteAbsence(client));
    this.#services.set(client, { link, ended });
  }

  async #openDatabase(): Promise<Database> {
    requireEval();
    const [sqlite, clients] = await Promise.all([loadSqlite(this.#place.storage), listHolders(this.#place, "client")]);
    for (const client of clients) this.#watch(client);
    const driver = await openStorage(sqlite, this.#place);
    const shared = new SharedDatabase(driver);
    return { driver, shared, store: new Store(shared.lendDriver(), this.#place.path, false) };
  }

  async #openMachine(client: string, { storage, importFrom, ...options }: BrowserOptions): Promise<Machine> {
    const settings = readSettings(options);
    const { path } = settings;
    const database = await this.opening;
    const { driver, shared, store } = database;
    try {
      if (importFrom !== undefined) importDatabase(driver, path, importFrom);
      if (identify(driver, path) === "ours") this.#tidy(database);
      else if (settings.mode === "inspect")
        throw new CursorsError("DATABASE_NOT_FOUND", `there is no database at ${path}`);
    } catch (thrown) {
      throw explainFault(thrown, path);
    }
    const machine = await startMachine(settings, shared.lendDriver(), () => {
      const host = shared.createHost((token) => (this.#alive.has(token) ? "alive" : "gone"));
      // A body in memory ends with this Worker, so there is nothing to go on with.
      return this.#place.storage === "memory" ? host : Object.assign(host, { client });
    });
    const session = sessionOf(machine);
    this.#sessions.set(client, session);
    const runFor = machine.runFor.bind(machine);
    return Object.assign(machine, {
      connect: explainingLoads(machine.connect.bind(machine)),
      verify: explainingLoads(machine.verify.bind(machine)),
      exportDatabase: async () => session.readOnce(() => exportDatabase(driver)),
      // The host may be put to sleep, or killed, as soon as this is answered.
      async runFor(duration: Duration) {
        const progress = await runFor(duration);
        if (session.isClosing) return progress;
        session.readOnce(() => session.scheduler.releaseClaims());
        store.checkpoint();
        return progress;
      },
    });
  }

  #watch(client: string): void {
    if (this.#alive.has(client)) return;
    this.#alive.add(client);
    void whenReleased(nameOf(this.#place, "client", client)).then(() => {
      this.#alive.delete(client);
      this.#services.get(client)?.link.end("its tab has gone");
      this.#services.delete(client);
      return this.#noteAbsence(client);
    });
  }

  /** The other machines take over what it was running, and all that it had if it has gone for good. */
  async #noteAbsence(client: string): Promise<void> {
    if (this.#sessions.get(client)?.isClosing) this.#sessions.delete(client);
    if (this.#sessions.size === 0) return;
    const database = await this.opening;
    try {
      this.#tidy(database);
      for (const session of this.#sessions.values()) if (!session.isClosing) session.scheduler.checkPeers();
    } catch (thrown) {
      // The machines report the fault, and the next to come or go tidies up.
      if (!isStorageFault(thrown)) throw thrown;
    }
    database.shared.hint();
  }

  #tidy({ store }: Database): void {
    store.write("unsynced", Date.now, (transaction) => {
      releaseUnserved(transaction, (client) => this.#sessions.has(client));
      deleteRecordsOf(transaction, (client) => !this.#alive.has(client));
    });
  }
}

/** For a call whose code is a chunk. A browser reports one that it could not fetch as a bare `TypeError`. */
function explainingLoads<Given extends unknown[], Result>(
  call: (...given: Given) => Promise<Result>,
): (...given: Given) => Promise<Result> {
  return (...given) =>
    call(...given).catch((cause: unknown) => {
      if (!(cause instanceof TypeError)) throw cause;
      throw new CursorsError("LOAD_FAILED", `the code of this call could not be loaded: ${cause.message}`, { cause });
    });
}

/** Lua is compiled to JavaScript. Left to fail later, it would fail each continuation for good. */
function requireEval(): void {
  try {
    new Function();
  } catch {
    throw new CursorsError(
      "CSP_BLOCKED",
      `the Content-Security-Policy of ${location.href} must allow 'unsafe-eval' in script-src. ` +
        "Only this Worker's script needs that header, and not the page",
    );
  }
}
