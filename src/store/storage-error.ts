import { CursorsError, messageOf } from "../values/errors.ts";

/** By SQLite's primary result code: faults of the database as a whole, which no single row is to blame for. */
const FAULTS: Readonly<Record<number, readonly [code: string, problem: string]>> = {
  3: ["STORAGE_FAILED", "access to the database is denied"],
  5: ["DATABASE_BUSY", "another connection is keeping the database locked"],
  7: ["STORAGE_FAILED", "SQLite ran out of memory"],
  8: ["STORAGE_FAILED", "the database cannot be written"],
  10: ["STORAGE_FAILED", "the database could not be read or written"],
  11: ["DATABASE_DAMAGED", "the database is damaged"],
  13: ["STORAGE_FULL", "storage is full; nothing is lost, and work goes on once there is room"],
  14: ["STORAGE_FAILED", "the database could not be opened"],
  15: ["DATABASE_BUSY", "another connection is keeping the database locked"],
  26: ["NOT_A_DATABASE", "the file is not a Cursor Machine database"],
};

function faultOf(thrown: unknown): (typeof FAULTS)[number] | undefined {
  const resultCode = (thrown as { errcode?: unknown } | undefined)?.errcode;
  return typeof resultCode === "number" ? FAULTS[resultCode & 0xff] : undefined;
}

export function isStorageFault(thrown: unknown): boolean {
  return faultOf(thrown) !== undefined;
}

export function isBusy(thrown: unknown): boolean {
  return faultOf(thrown)?.[0] === "DATABASE_BUSY";
}

/** Gives a storage fault its stable code. Any other error is returned as it is. */
export function explainFault(thrown: unknown, path: string): unknown {
  const fault = faultOf(thrown);
  if (fault === undefined) return thrown;
  return new CursorsError(fault[0], `${path}: ${fault[1]} (${messageOf(thrown)})`, { cause: thrown });
}
