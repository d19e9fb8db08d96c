import { lstatSync, readlinkSync, type Stats } from 'node:fs';
import { posix } from 'node:path';

import { unique } from '../../domain/collections.js';
import { isEnvFile } from '../../domain/secrets.js';
import { plainText, Refusal } from './define.js';
import type { Site } from './tool.js';

/** As many as Linux follows. */
const MAX_LINKS = 40;
const MAX_PATH_CHARS = 4096;

export const pathArgument = plainText.max(MAX_PATH_CHARS);

/** A place in the workspace, with no link on the way to it. */
export interface Spot {
  /** From the top of the workspace, which is ''. */
  path: string;
  /** What this process opens. */
  file: string;
  /** Undefined if nothing is there. */
  stats: Stats | undefined;
}

/** Where a path ends up, and why no tool may go there if that is so. */
interface Destination {
  path: string;
  flaw?: string;
}

export function isGit(name: string): boolean {
  return name.toLowerCase() === '.git';
}

/** Whether the file at this path must be kept from the agent. */
export function isHidden(site: Site, path: string): boolean {
  return isEnvFile(path) || !site.mayRead(path);
}

/** A path that a call names. These tools have the host's rights, so this is all that confines them. */
export class Location {
  readonly #destination: Destination;
  /** What it would be without links. */
  readonly #plain: string;

  constructor(
    private readonly site: Site,
    readonly written: string,
    private readonly lastLink: 'follow' | 'keep' = 'follow',
  ) {
    this.#destination = this.#resolve();
    this.#plain = posix.normalize(fromTop(site, written) ?? written);
  }

  get paths(): string[] {
    return unique([this.written || '.', this.#plain, this.#destination.path || '.']);
  }

  get writes(): string[] {
    const { path, flaw } = this.#destination;
    return flaw || !path ? [] : [path];
  }

  /** It looks again, since time has passed, and goes only where the gate was told. */
  reach(): Spot {
    const { path, flaw } = this.#resolve();
    if (flaw) throw new Refusal(`${this.written} ${flaw}`);
    if (this.#destination.flaw || path !== this.#destination.path)
      throw new Refusal(`${this.written} now leads elsewhere. Make the call again.`);
    // The view is joined by hand, so that nothing tidies its way through /proc.
    const file = path ? `${this.site.view}/${path}` : this.site.view;
    return { path, file, stats: lstatSync(file, { throwIfNoEntry: false }) };
  }

  /** The same for what must be there, and will be shown. */
  reachToRead(): Spot & { stats: Stats } {
    const { path, file, stats } = this.reach();
    if (!stats?.isDirectory() && [this.#plain, path].some((name) => isHidden(this.site, name)))
      throw new Refusal(`${this.written} is kept from agents. Do without it.`);
    if (!stats) throw new Refusal(`${this.written} does not exist. file_list shows what does.`);
    return { path, file, stats };
  }

  #resolve(): Destination {
    const { site, written } = this;
    const start = /^~(\/|$)/.test(written) ? undefined : fromTop(site, written);
    if (start === undefined) return outside(written);
    // A command can put a link in place of the workspace itself.
    if (targetOf(site.view) !== undefined) return outside(written);
    const [behind, ahead] = [[] as string[], namesIn(start)];
    for (let links = 0, name; (name = ahead.shift()) !== undefined;) {
      if (name === '..') {
        if (behind.pop() === undefined) return outside(posix.join(site.path, '..', ...ahead));
        continue;
      }
      const path = [...behind, name].join('/');
      if (isGit(name)) {
        return { path: posix.join(path, ...ahead), flaw: 'is in .git, which is for git alone.' };
      }
      const isKept = ahead.length === 0 && this.lastLink === 'keep';
      const target = isKept ? undefined : targetOf(`${site.view}/${path}`);
      if (target === undefined) {
        behind.push(name);
        continue;
      }
      if (++links > MAX_LINKS) return { path, flaw: 'leads into a loop of links.' };
      const next = fromTop(site, target);
      if (next === undefined) return outside(posix.join(target, ...ahead));
      if (target.startsWith('/')) behind.length = 0;
      ahead.unshift(...namesIn(next));
    }
    return { path: behind.join('/') };
  }
}

function outside(path: string): Destination {
  return { path, flaw: 'leads outside the workspace. Name a path from the top of the repository.' };
}

/** A relative path stays as it is. Undefined for an absolute one that is not in the workspace. */
function fromTop({ path: top }: Site, path: string): string | undefined {
  if (!path.startsWith('/')) return path;
  return `${path}/`.startsWith(`${top}/`) ? path.slice(top.length).replace(/^\/+/, '') : undefined;
}

function namesIn(path: string): string[] {
  return path.split('/').filter((name) => name !== '' && name !== '.');
}

/** Undefined for all but a link. What cannot be looked at here cannot be opened either. */
function targetOf(file: string): string | undefined {
  try {
    return readlinkSync(file);
  } catch {
    return undefined;
  }
}
