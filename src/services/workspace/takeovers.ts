import { existsSync } from 'node:fs';
import { join } from 'node:path';

import type { Settings } from '../../domain/settings/schema.js';
import type { Range } from '../../domain/work.js';
import type { Repository } from '../git/repository.js';
import { Checkout } from './checkout.js';
import { usersOwn, type Supplies } from './dependencies.js';
import { readOrigin } from './origin.js';
import { remove } from './remove.js';

/** A leaf in a person's hands, and what they were given. */
export interface Takeover extends Range {
  repository: Repository;
  settings: Settings['workspace'];
  planId: string;
  folder: string;
}

/** The workspaces that people work in. They outlast every host, in `root/PLAN/FOLDER/`. */
export class Takeovers {
  constructor(private readonly root: string) {}

  /** Resolves to its path. One that is there already is left as it is. */
  async open(takeover: Takeover): Promise<string> {
    const checkout = await this.#checkoutOf(takeover);
    if (!checkout.exists)
      await checkout
        .reset(takeover.commit, await suppliesOf(takeover))
        .finally(() => checkout.close());
    return checkout.path;
  }

  /** Resolves to its path, if it is there. */
  async find(takeover: Takeover): Promise<string | null> {
    const checkout = await this.#checkoutOf(takeover);
    return checkout.exists ? checkout.path : null;
  }

  /** Commits what it holds on `base`, under `ref`. Resolves to null if its folder is gone. */
  async capture(takeover: Takeover, ref: string): Promise<Range | null> {
    const { base, commit } = takeover;
    const checkout = await this.#checkoutOf(takeover);
    if (!checkout.exists) return null;
    checkout.adopt(commit, await suppliesOf(takeover));
    const capture = await checkout.capture(ref, base).finally(() => checkout.close());
    return { base, commit: capture?.commit ?? base };
  }

  async sweep(planId: string): Promise<void> {
    if (existsSync(join(this.root, planId))) await remove(join(this.root, planId));
  }

  async #checkoutOf({ repository, settings, planId, folder }: Takeover): Promise<Checkout> {
    const origin = await readOrigin(repository);
    return new Checkout(origin, join(this.root, planId, folder), settings.caches);
  }
}

async function suppliesOf({ repository: { git }, settings }: Takeover): Promise<Supplies> {
  // No `workspace.setup` runs for a person, so they get what the user has installed.
  return { copied: await usersOwn(git, { ...settings, setup: undefined }), mounted: [] };
}
