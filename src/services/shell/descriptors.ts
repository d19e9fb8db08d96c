import { existsSync, openSync, readdirSync, readFileSync } from 'node:fs';

const FOLDER = '/proc/self/fdinfo';
const CLOSE_ON_EXEC = 0o2000000;

let covers: (number | 'ignore')[] | undefined;

/**
 * What goes in a child's `stdio` from `first` on. Whatever started this process may have left it
 * open files or sockets, which Node hands on and no sandbox closes. This puts /dev/null in their place.
 */
export function inheritedCovered(first: number): (number | 'ignore')[] {
  covers ??= findCovers();
  return covers.slice(first);
}

function findCovers(): (number | 'ignore')[] {
  const inherited = (existsSync(FOLDER) ? readdirSync(FOLDER) : []).map(Number).filter(isHandedOn);
  if (inherited.length === 0) return [];
  const nothing = openSync('/dev/null', 'r');
  return Array.from({ length: Math.max(...inherited) + 1 }, (_, descriptor) =>
    inherited.includes(descriptor) ? nothing : 'ignore',
  );
}

function isHandedOn(descriptor: number): boolean {
  try {
    const [, flags = ''] =
      /^flags:\s*(\d+)/m.exec(readFileSync(`${FOLDER}/${descriptor}`, 'utf8')) ?? [];
    return (parseInt(flags, 8) & CLOSE_ON_EXEC) === 0;
  } catch {
    // It has been closed since, as that of the listing is.
    return false;
  }
}
