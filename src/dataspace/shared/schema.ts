export const SHARING_SCHEMA = `
CREATE TABLE body_secrets (
  body INTEGER PRIMARY KEY,
  private_key BLOB NOT NULL
) STRICT;

CREATE TABLE shared_scopes (
  key INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  worker INTEGER,
  lost_at INTEGER,
  unsent_from INTEGER,
  rights TEXT,
  hub TEXT,
  mark INTEGER,
  mark_name TEXT,
  sequence INTEGER NOT NULL DEFAULT 0,
  head BLOB NOT NULL DEFAULT (zeroblob(32)),
  CONSTRAINT online_has_a_worker CHECK (lost_at IS NOT NULL OR worker IS NOT NULL)
) STRICT;

CREATE TABLE scope_journal (
  key INTEGER PRIMARY KEY AUTOINCREMENT,
  scope INTEGER NOT NULL,
  is_joined INTEGER NOT NULL,
  checkpoint INTEGER,
  record BLOB NOT NULL
) STRICT;
CREATE INDEX scope_journal_by_scope ON scope_journal (scope);

CREATE TABLE scope_asks (
  key INTEGER PRIMARY KEY AUTOINCREMENT,
  scope INTEGER NOT NULL,
  interest INTEGER,
  mode TEXT NOT NULL,
  after INTEGER NOT NULL,
  until INTEGER,
  is_answered INTEGER NOT NULL DEFAULT 0,
  question BLOB NOT NULL
) STRICT;
CREATE INDEX scope_asks_by_scope ON scope_asks (scope);
CREATE INDEX scope_asks_by_interest ON scope_asks (interest, scope);

CREATE TABLE seals (
  key INTEGER PRIMARY KEY,
  body INTEGER NOT NULL,
  scope TEXT NOT NULL,
  first INTEGER NOT NULL,
  digests BLOB NOT NULL,
  signature BLOB NOT NULL
) STRICT;
CREATE INDEX seals_by_place ON seals (body, first);

CREATE TABLE signed_records (
  key INTEGER PRIMARY KEY,
  seal INTEGER NOT NULL,
  position INTEGER NOT NULL,
  tuple INTEGER,
  continuation INTEGER,
  checkpoint INTEGER,
  record BLOB NOT NULL
) STRICT;
CREATE INDEX signed_records_by_continuation ON signed_records (continuation, checkpoint) WHERE continuation IS NOT NULL;
CREATE INDEX signed_records_by_tuple ON signed_records (tuple) WHERE tuple IS NOT NULL;
CREATE INDEX signed_records_by_seal ON signed_records (seal);

CREATE TABLE placements (
  continuation INTEGER PRIMARY KEY,
  wanted_scope TEXT,
  wanted_body TEXT,
  scope INTEGER,
  job TEXT UNIQUE,
  position INTEGER NOT NULL DEFAULT 0,
  runner TEXT,
  problem TEXT,
  CONSTRAINT placed_has_a_scope CHECK ((job IS NULL) = (scope IS NULL))
) STRICT;
CREATE INDEX placements_by_scope ON placements (scope);

CREATE TABLE guests (
  family TEXT PRIMARY KEY,
  job TEXT NOT NULL UNIQUE,
  epoch INTEGER NOT NULL,
  scope INTEGER NOT NULL,
  root INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
`;
