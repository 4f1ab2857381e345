/**
 * What has changed since the last save. Only objects that are already stored report here, and each stops reporting
 * once it is to be written whole, so a loop over a stored table soon runs at full speed again.
 */
import type { LuaCoroutine } from "../runtime/coroutine.ts";
import { LuaTable } from "../runtime/table.ts";
import type { Cell, Journal, LuaValue } from "../runtime/value.ts";

/** Ids up to this belong to the library's tables. */
export const LAST_LIBRARY_ID = 63;

export function isLibraryTable({ id }: LuaTable): boolean {
  return id !== 0 && id <= LAST_LIBRARY_ID;
}

export type Mutable = LuaTable | Cell | LuaCoroutine;

export class ChangeJournal implements Journal {
  /** Objects to be written whole. */
  rewritten: Mutable[] = [];
  /** For a large table with few changes, each key and value in the order in which they were set. */
  edits: Map<LuaTable, LuaValue[]> | undefined = undefined;
  /** The library's tables that this continuation has ever changed, and so has its own copy of. */
  readonly ownLibraryTables: LuaTable[] = [];

  noteEdit(table: LuaTable, key: LuaValue, value: LuaValue): void {
    const edits = this.edits?.get(table) ?? [];
    if (2 * edits.length + 8 > table.array.length + table.slots.length) {
      this.noteRewrite(table);
      return;
    }
    this.#copyIfShared(table);
    this.edits ??= new Map();
    if (edits.length === 0) this.edits.set(table, edits);
    edits.push(key, value);
  }

  noteRewrite(object: Mutable): void {
    if (object instanceof LuaTable) {
      this.#copyIfShared(object);
      this.edits?.delete(object);
    }
    object.journal = undefined;
    this.rewritten.push(object);
  }

  /** Starts afresh, with everything that was changed reporting again. */
  clear(): void {
    for (const object of this.rewritten) object.journal = this;
    if (this.rewritten.length > 0) this.rewritten = [];
    this.edits = undefined;
  }

  #copyIfShared(table: LuaTable): void {
    if (!isLibraryTable(table) || this.ownLibraryTables.includes(table)) return;
    table.slots = table.slots.slice();
    this.ownLibraryTables.push(table);
  }
}
