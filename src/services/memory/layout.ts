import type { Layout } from '../sqlite/database.js';

/**
 * A shelf is one kind in one scope. Each of its words has a number, and FTS5 indexes those: so a
 * search reads nothing of another shelf, and no text is ever read as FTS5's syntax.
 */
export const MEMORY_LAYOUT: Layout = {
  noun: 'memory',
  comfort: 'Plans run without it.',
  // What is forgotten is to leave the file too. The cache grows to 32 MB only for a large store.
  pragmas: 'PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON; PRAGMA cache_size = -32000',
  hasExtensions: true,
  // FTS5 checks its index as this connection last saw it, so another's writes would pass for damage.
  isUnchecked: true,
  migrations: [
    `CREATE TABLE entries (
       n INTEGER PRIMARY KEY, scope TEXT NOT NULL, id TEXT NOT NULL, kind TEXT NOT NULL,
       source TEXT NOT NULL, updated_ms INTEGER NOT NULL, words TEXT NOT NULL, entry TEXT NOT NULL,
       UNIQUE (scope, id));
     CREATE INDEX entries_by_age ON entries (scope, kind, source, updated_ms);
     CREATE TABLE words (
       n INTEGER PRIMARY KEY, shelf TEXT NOT NULL, word TEXT NOT NULL, entries INTEGER NOT NULL,
       UNIQUE (shelf, word));
     CREATE VIRTUAL TABLE postings USING fts5 (
       words, content = '', tokenize = ascii, detail = none, columnsize = 0);
     CREATE TABLE links (
       entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE, target TEXT NOT NULL,
       PRIMARY KEY (entry, target)) WITHOUT ROWID;
     CREATE INDEX links_by_target ON links (target);
     CREATE TABLE vectors (
       entry INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE, model TEXT NOT NULL,
       vector BLOB NOT NULL);
     CREATE TABLE positions (scope TEXT PRIMARY KEY, position INTEGER NOT NULL);`,
  ],
};
