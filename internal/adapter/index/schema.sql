PRAGMA journal_mode = WAL;
BEGIN;

CREATE TABLE repositories (
  id     INTEGER PRIMARY KEY,
  record BLOB NOT NULL
);

-- Sizes and positions in a pack count 32-bit words.
-- An id is never used again, since another process may still have that pack mapped.
CREATE TABLE packs (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  repository INTEGER NOT NULL REFERENCES repositories ON DELETE CASCADE,
  kind       TEXT NOT NULL,
  embedder   TEXT NOT NULL,
  dimensions INTEGER NOT NULL,
  size       INTEGER NOT NULL DEFAULT 0,
  slots      INTEGER NOT NULL DEFAULT 0,
  dead_size  INTEGER NOT NULL DEFAULT 0,
  dead       BLOB -- one bit for each slot
);
CREATE INDEX packs_by_repository ON packs (repository);

-- A document with no passages is in pack 0.
CREATE TABLE documents (
  id         INTEGER PRIMARY KEY,
  repository INTEGER NOT NULL REFERENCES repositories ON DELETE CASCADE,
  origin     TEXT NOT NULL,
  name       BLOB NOT NULL,
  version    TEXT NOT NULL,
  pack       INTEGER NOT NULL,
  slot       INTEGER NOT NULL,
  position   INTEGER NOT NULL,
  size       INTEGER NOT NULL,
  details    BLOB NOT NULL,
  UNIQUE (repository, origin, name)
);

CREATE TABLE passages (
  document   INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
  ordinal    INTEGER NOT NULL,
  repository INTEGER NOT NULL,
  hash       TEXT NOT NULL,
  content    BLOB NOT NULL,
  UNIQUE (document, ordinal)
);
CREATE INDEX passages_by_hash ON passages (repository, hash);

PRAGMA user_version = 1;
COMMIT;
