import { isDeepStrictEqual } from 'node:util';

import type { Brief } from '../../domain/cluster/briefing.js';
import type { Provisions } from '../../domain/cluster/parcels.js';
import type { Settings } from '../../domain/settings/schema.js';
import type { Cluster } from '../../services/cluster/cluster.js';
import type { Site } from './site.js';

export interface NumberedBrief {
  briefNumber: number;
  brief: Brief;
}

/** Counted for the process, so that no two briefs under one fence share a number. */
let briefs = 0;

/** Keeps the brief of a hosted plan up to date, and numbers its versions. */
export class Briefer {
  #last: NumberedBrief | undefined;
  #provisions: { settings: Settings['workspace']; gathered: Promise<Provisions> } | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly site: Site,
  ) {}

  async current(): Promise<NumberedBrief> {
    const { goal, owner, status, tree } = this.site.writer.record;
    const [{ config }, ownWorkers] = [status, [...tree.ownWorkers.values()]];
    const provisions = await this.#provisionsFor(config.settings.workspace);
    const last = this.#last;
    if (last?.brief.config === config && isDeepStrictEqual(last.brief.ownWorkers, ownWorkers))
      return last;
    const brief = { goal, owner, config, ownWorkers, provisions };
    return (this.#last = { briefNumber: ++briefs, brief });
  }

  #provisionsFor(settings: Settings['workspace']): Promise<Provisions> {
    const { cluster, site } = this;
    if (this.#provisions && isDeepStrictEqual(this.#provisions.settings, settings))
      return this.#provisions.gathered;
    const notice = (message: string): void => site.writer.notice(message);
    const gathered = site
      .repository()
      .then((repository) =>
        cluster.provisioner(site.writer.record.id).gather(repository, settings, notice),
      );
    this.#provisions = { settings, gathered };
    return gathered;
  }
}
