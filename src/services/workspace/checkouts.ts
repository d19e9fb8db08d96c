import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync } from 'node:fs';
import { rmdir } from 'node:fs/promises';
import { join } from 'node:path';

import type { Machine } from '../machine/machine.js';
import type { Shell } from '../shell/shell.js';
import { CheckoutPool } from './checkout-pool.js';
import { removeInBackground } from './remove.js';
import type { Workspaces } from './workspace.js';

const TRASH = 'trash-';
/** Copies of large dependency folders take minutes to delete, and nobody should wait for that. */
const DELETION_PATIENCE_MS = 250;

/** Workspaces as plain checkouts, in `root/PLAN/FENCE/`. */
export function checkouts(root: string, shell: Shell, machine: Machine): Workspaces {
  return {
    open(repository, { planId, fence, settings, setupEnclosure }) {
      mkdirSync(root, { recursive: true, mode: 0o700 });
      // Tools report real paths, and the import graph compares them with these.
      const folder = join(realpathSync(root), planId, String(fence));
      return new CheckoutPool({ folder, repository, settings, shell, machine, setupEnclosure });
    },

    async sweep(planId, fence) {
      const folder = join(root, planId);
      if (!existsSync(folder)) return;
      for (const pool of readdirSync(folder).filter((name) => Number(name) <= fence)) {
        renameSync(join(folder, pool), join(root, `${TRASH}${planId}-${pool}`));
      }
      // It stays if a later host has a pool in it.
      await rmdir(folder).catch(() => null);
      // This takes along whatever an earlier deletion was stopped in.
      const trash = readdirSync(root).filter((name) => name.startsWith(TRASH));
      await removeInBackground(
        trash.map((name) => join(root, name)),
        DELETION_PATIENCE_MS,
      );
    },
  };
}
