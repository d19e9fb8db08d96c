import type { Sources } from './sources.js';

/** An import of types alone, or one made at run time, is the easiest place to cut a cycle. */
export const WEAK = 0.25;

/** A file that is imported, with the number of names that are taken from there. */
export type Edge = [imported: string, strength: number];

/** The files that one file imports. */
export type Scanner = (path: string) => Edge[] | Promise<Edge[]>;

/** A language's module. Its scanner is made once, and is then asked about each of `paths`. */
export interface Language {
  /** It starts with `Sources.readAhead`. The others start once the private copy is there. */
  readsAhead?: boolean;
  /** No edge of its scanner leads to a symlink. */
  followsLinks?: boolean;
  scanner(sources: Sources, paths: readonly string[]): Scanner | Promise<Scanner>;
}
