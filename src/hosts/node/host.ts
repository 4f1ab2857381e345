import type * as Crypto from "node:crypto";
import { realpathSync } from "node:fs";
import { type Host, RANDOM_RANGE } from "../../scheduler/host.ts";
import type { Driver } from "../../store/driver.ts";
import { load } from "./load.ts";
import { Presence } from "./presence.ts";
import { QueryPool } from "./query-pool.ts";
import { fileSource, memorySource } from "./query-source.ts";
import { reserveLog } from "./reserve-log.ts";
import { nodeThreads } from "./threads.ts";
import { WakeHint } from "./wake-hint.ts";

const { generateKeyPairSync, randomInt }: typeof Crypto = load("node:crypto");

const PUBLIC_KEY_BYTES = 32;

function nothing(): void {}

/** For a database that no other connection can reach. */
export const memoryHost: Omit<Host, "queries"> = {
  process: String(process.pid),
  isShared: false,
  threads: nodeThreads,
  random: () => randomInt(RANDOM_RANGE),
  async generateKeys() {
    const { publicKey, privateKey } = generateKeyPairSync("ed25519", {
      publicKeyEncoding: { type: "spki", format: "der" },
      privateKeyEncoding: { type: "pkcs8", format: "der" },
    });
    return { publicKey: publicKey.subarray(-PUBLIC_KEY_BYTES), privateKey };
  },
  openSocket: async (url, listener) => (await import("./socket.ts")).openSocket(url, listener),
  defer: (callback) => void setImmediate(callback),
  provePresence: nothing,
  withdrawPresence: nothing,
  livenessOf: () => "unknown",
  sendHint: nothing,
  onHint: nothing,
  close: nothing,
};

export function createMemoryHost(driver: Driver): Host {
  return { ...memoryHost, queries: new QueryPool(memorySource(driver)) };
}

export function createFileHost(databasePath: string): Host {
  // Every process must find the same files beside the database, by whichever link it came.
  const path = realpathSync(databasePath);
  const presence = new Presence(path);
  const hint = new WakeHint(path);
  return {
    ...memoryHost,
    process: presence.process,
    isShared: true,
    queries: new QueryPool(fileSource(path)),
    reserveLog: () => reserveLog(path),
    provePresence: (token) => presence.prove(token),
    withdrawPresence: (token) => presence.withdraw(token),
    livenessOf: (token, process) => presence.livenessOf(token, process),
    sendHint: () => hint.send(),
    onHint: (listener) => hint.listen(listener),
    close(): void {
      presence.close();
      hint.close();
    },
  };
}
