// A sync that lengthens a file must commit the file system's journal too, and takes twice as long. SQLite's log starts
// empty at every opening, and so would pay that for each commit until its first checkpoint. Zeros are no valid frame,
// so SQLite takes them as it does the frames that a checkpoint has left behind, and writes over them.

import { closeSync, constants, fstatSync, openSync, writeSync } from "node:fs";

/** A little over the 1,000 pages at which the log is checkpointed and starts again. */
const LOG_BYTES = 4_200_000;
const CHUNK_BYTES = 2 ** 16;

/** The caller must hold the write lock. SQLite keeps no lock on this file, so closing it drops none. */
export function reserveLog(databasePath: string): void {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(`${databasePath}-wal`, constants.O_WRONLY | constants.O_APPEND);
    const zeros = new Uint8Array(CHUNK_BYTES);
    for (let size = fstatSync(descriptor).size; size < LOG_BYTES; ) size += writeSync(descriptor, zeros);
  } catch {
    // The log then grows as it is written, and SQLite reports whatever is wrong.
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
