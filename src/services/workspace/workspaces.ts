import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync } from 'node:fs';
import { rmdir } from 'node:fs/promises';
import { join } from 'node:path';

import type { Machine } from '../machine/machine.js';
import type { Shell } from '../shell/shell.js';
import { Layout } from './layout.js';
import { OverlayPool } from './overlay/overlay-pool.js';
import { Pool } from './pool.js';
import { remove, removeInBackground } from './remove.js';
import { Supplier } from './supplier.js';
import type { Workspaces } from './workspace.js';

const TRASH = 'trash-';
/** Copies of large dependency folders take minutes to delete, and nobody should wait for that. */
const DELETION_PATIENCE_MS = 250;

/** Workspaces on this machine, in `root/PLAN/FENCE/`. */
export function localWorkspaces(root: string, shell: Shell, machine: Machine): Workspaces {
  return {
    open(repository, { planId, fence, ...options }) {
      mkdirSync(root, { recursive: true, mode: 0o700 });
      // Tools report real paths, and the import graph compares them with these.
      const folder = join(realpathSync(root), planId, String(fence));
      const parts = { folder, repository, shell, machine, ...options };
      const layout = new Layout(parts);
      if (options.settings.overlay) return new OverlayPool(parts, layout);
      const supplier = new Supplier(parts, layout.newCheckout, () => Promise.resolve(false));
      return new Pool(parts, supplier, layout.newCheckout);
    },

    async sweep(planId, fence) {
      const folder = join(root, planId);
      for (const pool of namesIn(folder).filter((name) => Number(name) <= fence)) {
        try {
          renameSync(join(folder, pool), join(root, `${TRASH}${planId}-${pool}`));
        } catch {
          // On a full disk even a new name may not fit.
          await remove(join(folder, pool));
        }
      }
      // It stays if a later host has a pool in it.
      if (existsSync(folder)) await rmdir(folder).catch(() => null);
      // This takes along whatever an earlier deletion was stopped in, or a kill kept from starting.
      const trash = namesIn(root).filter((name) => name.startsWith(TRASH));
      if (trash.length === 0) return;
      await removeInBackground(
        trash.map((name) => join(root, name)),
        DELETION_PATIENCE_MS,
      );
    },
  };
}

const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);
