import { isPartlyAllowed } from "../executor/capabilities.ts";
import { RecentCache } from "../executor/recent-cache.ts";
import { isSpaceEntry } from "../executor/space-authority.ts";
import { CursorsError } from "../values/errors.ts";
import { stableId } from "../values/stable-id.ts";
import { sql } from "./sql.ts";
import { isStorageFault } from "./storage-error.ts";
import type { Reader, Transaction } from "./transaction.ts";

export interface ProgramRecord {
  readonly name: string;
  readonly hash: string;
  readonly needs: readonly string[];
  readonly allow: readonly string[] | undefined;
}

export interface NewProgram extends ProgramRecord {
  readonly id: string;
  readonly profile: string;
  readonly compilerVersion: number;
  readonly source: Uint8Array;
  readonly ir: string;
}

const CACHED_PROGRAMS = 1024;

/** Installing an earlier version again makes it the latest of its name, and changes nothing else of it. */
const upsert = sql<
  [string, string, string, string, string, number, string, string | null, number, Uint8Array, string]
>(`
  INSERT INTO programs (id, name, revision, hash, profile, compiler_version, needs, allow, installed_at, source, ir)
  VALUES (?, ?, (SELECT coalesce(max(revision), 0) + 1 FROM programs WHERE name = ?), ?, ?, ?, ?, ?, ?, coalesce(?, x''), ?)
  ON CONFLICT (id) DO UPDATE SET revision = excluded.revision WHERE revision + 1 < excluded.revision`);

/** With no revision, it is never what a name means. */
const insertVariant = sql<[id: string, needs: string, allow: string | null, now: number, of: number]>(`
  INSERT INTO programs (id, name, hash, profile, compiler_version, needs, allow, installed_at, source, ir)
  SELECT ?, name, hash, profile, compiler_version, ?, ?, ?, source, ir FROM programs WHERE key = ?`);

const selectKeyById = sql<[id: string], { key: number }>("SELECT key FROM programs WHERE id = ?");
const selectKeyByName = sql<[name: string], { key: number }>(
  "SELECT key FROM programs WHERE name = ? ORDER BY revision DESC LIMIT 1",
);
const selectRecord = sql<[key: number], { name: string; hash: string; needs: string; allow: string | null }>(
  "SELECT name, hash, needs, allow FROM programs WHERE key = ?",
);
const selectIr = sql<[key: number], { ir: string }>("SELECT ir FROM programs WHERE key = ?");

/** Programs never change, so what is cached of one is never stale. */
export class Programs {
  readonly #reader: Reader;
  readonly #records = new RecentCache<number, ProgramRecord>(CACHED_PROGRAMS);

  constructor(reader: Reader) {
    this.#reader = reader;
  }

  install(transaction: Transaction, program: NewProgram): void {
    const { id, name, hash, profile, compilerVersion, source, ir } = program;
    const needs = JSON.stringify(program.needs);
    const allow = program.allow === undefined ? null : JSON.stringify(program.allow);
    transaction
      .use(upsert)
      .run(id, name, name, hash, profile, compilerVersion, needs, allow, transaction.now, source, ir);
  }

  /** The key of the same program with other needs, or a narrower `allow`. */
  variant(
    transaction: Transaction,
    key: number,
    wanted: readonly string[],
    allow: readonly string[] | undefined,
  ): number {
    const record = this.get(key);
    const [needsText, allowText] = [needsWithin(wanted, allow), allow].map((list) => JSON.stringify(list));
    if (needsText === JSON.stringify(record.needs) && allowText === JSON.stringify(record.allow)) return key;
    const id = stableId(record.hash, record.name, needsText, allowText ?? null, "variant");
    if (transaction.use(selectKeyById).get(id) === undefined) {
      transaction.use(insertVariant).run(id, needsText, allowText ?? null, transaction.now, key);
    }
    return this.find({ id, name: record.name });
  }

  /** A name stands for the program most lately installed under it. */
  find(program: string | { id: string; name: string }): number {
    const isName = typeof program === "string";
    const row = isName
      ? this.#reader.use(selectKeyByName).get(program)
      : this.#reader.use(selectKeyById).get(program.id);
    if (row !== undefined) return row.key;
    const name = JSON.stringify(isName ? program : program.name);
    throw new CursorsError("PROGRAM_NOT_FOUND", `the program ${name} is not installed in this body`);
  }

  get(key: number): ProgramRecord {
    let record = this.#records.get(key);
    if (record === undefined) {
      const row = this.#reader.use(selectRecord).get(key) ?? missing(key);
      record = {
        name: row.name,
        hash: row.hash,
        needs: JSON.parse(row.needs),
        allow: JSON.parse(row.allow ?? "null") ?? undefined,
      };
      this.#records.set(key, record);
    }
    return record;
  }

  /** None if the program's row is damaged: its continuations must be claimed in order to fail. */
  needsOf(key: number): readonly string[] {
    try {
      return this.get(key).needs;
    } catch (thrown) {
      if (isStorageFault(thrown)) throw thrown;
      return [];
    }
  }

  readIr(key: number): string {
    return (this.#reader.use(selectIr).get(key) ?? missing(key)).ir;
  }

  /** A rolled-back install frees its key for another program. */
  forgetAll(): void {
    this.#records.clear();
  }
}

/** A program waits neither for what it may never use, which is an error that it can catch, nor for what takes no grant. */
export function needsWithin(needs: readonly string[], allow: readonly string[] | undefined): string[] {
  return needs.filter((need) => !isSpaceEntry(need) && isPartlyAllowed(allow, need));
}

function missing(key: number): never {
  throw new CursorsError("DAMAGED_STATE", `program ${key} is missing`);
}
