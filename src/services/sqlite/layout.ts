/** What a file holds. */
export interface Layout {
  /** What an error calls it, and what that says of the loss. */
  noun: string;
  comfort: string;
  /** What outlasts the file itself, if that is not `comfort`. */
  remains?: string;
  /** Each entry takes the file one version further. Add to the list; never edit it. */
  migrations: readonly string[];
  /** They come after those that make each transaction durable. */
  pragmas?: string;
  hasExtensions?: boolean;
  /** Its pages are not checked before a process first writes to it. */
  isUnchecked?: boolean;
}

/** The file that the journal and the bus share. */
export const JOURNAL: Layout = {
  noun: 'journal',
  comfort: 'What was recorded is kept, and plans resume from it.',
  remains: "The plans' changes are in their repositories: git for-each-ref refs/cleveragents",
  migrations: [
    `CREATE TABLE streams (
       id TEXT PRIMARY KEY, kind TEXT NOT NULL, seq INTEGER NOT NULL, summary TEXT NOT NULL,
       fence INTEGER NOT NULL DEFAULT 0, holder TEXT, expires_ms INTEGER);
     CREATE TABLE facts (
       stream TEXT NOT NULL, seq INTEGER NOT NULL, time_ms INTEGER NOT NULL,
       version INTEGER NOT NULL, fact TEXT NOT NULL, PRIMARY KEY (stream, seq)) WITHOUT ROWID;
     CREATE TABLE bodies (
       stream TEXT NOT NULL, id TEXT NOT NULL, body BLOB NOT NULL, PRIMARY KEY (stream, id));
     CREATE TABLE commands (
       id INTEGER PRIMARY KEY AUTOINCREMENT, plan TEXT NOT NULL, command TEXT NOT NULL);`,
  ],
};
