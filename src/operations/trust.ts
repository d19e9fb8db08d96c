import { capDaysOf, readTrust } from '../actors/habits/trust.js';
import { LOCAL_USER } from '../domain/access/caller.js';
import { Problem } from '../domain/problem.js';
import { explainTrust, type TrustView } from '../domain/trust/explaining.js';
import { DOMAINS } from '../domain/trust/levels.js';
import { NEW_STANDING } from '../domain/trust/standing.js';
import { currentSettings, type Context } from './context.js';

export interface TrustOptions {
  domain?: string;
  /** A user of this home's server. A caller always sees their own. */
  user?: string;
}

/** The trust in each domain, why it is so, and what would raise it. */
export async function show(context: Context, options: TrustOptions = {}): Promise<TrustView[]> {
  const { services, caller } = context;
  const domains = DOMAINS.filter((domain) => domain === (options.domain ?? domain));
  if (domains.length === 0) {
    const message = `There is no domain "${options.domain}".`;
    throw new Problem('bad_input', message, `There are: ${DOMAINS.join(', ')}.`);
  }
  const user = caller?.user ?? options.user ?? LOCAL_USER;
  const settings = await currentSettings(context);
  const trust = await readTrust(services, user);
  const terms = {
    floor: settings.automation.preferred_level,
    capDays: capDaysOf(services, settings),
    nowMs: services.now(),
  };
  return domains.map((domain) => ({
    user,
    domain,
    ...explainTrust(trust[domain] ?? NEW_STANDING, terms),
  }));
}
