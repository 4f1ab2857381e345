// A Durable Object is billed for each row that it writes, those of indexes too, so there are few indexes and they are
// partial. One counter numbers the entries and the later changes to them; together these are the journal.

import { bytesToHex, randomBytes } from "@noble/hashes/utils.js";
import type { SqlValue, Statement } from "../../store/driver.ts";
import { type Sql, sql } from "../../store/sql.ts";
import type { Reader } from "../../store/transaction.ts";
import { CursorsError } from "../../values/errors.ts";
import type { HubHost } from "./host.ts";

const VERSION = 1;

const SCHEMA = `
CREATE TABLE hub_scope (
  version INTEGER NOT NULL,
  id TEXT NOT NULL,
  name TEXT NOT NULL,
  is_public INTEGER NOT NULL,
  horizon INTEGER NOT NULL
) STRICT;

CREATE TABLE hub_revoked (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE hub_members (
  key INTEGER PRIMARY KEY,
  body TEXT NOT NULL UNIQUE,
  sequence INTEGER NOT NULL,
  head BLOB NOT NULL,
  left_at INTEGER
) STRICT;

CREATE TABLE hub_refusals (
  member INTEGER NOT NULL,
  sequence INTEGER NOT NULL,
  code TEXT NOT NULL,
  message TEXT NOT NULL,
  PRIMARY KEY (member, sequence)
) STRICT, WITHOUT ROWID;

CREATE TABLE hub_seals (
  key INTEGER PRIMARY KEY,
  member INTEGER NOT NULL,
  first INTEGER NOT NULL,
  first_entry INTEGER NOT NULL,
  last_entry INTEGER NOT NULL,
  signature BLOB NOT NULL,
  digests BLOB NOT NULL
) STRICT;

CREATE TABLE hub_entries (
  key INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  member INTEGER NOT NULL,
  sort TEXT NOT NULL,
  status TEXT NOT NULL,
  turn INTEGER NOT NULL,
  holder INTEGER,
  sent_at INTEGER NOT NULL,
  expires_at INTEGER,
  lease_ms INTEGER,
  seal INTEGER NOT NULL,
  position INTEGER NOT NULL,
  record BLOB NOT NULL,
  CONSTRAINT reserved_has_a_holder CHECK ((status = 'reserved') = (holder IS NOT NULL))
) STRICT;
CREATE INDEX hub_entries_held ON hub_entries (holder) WHERE holder IS NOT NULL;
CREATE INDEX hub_entries_leased ON hub_entries (member, lease_ms) WHERE status = 'live' AND lease_ms IS NOT NULL;
CREATE INDEX hub_entries_expiring ON hub_entries (expires_at)
  WHERE status = 'live' AND expires_at IS NOT NULL AND lease_ms IS NULL;

CREATE TABLE hub_terms (term INTEGER NOT NULL, entry INTEGER NOT NULL, PRIMARY KEY (term, entry)) STRICT, WITHOUT ROWID;
CREATE TABLE hub_changes (key INTEGER PRIMARY KEY, entry INTEGER NOT NULL, ending TEXT) STRICT;
CREATE TABLE hub_used_ids (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE hub_jobs (
  key INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  origin TEXT NOT NULL,
  abi TEXT NOT NULL,
  needs TEXT NOT NULL,
  wanted TEXT,
  runner INTEGER,
  epoch INTEGER NOT NULL,
  is_begun INTEGER NOT NULL,
  is_done INTEGER NOT NULL,
  cancel_index INTEGER
) STRICT;
CREATE INDEX hub_jobs_open ON hub_jobs (runner) WHERE is_done = 0;

CREATE TABLE hub_job_logs (
  job INTEGER NOT NULL,
  line INTEGER NOT NULL,
  at INTEGER NOT NULL,
  seal INTEGER NOT NULL,
  position INTEGER NOT NULL,
  record BLOB NOT NULL,
  UNIQUE (job, line)
) STRICT;
CREATE INDEX hub_job_logs_by_seal ON hub_job_logs (seal);
`;

export interface ScopeRow {
  version: number;
  id: string;
  isPublic: number;
  /** The journal is whole after this. */
  horizon: number;
}

const selectExists = sql<[], object>("SELECT 1 FROM sqlite_master WHERE name = 'hub_scope'");
const selectScope = sql<[], ScopeRow>("SELECT version, id, is_public AS isPublic, horizon FROM hub_scope");
const insertScope = sql<[id: string, name: string]>(`INSERT INTO hub_scope VALUES (${VERSION}, ?, ?, 0, 0)`);

/** The tables of one scope. They are made only for someone with a token, so strangers cannot fill a hub with scopes. */
export class Tables implements Reader {
  readonly #host: HubHost;
  readonly #statements = new Map<object, Statement>();

  constructor(host: HubHost) {
    this.#host = host;
  }

  get exist(): boolean {
    return this.use(selectExists).get() !== undefined;
  }

  create(): void {
    this.#host.transact(() => {
      this.#host.driver.exec(SCHEMA);
      this.use(insertScope).get(bytesToHex(randomBytes(12)), this.#host.scope);
    });
  }

  readScope(): ScopeRow {
    const row = this.use(selectScope).get() as ScopeRow;
    if (row.version <= VERSION) return row;
    throw new CursorsError("DATABASE_TOO_NEW", "the scope was stored by a newer release: upgrade the hub");
  }

  use<Parameters extends SqlValue[], Row>(definition: Sql<Parameters, Row>): Statement<Parameters, Row> {
    let statement = this.#statements.get(definition);
    if (statement === undefined) {
      statement = this.#host.driver.prepare(definition.text);
      this.#statements.set(definition, statement);
    }
    return statement as Statement<Parameters, Row>;
  }
}

/** For an object that an alarm has woken, and that has no socket to tell it its scope. */
export function readScopeOf(driver: HubHost["driver"]): string {
  return (driver.prepare("SELECT name FROM hub_scope").get() as { name: string }).name;
}
