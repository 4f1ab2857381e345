import { RecentCache } from "../../executor/recent-cache.ts";
import type { ProgramIr } from "../../lua/compiler/ir.ts";
import type { Programs } from "../../store/programs.ts";
import { sql } from "../../store/sql.ts";
import type { Reader } from "../../store/transaction.ts";
import { hashValue } from "../../values/stable-id.ts";

const CACHED_HASHES = 256;

const selectByHash = sql<[hash: string], { key: number }>(
  "SELECT key FROM programs WHERE hash = ? AND revision IS NOT NULL ORDER BY key DESC LIMIT 1",
);
const selectLastKey = sql<[], { key: number | null }>("SELECT max(key) AS key FROM programs");
const selectId = sql<[key: number], { id: string }>("SELECT id FROM programs WHERE key = ?");

/** By the program's id, which stands for one IR for good. */
const irHashes = new WeakMap<Programs, RecentCache<string, string>>();

/** The same for one source under any name, if the two bodies compiled it alike. */
export function irHashOf(reader: Reader, programs: Programs, key: number): string {
  const cache = irHashes.get(programs) ?? new RecentCache(CACHED_HASHES);
  irHashes.set(programs, cache);
  const { id } = reader.use(selectId).get(key) as { id: string };
  let hash = cache.get(id);
  if (hash === undefined) {
    const ir: ProgramIr = JSON.parse(programs.readIr(key));
    // These names are for tracebacks, and follow what the program was installed as.
    const chunks = ir.chunks.map((chunk) => ({ ...chunk, name: "" }));
    const functions = ir.functions.map((each) => ({ ...each, title: "" }));
    hash = hashValue(JSON.stringify({ ...ir, chunks, functions }));
    cache.set(id, hash);
  }
  return hash;
}

/** Of the programs that the owner has installed with this source, the newest. */
export function findInstalled(reader: Reader, hash: string): number | undefined {
  return reader.use(selectByHash).get(hash)?.key;
}

export function lastProgramKey(reader: Reader): number {
  return reader.use(selectLastKey).get()?.key ?? 0;
}
