import { readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';

const MAX_LINKS = 40;

/** Where an absolute path leads, also one that does not exist yet or ends in a dangling link. */
export function realPath(path: string, links = 0): string {
  try {
    return realpathSync.native(path);
  } catch {
    const folder = realPath(dirname(path), links);
    const place = join(folder, basename(path));
    const target = links < MAX_LINKS ? targetOf(place) : null;
    return target === null
      ? place
      : realPath(isAbsolute(target) ? target : `${folder}/${target}`, links + 1);
  }
}

function targetOf(path: string): string | null {
  try {
    return readlinkSync(path);
  } catch {
    return null;
  }
}
