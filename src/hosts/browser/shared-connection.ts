// A file in the browser has one connection, and each tab's machine needs one of its own. They can take turns with the
// one, because all are on this thread and none waits inside a transaction. Two pragmas would give the sharing away:
// `synchronous` is put back for whoever set it, and `data_version` counts the turns in which the others wrote.

import type { Driver, Statement } from "../../store/driver.ts";

const SET_SYNCHRONOUS = /^PRAGMA synchronous\b/;
const READ_DATA_VERSION = "PRAGMA data_version";

interface Borrower {
  version: number;
  synchronous: string;
}

export class SharedConnection {
  readonly #driver: Driver;
  readonly #selectChanges: Statement;
  readonly #borrowers = new Set<Borrower>();
  #current: Borrower | undefined;
  #changes = 0;

  constructor(driver: Driver) {
    this.#driver = driver;
    this.#selectChanges = driver.prepare("SELECT total_changes() AS changes");
  }

  /** Closing what is lent leaves the connection open. */
  lend(): Driver {
    const driver = this.#driver;
    const borrower: Borrower = { version: 0, synchronous: "PRAGMA synchronous = FULL" };
    this.#borrowers.add(borrower);
    const inTurn = <Used>(used: Used): Used => {
      if (this.#current !== borrower) this.#passTo(borrower);
      return used;
    };
    return {
      exec(sql): void {
        inTurn(driver).exec(sql);
        if (SET_SYNCHRONOUS.test(sql)) borrower.synchronous = sql;
      },
      prepare(sql): Statement {
        const statement = driver.prepare(sql);
        return {
          run: (...parameters) => inTurn(statement).run(...parameters),
          all: (...parameters) => inTurn(statement).all(...parameters),
          get:
            sql === READ_DATA_VERSION
              ? () => ({ data_version: inTurn(borrower).version })
              : (...parameters) => inTurn(statement).get(...parameters),
        };
      },
      isInTransaction: driver.isInTransaction,
      defineFunction: driver.defineFunction,
      loadApplicationDriver: driver.loadApplicationDriver,
      close: () => void this.#borrowers.delete(borrower),
    };
  }

  #passTo(next: Borrower): void {
    if (!this.#borrowers.has(next)) throw new Error("the connection is closed");
    const { changes } = this.#selectChanges.get() as { changes: number };
    if (changes !== this.#changes) for (const other of this.#borrowers) if (other !== this.#current) other.version++;
    this.#changes = changes;
    if (next.synchronous !== this.#current?.synchronous) this.#driver.exec(next.synchronous);
    this.#current = next;
  }
}
