import type { SqlValue, Statement } from "../../store/driver.ts";
import type { HubHost } from "../../sync/hub/host.ts";
import type { ObjectState } from "./platform.ts";

/** An object keeps its own cache of compiled statements, and gives blobs as `ArrayBuffer`s. */
export function objectDriver({ sql: storage }: ObjectState["storage"]): HubHost["driver"] {
  function prepare(sql: string): Statement {
    function all(...parameters: SqlValue[]): unknown[] {
      const rows = storage.exec(sql, ...parameters).toArray();
      for (const row of rows)
        for (const name in row) if (row[name] instanceof ArrayBuffer) row[name] = new Uint8Array(row[name]);
      return rows;
    }
    return {
      all,
      get: (...parameters) => all(...parameters)[0],
      run(...parameters): number {
        all(...parameters);
        return storage.exec("SELECT changes() AS count").toArray()[0].count as number;
      },
    };
  }
  return { exec: (sql) => void storage.exec(sql), prepare };
}
