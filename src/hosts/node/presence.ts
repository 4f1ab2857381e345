// A worker proves that it is alive by holding a lock on an empty file beside the database. The kernel drops the lock
// when the process ends, however it ends. Unlike a process id, that holds across containers and is never reused.
// The lock is taken through SQLite, which has one for every platform.

import { existsSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import type { Liveness } from "../../scheduler/host.ts";
import type { Driver } from "../../store/driver.ts";
import { isBusy } from "../../store/storage-error.ts";
import { openDriver } from "./sqlite.ts";

const TOKEN = /^[0-9a-f]+$/;

export class Presence {
  /** A process id means something only within its namespace. */
  readonly process = `${process.pid} ${readProc(() => readlinkSync("/proc/self/ns/pid")) ?? ""}`;
  readonly #path: string;
  #held: { token: string; lock: Driver } | undefined;

  constructor(databasePath: string) {
    this.#path = databasePath;
  }

  prove(token: string): void {
    this.close();
    const lock = openDriver(this.#fileOf(token));
    this.#held = { token, lock };
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  }

  withdraw(token: string): void {
    if (token === this.#held?.token) this.close();
    else if (TOKEN.test(token) && this.#probe(token) === "gone") this.#remove(token);
  }

  livenessOf(token: string, description: string): Liveness {
    const liveness = TOKEN.test(token) ? this.#probe(token) : "unknown";
    return liveness === "alive" && this.#isStopped(description) ? "unknown" : liveness;
  }

  close(): void {
    if (this.#held === undefined) return;
    const { token, lock } = this.#held;
    this.#held = undefined;
    lock.close();
    this.#remove(token);
  }

  #probe(token: string): Liveness {
    const file = this.#fileOf(token);
    if (!existsSync(file)) return "gone";
    let probe: Driver | undefined;
    try {
      probe = openDriver(file, { readOnly: true, timeout: 0 });
      probe.exec("PRAGMA schema_version");
      return "gone";
    } catch (thrown) {
      return isBusy(thrown) ? "alive" : "unknown";
    } finally {
      probe?.close();
    }
  }

  /** A stopped process keeps its lock but may never go on, so it gets no more time than its lease. */
  #isStopped(description: string): boolean {
    const [pid, namespace] = description.split(" ");
    if (namespace !== this.process.split(" ")[1]) return false;
    const stat = readProc(() => readFileSync(`/proc/${Number(pid)}/stat`, "latin1"));
    return stat?.[stat.lastIndexOf(")") + 2] === "T";
  }

  #remove(token: string): void {
    try {
      rmSync(this.#fileOf(token), { force: true });
    } catch {
      // An empty file that cannot be removed is no reason to stop work.
    }
  }

  #fileOf(token: string): string {
    return `${this.#path}-worker-${token}`;
  }
}

/** Only Linux has /proc. */
function readProc(read: () => string): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
