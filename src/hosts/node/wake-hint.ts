// Processes wake one another by writing a byte to a file that they all watch. The database's own files will not do:
// the log changes before a commit is visible, and on some systems closing a watch would drop SQLite's locks.
// A hint only saves waiting for the next poll, so whatever goes wrong here is ignored.

import { closeSync, constants, existsSync, type FSWatcher, openSync, rmSync, watch, writeSync } from "node:fs";

/** A busy machine sends no more than one hint in this time. */
const QUIET_MS = 4;
const BYTE = new Uint8Array(1);

export class WakeHint {
  readonly #databasePath: string;
  readonly #path: string;
  #descriptor: number | undefined;
  #watcher: FSWatcher | undefined;
  #quietTimer: NodeJS.Timeout | undefined;
  #isOwed = false;

  constructor(databasePath: string) {
    this.#databasePath = databasePath;
    this.#path = `${databasePath}-wake`;
    ignoringErrors(() => {
      this.#descriptor = openSync(this.#path, constants.O_WRONLY | constants.O_CREAT | constants.O_NOFOLLOW);
    });
  }

  listen(listener: () => void): void {
    ignoringErrors(() => {
      this.#watcher = watch(this.#path, { persistent: false }, listener).on("error", () => this.#watcher?.close());
    });
  }

  send(): void {
    this.#isOwed = this.#quietTimer !== undefined;
    if (this.#isOwed) return;
    this.#write();
    this.#quietTimer = setTimeout(() => {
      this.#quietTimer = undefined;
      if (this.#isOwed) this.send();
    }, QUIET_MS);
  }

  /** Call after closing the database: SQLite removes its log when the last connection closes. */
  close(): void {
    clearTimeout(this.#quietTimer);
    this.#watcher?.close();
    if (this.#isOwed) this.#write();
    ignoringErrors(() => {
      if (this.#descriptor !== undefined) closeSync(this.#descriptor);
      if (!existsSync(`${this.#databasePath}-wal`)) rmSync(this.#path);
    });
  }

  #write(): void {
    ignoringErrors(() => {
      if (this.#descriptor !== undefined) writeSync(this.#descriptor, BYTE, 0, 1, 0);
    });
  }
}

function ignoringErrors(action: () => void): void {
  try {
    action();
  } catch {
    // Polling still finds every change.
  }
}
