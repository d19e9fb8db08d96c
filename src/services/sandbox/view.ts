import { statSync } from 'node:fs';

import { isWithin, linksTo, realPathOf } from '../machine/paths.js';

/** A `private` folder starts empty and goes with the command. A `hidden` path has no content. */
export type Access = 'read' | 'write' | 'private' | 'hidden';

export interface Rule {
  path: string;
  access: Access;
}

export interface Mount extends Rule {
  isFolder: boolean;
}

export const rulesFor = (access: Access, paths: readonly string[]): Rule[] =>
  paths.map((path) => ({ path, access }));

/** The file system as commands see it: nothing, but for what a rule names. */
export class View {
  /** By real path, outer ones first. Each costs time in every command, so none is redundant. */
  readonly mounts: Mount[] = [];
  /** The symbolic links that lead to the mounts, and that no mount holds. */
  readonly links: [link: string, target: string][];
  /** All that a rule hides, also where no mount would have shown it. */
  readonly hidden: string[];

  /** The rule for the nearest folder decides, and of two for one path the later. */
  constructor(
    rules: readonly Rule[],
    readonly home: string,
  ) {
    const accesses = new Map<string, Access>();
    const links = new Map<string, string>();
    for (const { path, access } of rules) {
      const real = realPathOf(path);
      if (real === null) continue;
      accesses.set(real, access);
      if (access === 'hidden' || real === path) continue;
      for (const [link, target] of linksTo(path)) links.set(link, target);
    }
    for (const [path, access] of [...accesses].sort(([a], [b]) => a.length - b.length)) {
      if (!this.#changes(path, access)) continue;
      this.mounts.push({ path, access, isFolder: statSync(path).isDirectory() });
    }
    this.links = [...links].filter(([link]) => !this.shows(link));
    this.hidden = [...accesses.keys()].filter((path) => accesses.get(path) === 'hidden');
  }

  /** Whether commands find at this real path what the user does. */
  shows(path: string): boolean {
    const access = this.#accessTo(path);
    return access === 'read' || access === 'write';
  }

  #accessTo(path: string): Access | undefined {
    return this.mounts.findLast((mount) => isWithin(path, mount.path))?.access;
  }

  #changes(path: string, access: Access): boolean {
    if (access === 'hidden') return this.shows(path);
    // In a writable folder, a command could put a link in the place of the next one's mount.
    if (access === 'read') return !this.shows(path);
    return access === 'private' || this.#accessTo(path) !== 'write';
  }
}
