import { existsSync, mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { rmdir } from 'node:fs/promises';
import { join } from 'node:path';

import type { Machine } from '../machine/machine.js';
import type { Shell } from '../shell/shell.js';
import { CheckoutPool } from './checkout-pool.js';
import { remove } from './remove.js';
import type { Workspaces } from './workspace.js';

/** Workspaces as plain checkouts, in `root/PLAN/FENCE/`. */
export function checkouts(root: string, shell: Shell, machine: Machine): Workspaces {
  return {
    open(repository, { planId, fence, settings }) {
      mkdirSync(root, { recursive: true, mode: 0o700 });
      // Tools report real paths, and the import graph compares them with these.
      const folder = join(realpathSync(root), planId, String(fence));
      return new CheckoutPool({ folder, repository, settings, shell, machine });
    },

    async sweep(planId, fence) {
      const folder = join(root, planId);
      if (!existsSync(folder)) return;
      const pools = readdirSync(folder).filter((name) => Number(name) <= fence);
      await remove(...pools.map((name) => join(folder, name)));
      // It stays if a later host has a pool in it.
      await rmdir(folder).catch(() => null);
    },
  };
}
