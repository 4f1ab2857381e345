import type { KeyPair } from "../../dataspace/identity.ts";
import { type Host, type Liveness, RANDOM_RANGE } from "../../scheduler/host.ts";
import type { Driver } from "../../store/driver.ts";
import { defer } from "./defer.ts";
import type { WasmDriver } from "./driver.ts";
import { LocalQueries } from "./queries.ts";
import { SharedConnection } from "./shared-connection.ts";
import { openSocket } from "./socket.ts";

/** Drawing from the browser costs the same for a few numbers as for many. */
const randomWords = new Uint32Array(512);
let wordsLeft = 0;

function random(): number {
  if (wordsLeft === 0) wordsLeft = crypto.getRandomValues(randomWords).length;
  wordsLeft -= 2;
  return ((randomWords[wordsLeft] & 0xffff) * 2 ** 32 + randomWords[wordsLeft + 1]) % RANDOM_RANGE;
}

async function generateKeys(): Promise<KeyPair> {
  const { publicKey, privateKey } = await crypto.subtle.generateKey({ name: "Ed25519" }, true, ["sign"]);
  return {
    publicKey: new Uint8Array(await crypto.subtle.exportKey("raw", publicKey)),
    privateKey: new Uint8Array(await crypto.subtle.exportKey("pkcs8", privateKey)),
  };
}

function nothing(): void {}

/** One open database, and the machines on this thread that share it. */
export class SharedDatabase {
  readonly #connection: SharedConnection;
  readonly #queries: LocalQueries;
  readonly #listeners = new Map<Host, () => void>();

  constructor(driver: WasmDriver) {
    this.#connection = new SharedConnection(driver);
    this.#queries = new LocalQueries(driver);
  }

  lendDriver(): Driver {
    return this.#connection.lend();
  }

  /** Has each machine, but the sender, look at the database. */
  hint(sender?: Host): void {
    for (const [host, listener] of this.#listeners) if (host !== sender) listener();
  }

  /** A tab proves its own presence, with a Web Lock. */
  createHost(livenessOf: (token: string) => Liveness): Host {
    const host: Host = {
      process: "tab",
      isShared: true,
      queries: this.#queries.runner(),
      random,
      generateKeys,
      openSocket: async (url, listener) => openSocket(url, listener),
      defer,
      provePresence: nothing,
      withdrawPresence: nothing,
      livenessOf,
      sendHint: () => this.hint(host),
      onHint: (listener) => void this.#listeners.set(host, listener),
      close: () => void this.#listeners.delete(host),
    };
    return host;
  }
}
