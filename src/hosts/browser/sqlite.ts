import initialiseSqlite, { type Sqlite3Static } from "@sqlite.org/sqlite-wasm";
import { CursorsError, messageOf } from "../../values/errors.ts";
import type { Storage } from "./options.ts";

/** An address in SQLite's memory. */
export type Pointer = number;
export type Sqlite = Sqlite3Static;

type Bare = (...parameters: (number | bigint)[]) => number;
/** The C functions themselves. The package's wrappers convert every argument, at several times the cost of a call. */
export type CFunctions = Record<`sqlite3_${string}`, Bare> & {
  sqlite3_value_int64(value: Pointer): bigint;
};

export const SQLITE_INTEGER = 1;
export const SQLITE_FLOAT = 2;
export const SQLITE_TEXT = 3;
export const SQLITE_BLOB = 4;

let wasQuotaExceeded = false;

/** SQLite's file systems report a full quota as any other I/O error. Only what they log tells the two apart. */
function noteLogged(...parts: unknown[]): void {
  if (/QuotaExceeded|No space available/.test(parts.map(String).join(" "))) wasQuotaExceeded = true;
  else console.error(...parts);
}

/** Whether a write has been refused for want of room since this was last asked. */
export function takeQuotaNotice(): boolean {
  const notice = wasQuotaExceeded;
  wasQuotaExceeded = false;
  return notice;
}

/** Once for each Worker. The file systems that are not wanted would each start a Worker of their own. */
export function loadSqlite(storage: Storage): Promise<Sqlite> {
  const vfs = { kvvfs: true, "opfs-wl": true, opfs: storage !== "opfs" };
  Object.assign(globalThis, { sqlite3ApiConfig: { error: noteLogged, disable: { vfs } } });
  return initialiseSqlite().catch((cause) => {
    const problem = `the machine's Worker could not load sqlite3.wasm, which must be served beside it: ${messageOf(cause)}`;
    throw new CursorsError("WORKER_FAILED", problem, { cause });
  });
}

/** Calls a C function that gives a pointer through one of its parameters. */
export function withOutput({ wasm }: Sqlite, call: (output: Pointer) => number): [output: Pointer, resultCode: number] {
  const mark = wasm.pstack.pointer;
  try {
    const output = wasm.pstack.allocPtr();
    const resultCode = call(output);
    return [wasm.peekPtr(output), resultCode];
  } finally {
    wasm.pstack.restore(mark);
  }
}
