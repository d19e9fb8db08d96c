import { join } from 'node:path';

import { Checkout } from './checkout.js';
import { readOrigin, type Origin } from './origin.js';
import type { PoolParts } from './pool.js';

/** Hands out the numbered folders of one host's workspaces. */
export class Layout {
  #origin: Promise<Origin> | undefined;
  #made = 0;

  constructor(private readonly parts: PoolParts) {}

  origin(): Promise<Origin> {
    return (this.#origin ??= readOrigin(this.parts.repository));
  }

  newFolder(): string {
    return join(this.parts.folder, String(++this.#made));
  }

  readonly newCheckout = async (): Promise<Checkout> =>
    new Checkout(await this.origin(), this.newFolder(), this.parts.settings.caches);
}
