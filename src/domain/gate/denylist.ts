import { posix } from 'node:path';

import picomatch from 'picomatch';

import { unique } from '../collections.js';
import { matchTrees, type PathTest } from '../scope.js';
import type { ShellLine } from '../shell/line.js';
import { commandMatcher } from '../shell/matching.js';
import { coversTool } from '../tools.js';
import type { Denial } from './policy.js';

/** What it takes to tell where a path leads. */
export interface Whereabouts {
  /** The real path of the repository. */
  root: string;
  home: string;
  /** An absolute path without `..` and symlinks. It need not exist. */
  realPath(path: string): string;
}

/** What an action does, as far as a denylist cares. */
export interface Deed {
  tool: string | null;
  lines: readonly { text: string; line: ShellLine }[];
  paths: readonly string[];
}

/** Matches actions against entries, each of which is compiled once. */
export class Denylist {
  readonly #commands = new Map<string, (line: ShellLine) => boolean>();
  readonly #patterns = new Map<string, PathTest>();

  constructor(private readonly where: Whereabouts) {}

  /** The first entry that the deed meets, and what it matched. */
  find(
    denials: readonly Denial[],
    { tool, lines, paths }: Deed,
  ): { denial: Denial; observed: string } | null {
    let places: string[] | undefined;
    const observe = ({ list, entry }: Denial): string | undefined => {
      if (list === 'tools') return tool && coversTool(entry, tool) ? tool : undefined;
      if (list === 'commands') return lines.find(({ line }) => this.#command(entry)(line))?.text;
      places ??= [...paths, ...lines.flatMap(({ line }) => line.paths)].flatMap((path) =>
        this.#placesOf(path),
      );
      const place = places.find(this.#pattern(entry));
      return place && (this.#inRepository(place) ?? place);
    };
    for (const denial of denials) {
      const observed = observe(denial);
      if (observed !== undefined) return { denial, observed };
    }
    return null;
  }

  #command(entry: string): (line: ShellLine) => boolean {
    const matches = this.#commands.get(entry) ?? commandMatcher(entry);
    this.#commands.set(entry, matches);
    return matches;
  }

  /** A path is judged both as it is written and by where it leads. */
  #placesOf(path: string): string[] {
    const full = this.#expand(path);
    const absolute = full.startsWith('/') ? full : `${this.where.root}/${full}`;
    return unique([posix.resolve(absolute), this.where.realPath(absolute)]);
  }

  #pattern(entry: string): PathTest {
    const matches = this.#patterns.get(entry) ?? this.#compile(entry);
    this.#patterns.set(entry, matches);
    return matches;
  }

  /** As in .gitignore, a pattern without a slash holds at any depth. */
  #compile(entry: string): PathTest {
    const { base, glob } = picomatch.scan(entry);
    if (/^(\/|~(\/|$)|\.\.\/)/.test(entry)) {
      const matches = matchTrees(
        this.#placesOf(base).map((folder) => posix.join(escapeGlob(folder), glob)),
      );
      return (place) => matches(place.slice(1));
    }
    const anywhere = !entry.replace(/\/+$/, '').includes('/') ? `**/${entry}` : entry;
    const matches = matchTrees([anywhere]);
    return (place) => {
      const path = anywhere.startsWith('**/')
        ? (this.#inRepository(place) ?? place.slice(1))
        : this.#inRepository(place);
      return Boolean(path && matches(path));
    };
  }

  #expand(path: string): string {
    return path.replace(/^~(?=\/|$)/, () => this.where.home);
  }

  #inRepository(place: string): string | null {
    const { root } = this.where;
    return `${place}/`.startsWith(`${root}/`) ? place.slice(root.length + 1) : null;
  }
}

function escapeGlob(path: string): string {
  return path.replace(/[\\*?[\]{}()!+@|]/g, '\\$&');
}
