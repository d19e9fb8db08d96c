import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

import type { StageWatch } from '../shell/shell.js';

/** The clock of file times ticks at least this often. A change within one tick would not show. */
const TICK_MS = 10;

/** What the commands of a stage share, and can change. */
export interface Shared {
  /** The tops of file systems in memory. */
  folders: readonly string[];
  hasLoopback: boolean;
}

/** Watches from outside the stage that `pid` is in. Resolves to undefined if it cannot look in. */
export async function watchStage(
  pid: number,
  { folders, hasLoopback }: Shared,
): Promise<StageWatch | undefined> {
  const read = (name: string): string => readFileSync(`/proc/${pid}/${name}`, 'latin1');
  try {
    const all = folders.flatMap((folder) => foldersOfMount(`/proc/${pid}/root${folder}`));
    const watch = {
      // A file that is replaced outside loses its cover, and one that is bound shows as deleted.
      isCurrent: staysSame(() => read('mountinfo')),
      // No command can set a ctime. What outlasts a socket, such as TIME_WAIT, takes a packet.
      isUntouched: staysSame(() =>
        [...all.map(changeTimeOf), hasLoopback && read('net/dev')].join(),
      ),
    };
    await sleep(TICK_MS + 1);
    return watch;
  } catch {
    return undefined;
  }
}

/** `top`, and the folders that were made in it to lead to other mounts. */
function foldersOfMount(top: string, device = lstatSync(top).dev): string[] {
  const inside = readdirSync(top, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => `${top}/${name}`)
    .filter((folder) => lstatSync(folder).dev === device);
  return [top, ...inside.flatMap((folder) => foldersOfMount(folder, device))];
}

function changeTimeOf(path: string): number {
  return lstatSync(path).ctimeMs;
}

function staysSame(look: () => string): () => boolean {
  const first = look();
  return () => {
    try {
      return look() === first;
    } catch {
      return false;
    }
  };
}
