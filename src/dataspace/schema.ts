// An `owner` is a continuation's key, or minus the key of the worker whose process made the row, or 0 for nobody.

import { SHARING_SCHEMA } from "./shared/schema.ts";

/** Another body's lease is renewed for as long as the hub is heard. */
const RENEWED_AT = `iif(t.body = 1, (SELECT renewed_at FROM bodies WHERE key = 1),
  (SELECT coalesce(lost_at, CAST(unixepoch('subsec') * 1000 AS INTEGER)) FROM shared_scopes WHERE name = t.scope))`;

/** When the lease of the row `t` of `cursor_tuples` ends, unless it is renewed. Null for never. */
export const LEASE_UNTIL = `iif(t.lease_ms IS NULL, t.expires_at,
  max(t.lease_ms + ${RENEWED_AT}, coalesce(t.expires_at, 0)))`;

export const ENVELOPE_ID = "coalesce(t.id, t.name, substr(t.publisher, 1, 24) || '-' || t.key)";

export const SENDER = "coalesce(t.sender, (SELECT id FROM continuations WHERE key = t.continuation))";

const BODY = "(SELECT id FROM bodies WHERE key = t.body) AS body";
const CURSOR = "(SELECT cursor FROM checkpoints WHERE key = t.checkpoint)";
const CAUSE = `${BODY}, ${SENDER} AS continuation, coalesce(t.sender_cursor, ${CURSOR}) AS cursor`;

const IS_PRESENT = `t.status = 'live' AND coalesce(${LEASE_UNTIL} > unixepoch('subsec') * 1000, TRUE)`;

export const DATASPACE_SCHEMA = `
CREATE TABLE bodies (
  key INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  renewed_at INTEGER NOT NULL
) STRICT;

CREATE TABLE cursor_tuples (
  key INTEGER PRIMARY KEY,
  scope TEXT NOT NULL,
  sort TEXT NOT NULL,
  status TEXT NOT NULL,
  id TEXT,
  fingerprint INTEGER,
  publisher TEXT NOT NULL,
  grant TEXT NOT NULL,
  body INTEGER NOT NULL DEFAULT 1,
  continuation INTEGER,
  checkpoint INTEGER,
  lease_ms INTEGER,
  expires_at INTEGER,
  published_at INTEGER NOT NULL,
  ended_at INTEGER,
  taken_by INTEGER,
  reply_to TEXT,
  name TEXT,
  turn INTEGER,
  sender TEXT,
  sender_cursor INTEGER,
  tuple TEXT NOT NULL,
  attributes TEXT NOT NULL,
  content BLOB NOT NULL,
  kind ANY AS (tuple ->> 0),
  room ANY AS (tuple ->> 1),
  CONSTRAINT known_sort CHECK (sort = 'tuple' OR sort = 'assertion' OR sort = 'mail' OR sort = 'reply'),
  CONSTRAINT known_status CHECK (
    status = 'live' OR status = 'reserved' OR status = 'taken' OR status = 'retracted' OR status = 'expired'
    OR status = 'lapsed' OR status = 'unseen' OR status = 'refused'),
  CONSTRAINT ended_has_a_time CHECK ((status = 'live' OR status = 'reserved') = (ended_at IS NULL)),
  CONSTRAINT assertion_is_never_taken CHECK (sort <> 'assertion' OR (status <> 'reserved' AND status <> 'taken'))
) STRICT;
CREATE INDEX cursor_tuples_by_kind ON cursor_tuples (kind, room) WHERE status = 'live';
CREATE INDEX cursor_tuples_by_checkpoint ON cursor_tuples (checkpoint) WHERE checkpoint IS NOT NULL;
CREATE INDEX cursor_tuples_by_taker ON cursor_tuples (taken_by) WHERE taken_by IS NOT NULL;
CREATE UNIQUE INDEX cursor_tuples_by_id ON cursor_tuples (id, scope, sort, coalesce(kind, ''))
  WHERE id IS NOT NULL AND body = 1;
CREATE UNIQUE INDEX cursor_tuples_by_name ON cursor_tuples (scope, name) WHERE name IS NOT NULL;
CREATE INDEX cursor_tuples_leased_by_others ON cursor_tuples (scope, lease_ms)
  WHERE body <> 1 AND lease_ms IS NOT NULL AND status = 'live';
CREATE INDEX cursor_tuples_leased_to_hubs ON cursor_tuples (scope, lease_ms)
  WHERE body = 1 AND name IS NOT NULL AND lease_ms IS NOT NULL AND status = 'live';
CREATE INDEX cursor_tuples_granted ON cursor_tuples (scope, turn) WHERE turn IS NOT NULL AND status = 'reserved';
CREATE INDEX cursor_tuples_lapsed ON cursor_tuples (scope) WHERE status = 'lapsed';
CREATE INDEX cursor_tuples_asserted ON cursor_tuples (fingerprint) WHERE fingerprint IS NOT NULL;
CREATE INDEX cursor_tuples_expiring ON cursor_tuples (expires_at)
  WHERE expires_at IS NOT NULL AND status = 'live' AND (sort <> 'assertion' OR (body <> 1 AND lease_ms IS NULL));

CREATE TABLE tuple_terms (
  term INTEGER NOT NULL,
  tuple INTEGER NOT NULL,
  PRIMARY KEY (term, tuple)
) STRICT, WITHOUT ROWID;

CREATE TABLE indexed_shapes (
  shape TEXT PRIMARY KEY,
  filled_from INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE assertion_holds (
  owner INTEGER NOT NULL,
  facet INTEGER NOT NULL,
  slot INTEGER NOT NULL,
  tuple INTEGER NOT NULL,
  checkpoint INTEGER,
  grant TEXT NOT NULL,
  lease_ms INTEGER,
  expires_at INTEGER,
  republish INTEGER NOT NULL,
  is_lapsed INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (owner, facet, slot),
  CONSTRAINT has_one_lease CHECK ((lease_ms IS NULL) <> (expires_at IS NULL))
) STRICT, WITHOUT ROWID;
CREATE INDEX assertion_holds_by_tuple ON assertion_holds (tuple, lease_ms, expires_at) WHERE is_lapsed = 0;
CREATE INDEX assertion_holds_riding ON assertion_holds (is_lapsed, lease_ms) WHERE lease_ms IS NOT NULL;
CREATE INDEX assertion_holds_expiring ON assertion_holds (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE cursor_interests (
  key INTEGER PRIMARY KEY,
  owner INTEGER NOT NULL,
  slot INTEGER NOT NULL,
  facet INTEGER NOT NULL,
  arm INTEGER NOT NULL,
  mode TEXT NOT NULL,
  scope TEXT NOT NULL,
  grant TEXT NOT NULL,
  body INTEGER NOT NULL DEFAULT 1,
  checkpoint INTEGER,
  awaited_at INTEGER,
  expires_at INTEGER,
  is_ready INTEGER NOT NULL DEFAULT 0,
  matched INTEGER,
  request INTEGER,
  pattern TEXT NOT NULL,
  anchor INTEGER,
  shape TEXT NOT NULL,
  constants TEXT,
  found TEXT,
  continuation INTEGER AS (iif(owner > 0, owner, NULL)),
  CONSTRAINT matched_waits_no_more CHECK (matched IS NULL OR constants IS NULL)
) STRICT;
CREATE INDEX cursor_interests_by_owner ON cursor_interests (owner, slot);
CREATE INDEX cursor_interests_by_facet ON cursor_interests (owner, facet) WHERE facet > 0;
CREATE INDEX cursor_interests_waiting ON cursor_interests (mode, anchor, shape, scope, constants)
  WHERE constants IS NOT NULL;
CREATE INDEX cursor_interests_ready ON cursor_interests (owner, slot) WHERE owner < 0 AND is_ready = 1;
CREATE INDEX cursor_interests_expiring ON cursor_interests (expires_at)
  WHERE owner < 0 AND is_ready = 0 AND expires_at IS NOT NULL;

CREATE TABLE observed_changes (
  sequence INTEGER PRIMARY KEY AUTOINCREMENT,
  interest INTEGER NOT NULL,
  tuple INTEGER NOT NULL,
  is_added INTEGER NOT NULL
) STRICT;
CREATE INDEX observed_changes_by_interest ON observed_changes (interest);

CREATE VIEW live_tuples AS
SELECT t.key, t.scope, t.sort, t.kind, t.room, t.tuple, t.attributes, t.id, t.publisher, t.grant, ${CAUSE},
  t.published_at, ${LEASE_UNTIL} AS lease_until
FROM cursor_tuples t WHERE ${IS_PRESENT} AND t.sort <> 'mail';

CREATE VIEW live_mail AS
SELECT t.key, t.scope, t.kind AS address, t.tuple -> 1 AS value, ${ENVELOPE_ID} AS id, t.publisher, t.grant, ${CAUSE},
  t.published_at AS sent_at, t.expires_at
FROM cursor_tuples t WHERE ${IS_PRESENT} AND t.sort = 'mail';

CREATE VIEW live_interests AS
SELECT t.key, t.scope, t.mode, t.pattern, t.grant, ${BODY},
  (SELECT id FROM continuations WHERE key = t.continuation) AS continuation, ${CURSOR} AS cursor, t.expires_at,
  (SELECT max(lease_until) FROM workers WHERE t.owner > 0 OR key = -t.owner) AS lease_until
FROM cursor_interests t
WHERE t.constants IS NOT NULL AND (t.mode = 'observe' OR coalesce(t.expires_at > unixepoch('subsec') * 1000, TRUE));
${SHARING_SCHEMA}`;
