export const OPERATIONS_SCHEMA = `
CREATE TABLE queues (
  key INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  concurrency INTEGER,
  key_concurrency INTEGER,
  running INTEGER NOT NULL DEFAULT 0,
  waiting INTEGER NOT NULL DEFAULT 0,
  starts INTEGER NOT NULL DEFAULT 0,
  served_order INTEGER NOT NULL DEFAULT 0,
  CONSTRAINT counts_are_counts CHECK (running >= 0 AND waiting >= 0)
) STRICT;
CREATE INDEX queues_waiting ON queues (served_order) WHERE waiting > 0;

CREATE TABLE queue_lanes (
  key INTEGER PRIMARY KEY,
  queue INTEGER NOT NULL,
  name TEXT NOT NULL,
  running INTEGER NOT NULL DEFAULT 0,
  turn INTEGER NOT NULL,
  priority INTEGER,
  UNIQUE (queue, name)
) STRICT;
CREATE INDEX queue_lanes_by_priority ON queue_lanes (queue, priority DESC, turn) WHERE priority IS NOT NULL;
CREATE INDEX queue_lanes_by_turn ON queue_lanes (queue, turn) WHERE priority IS NOT NULL;

CREATE TABLE queue_entries (
  continuation INTEGER PRIMARY KEY,
  queue INTEGER NOT NULL,
  lane_name TEXT NOT NULL,
  lane INTEGER,
  priority INTEGER NOT NULL,
  due_at INTEGER,
  is_running INTEGER NOT NULL DEFAULT 0,
  CONSTRAINT delayed_has_no_lane CHECK ((due_at IS NULL) <> (lane IS NULL))
) STRICT;
CREATE INDEX queue_entries_by_priority ON queue_entries (lane, priority DESC) WHERE is_running = 0;
CREATE INDEX queue_entries_by_age ON queue_entries (lane) WHERE is_running = 0;
CREATE INDEX queue_entries_delayed ON queue_entries (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE rates (
  name TEXT PRIMARY KEY,
  count INTEGER NOT NULL,
  per_ms INTEGER NOT NULL,
  next_slot INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

CREATE TABLE rate_uses (
  name TEXT NOT NULL,
  slot INTEGER NOT NULL,
  at INTEGER NOT NULL,
  PRIMARY KEY (name, slot)
) STRICT, WITHOUT ROWID;

CREATE TABLE pauses (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE schedules (
  name TEXT PRIMARY KEY,
  cron TEXT NOT NULL,
  timezone TEXT NOT NULL,
  program TEXT NOT NULL,
  args BLOB,
  overlap TEXT NOT NULL,
  missed TEXT NOT NULL,
  next_at INTEGER,
  last_id TEXT,
  problem TEXT
) STRICT;
CREATE INDEX schedules_due ON schedules (next_at) WHERE next_at IS NOT NULL;

CREATE TABLE marks (name TEXT PRIMARY KEY, key INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX children_by_fork ON children (fork) WHERE fork IS NOT NULL;
CREATE INDEX joins_by_any_target ON joins (target);
`;

/** Gives a table's highest key ever. Pruning leaves a mark, so that no key is used twice. */
export function lastKeyOf(table: string): string {
  return `SELECT max(coalesce((SELECT max(key) FROM ${table}), 0),
    coalesce((SELECT key FROM marks WHERE name = '${table}'), 0)) AS key`;
}
