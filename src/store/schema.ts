// Tables written on every step have integer keys, grow at the end, and have only partial or append-ordered indexes,
// so a commit dirties few pages however large the body is. CHECKs spell out their alternatives with OR, because
// SQLite builds a temporary table for an IN list each time that a statement runs.

import { COUNTERS } from "./counters.ts";
import { METRICS_VIEW } from "./metrics.ts";
import { OPERATIONS_SCHEMA } from "./operations-schema.ts";

/** "CURS" in ASCII. */
export const APPLICATION_ID = 0x43555253;
export const SCHEMA_VERSION = 1;

export const SCHEMA = `
CREATE TABLE programs (
  key INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  name TEXT NOT NULL,
  revision INTEGER,
  hash TEXT NOT NULL,
  profile TEXT NOT NULL,
  compiler_version INTEGER NOT NULL,
  needs TEXT NOT NULL CONSTRAINT needs_are_a_list CHECK (json_type(needs) = 'array'),
  allow TEXT CONSTRAINT allow_is_a_list CHECK (json_type(allow) = 'array'),
  installed_at INTEGER NOT NULL,
  source BLOB NOT NULL,
  ir TEXT NOT NULL,
  UNIQUE (name, revision)
) STRICT;
CREATE INDEX programs_by_hash ON programs (hash) WHERE revision IS NOT NULL;

CREATE TABLE continuations (
  key INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  program INTEGER NOT NULL,
  seed INTEGER NOT NULL,
  family TEXT,
  cause INTEGER,
  status TEXT NOT NULL,
  cursor INTEGER NOT NULL DEFAULT 0,
  head INTEGER NOT NULL,
  origin INTEGER NOT NULL,
  shown INTEGER,
  epoch INTEGER NOT NULL DEFAULT 0,
  worker INTEGER,
  ready_order INTEGER,
  wake_at INTEGER,
  deadline_at INTEGER,
  pending INTEGER NOT NULL DEFAULT 0,
  blocked_on TEXT,
  cancel_reason TEXT,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  CONSTRAINT known_status CHECK (
    status = 'leased' OR status = 'awaiting' OR status = 'runnable' OR status = 'done'
    OR status = 'sleeping' OR status = 'blocked' OR status = 'failed' OR status = 'cancelled'),
  CONSTRAINT leased_has_a_worker CHECK ((status = 'leased') = (worker IS NOT NULL)),
  CONSTRAINT runnable_is_queued CHECK ((status = 'runnable') = (ready_order IS NOT NULL)),
  CONSTRAINT blocked_has_a_reason CHECK ((status = 'blocked') = (blocked_on IS NOT NULL)),
  CONSTRAINT sleeping_has_a_timer CHECK (wake_at IS NOT NULL OR status <> 'sleeping'),
  CONSTRAINT pending_is_a_count CHECK (pending >= 0)
) STRICT;
CREATE INDEX continuations_runnable ON continuations (ready_order) WHERE ready_order IS NOT NULL;
CREATE INDEX continuations_leased ON continuations (worker) WHERE worker IS NOT NULL;
CREATE INDEX continuations_timers ON continuations (wake_at, pending) WHERE wake_at IS NOT NULL;
CREATE INDEX continuations_deadlines ON continuations (deadline_at) WHERE deadline_at IS NOT NULL;
CREATE INDEX continuations_blocked ON continuations (blocked_on) WHERE blocked_on IS NOT NULL;
CREATE INDEX continuations_cancelled ON continuations (status, cancel_reason) WHERE cancel_reason IS NOT NULL;
CREATE INDEX continuations_family ON continuations (family, status, ready_order) WHERE family IS NOT NULL;

CREATE TABLE checkpoints (
  key INTEGER PRIMARY KEY,
  continuation INTEGER NOT NULL,
  cursor INTEGER NOT NULL,
  parent INTEGER,
  kind TEXT NOT NULL,
  at INTEGER NOT NULL,
  is_base INTEGER NOT NULL,
  is_cleanup INTEGER NOT NULL,
  state BLOB,
  value BLOB,
  CONSTRAINT parent_is_earlier CHECK (parent < key),
  CONSTRAINT base_has_state CHECK (state IS NOT NULL OR NOT is_base)
) STRICT;

CREATE TABLE forks (
  key INTEGER PRIMARY KEY,
  state BLOB NOT NULL
) STRICT;

CREATE TABLE children (
  child INTEGER PRIMARY KEY,
  parent INTEGER NOT NULL,
  facet INTEGER NOT NULL,
  fork INTEGER,
  standing TEXT NOT NULL,
  is_joinable INTEGER NOT NULL,
  args BLOB,
  result BLOB,
  CONSTRAINT known_standing CHECK (
    standing = 'live' OR standing = 'settled' OR standing = 'held' OR standing = 'failed' OR standing = 'fatal'),
  CONSTRAINT parent_is_earlier CHECK (parent < child)
) STRICT;
CREATE INDEX children_open ON children (parent, standing, facet) WHERE standing <> 'settled';
CREATE INDEX children_held ON children (fork) WHERE standing = 'held';

CREATE TABLE joins (
  checkpoint INTEGER NOT NULL,
  position INTEGER NOT NULL,
  waiter INTEGER NOT NULL,
  target INTEGER,
  target_id TEXT NOT NULL,
  rule TEXT CONSTRAINT known_rule CHECK (
    rule = 'all' OR rule = 'any' OR rule = 'select' OR rule = 'map' OR rule = 'settle' OR rule = 'drain'),
  PRIMARY KEY (checkpoint, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX joins_by_target ON joins (target) WHERE rule IS NOT NULL;
CREATE INDEX joins_open ON joins (checkpoint, rule) WHERE rule IS NOT NULL;

CREATE TABLE effects (
  key INTEGER PRIMARY KEY,
  id TEXT NOT NULL,
  continuation INTEGER NOT NULL,
  checkpoint INTEGER NOT NULL,
  position INTEGER NOT NULL,
  name TEXT NOT NULL,
  capability TEXT NOT NULL,
  status TEXT NOT NULL,
  worker INTEGER,
  due_at INTEGER,
  attempts INTEGER NOT NULL,
  max_attempts INTEGER NOT NULL,
  backoff_ms INTEGER NOT NULL,
  timeout_ms INTEGER NOT NULL,
  is_cancelled INTEGER NOT NULL DEFAULT 0,
  last_error BLOB,
  payload BLOB NOT NULL,
  UNIQUE (checkpoint, position),
  CONSTRAINT known_status CHECK (
    status = 'leased' OR status = 'settled' OR status = 'pending' OR status = 'blocked' OR status = 'held'),
  CONSTRAINT leased_has_a_worker CHECK ((status = 'leased') = (worker IS NOT NULL)),
  CONSTRAINT pending_is_queued CHECK ((status = 'pending') = (due_at IS NOT NULL)),
  CONSTRAINT attempts_are_bounded CHECK (attempts <= max_attempts)
) STRICT;
CREATE INDEX effects_pending ON effects (name, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX effects_leased ON effects (worker, is_cancelled) WHERE worker IS NOT NULL;

CREATE TABLE receipts (
  effect INTEGER PRIMARY KEY,
  is_success INTEGER NOT NULL,
  at INTEGER NOT NULL,
  value BLOB NOT NULL
) STRICT;

CREATE TABLE logs (
  key INTEGER PRIMARY KEY,
  continuation INTEGER NOT NULL,
  family TEXT,
  cursor INTEGER NOT NULL,
  at INTEGER NOT NULL,
  source TEXT NOT NULL CONSTRAINT known_source CHECK (source = 'print' OR source = 'effect'),
  message TEXT NOT NULL
) STRICT;
CREATE INDEX logs_by_continuation ON logs (continuation);
CREATE INDEX logs_by_family ON logs (family) WHERE family IS NOT NULL;

CREATE TABLE workers (
  key INTEGER PRIMARY KEY AUTOINCREMENT,
  token TEXT NOT NULL UNIQUE,
  process TEXT NOT NULL,
  only_id TEXT,
  started_at INTEGER NOT NULL,
  lease_until INTEGER NOT NULL
) STRICT;

CREATE TABLE ephemeral_continuations (
  worker INTEGER NOT NULL,
  continuation INTEGER NOT NULL,
  PRIMARY KEY (worker, continuation)
) STRICT, WITHOUT ROWID;

CREATE TABLE call_records (
  client TEXT NOT NULL,
  call INTEGER NOT NULL,
  step INTEGER NOT NULL,
  result BLOB NOT NULL,
  PRIMARY KEY (client, call, step)
) STRICT, WITHOUT ROWID;

CREATE TABLE body_capabilities (
  capability TEXT NOT NULL,
  worker INTEGER,
  until INTEGER
) STRICT;
CREATE UNIQUE INDEX body_capabilities_once ON body_capabilities (capability, coalesce(worker, 0));

CREATE TABLE counters (
  name TEXT PRIMARY KEY,
  value REAL NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO counters VALUES ${COUNTERS.map((name) => `('${name}', 0)`)};

CREATE TABLE final_counts (
  status TEXT PRIMARY KEY,
  count INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO final_counts VALUES ('done', 0), ('failed', 0), ('cancelled', 0);

${OPERATIONS_SCHEMA}
${METRICS_VIEW}

CREATE VIEW cursor_machine_state AS
SELECT c.key, c.id, p.name AS program, p.hash AS program_hash,
  CASE WHEN c.status IN ('done', 'failed', 'cancelled') THEN c.status
    WHEN c.cancel_reason <> 'child' THEN 'cancelling'
    WHEN EXISTS (SELECT 1 FROM pauses WHERE pauses.id = c.id OR pauses.id = c.family) THEN 'paused'
    ELSE c.status END AS status,
  c.cursor, c.worker, c.wake_at, c.deadline_at, c.pending, c.blocked_on, c.created_at, c.updated_at,
  coalesce(c.family, c.id) AS family,
  (SELECT s.id FROM checkpoints k CROSS JOIN continuations s ON s.key = k.continuation WHERE k.key = c.cause) AS parent
FROM continuations c CROSS JOIN programs p ON p.key = c.program;

PRAGMA application_id = ${APPLICATION_ID};
PRAGMA user_version = ${SCHEMA_VERSION};
`;
