import type { MachineOptions } from "../../machine/types.ts";

export const STORAGES = ["opfs-sahpool", "opfs", "memory"] as const;
export type Storage = (typeof STORAGES)[number];

export interface BrowserOptions extends Omit<MachineOptions, "path" | "clock"> {
  /** Names the database among those of this origin. ":memory:" is the same as the storage "memory". */
  path: string;
  /** "opfs-sahpool" unless given. "opfs" needs a page that is cross-origin isolated. */
  storage?: Storage;
  /** The bytes of a database to begin with. There must be none at `path` yet. */
  importFrom?: Uint8Array;
}

/** Where a body is kept. */
export interface Place {
  path: string;
  storage: Storage;
}
