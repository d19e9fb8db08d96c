import { lstatSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';

const MAX_LINKS = 40;

/**
 * Where an absolute path leads. Unlike `fs.realpath`, it takes one that does not exist yet or that
 * ends in a dangling link.
 */
export function realPath(path: string): string {
  const ahead = path.split('/').reverse();
  let [place, links] = ['/', 0];
  for (let name; (name = ahead.pop()) !== undefined;) {
    if (name === '' || name === '.') continue;
    const next = join(place, name);
    const target = links < MAX_LINKS ? targetOf(next) : null;
    if (target === null) {
      place = next;
      continue;
    }
    links += 1;
    if (target.startsWith('/')) place = '/';
    ahead.push(...target.split('/').reverse());
  }
  return place;
}

function targetOf(path: string): string | null {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : null;
  } catch {
    // What this process may not look into, no command of the plan may either.
    return null;
  }
}
