import { randomUUID } from "node:crypto";
import { startMachine } from "../../machine/machine.ts";
import type { Settings } from "../../machine/settings.ts";
import type { Machine } from "../../machine/types.ts";
import { quoteText } from "../../query/sql-text.ts";
import type { Driver } from "../../store/driver.ts";
import { createMemoryHost } from "../node/host.ts";
import { QueryPool } from "../node/query-pool.ts";
import { memorySource, type QueryFile } from "../node/query-source.ts";
import { openDriver } from "../node/sqlite.ts";

/** A database in memory that several machines can open, as they would a file. It lasts while any has it open. */
export class MemoryBody {
  /** Told when any of its machines has stored something. */
  onCommit = (): void => {};
  readonly #name = `file:/${randomUUID()}?vfs=memdb`;
  readonly #listeners = new Set<{ onHint?(): void }>();

  open(settings: Settings, isShared: boolean): Promise<Machine> {
    const driver = openDriver(isShared ? this.#name : ":memory:");
    const own: { onHint?(): void } = {};
    this.#listeners.add(own);
    return startMachine(settings, driver, () => ({
      ...createMemoryHost(driver),
      ...(isShared && { isShared, queries: new QueryPool(() => this.#copy()) }),
      // A clock that leaps outruns every lease.
      livenessOf: () => "alive",
      onHint(listener): void {
        own.onHint = listener;
      },
      sendHint: (): void => {
        for (const other of this.#listeners) if (other !== own) other.onHint?.();
        this.onCommit();
      },
      close: () => this.#listeners.delete(own),
    }));
  }

  /** A connection that was opened on the database itself would put the copy in memory too. */
  #copy(): QueryFile {
    const driver = openDriver(":memory:");
    try {
      driver.exec(`ATTACH ${quoteText(this.#name)} AS body`);
      const copying: Driver = { ...driver, exec: (sql) => driver.exec(sql.replace("VACUUM", "VACUUM body")) };
      return { ...memorySource(copying)(undefined), version: randomUUID() };
    } finally {
      driver.close();
    }
  }
}
