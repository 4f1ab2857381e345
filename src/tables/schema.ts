import { DATASPACE_SCHEMA } from "../dataspace/schema.ts";
import { UPGRADES_SCHEMA } from "../store/upgrades.ts";

const TABLES_SCHEMA = `
CREATE TABLE table_shares (
  name TEXT NOT NULL COLLATE NOCASE,
  scope TEXT NOT NULL,
  address TEXT NOT NULL,
  PRIMARY KEY (name, scope, address)
) STRICT, WITHOUT ROWID;

CREATE TABLE table_stamps (
  name TEXT NOT NULL COLLATE NOCASE,
  row BLOB NOT NULL,
  time INTEGER NOT NULL,
  nonce INTEGER NOT NULL,
  PRIMARY KEY (name, row)
) STRICT, WITHOUT ROWID;

CREATE TABLE table_receivers (
  scope TEXT NOT NULL,
  address TEXT NOT NULL,
  worker INTEGER NOT NULL,
  slot INTEGER NOT NULL,
  problem TEXT,
  PRIMARY KEY (scope, address)
) STRICT, WITHOUT ROWID;

CREATE TABLE table_conflicts (
  key INTEGER PRIMARY KEY,
  at INTEGER NOT NULL,
  envelope TEXT NOT NULL,
  publisher TEXT NOT NULL,
  name TEXT NOT NULL,
  kept TEXT NOT NULL CONSTRAINT known_side CHECK (kept = 'local' OR kept = 'arriving'),
  local TEXT,
  arriving TEXT
) STRICT;

CREATE TABLE table_refusals (
  key INTEGER PRIMARY KEY,
  at INTEGER NOT NULL,
  envelope TEXT NOT NULL,
  publisher TEXT NOT NULL,
  mail INTEGER NOT NULL,
  code TEXT NOT NULL,
  message TEXT NOT NULL
) STRICT;
`;

/** All of a body's schema that the store does not know of. */
export const LATER_SCHEMA = DATASPACE_SCHEMA + TABLES_SCHEMA + UPGRADES_SCHEMA;
