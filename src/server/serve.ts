import type { Right } from '../domain/access/caller.js';
import type { Wait } from '../domain/deadline.js';
import { createGateway, type Gateway, type RuntimeOptions } from '../runtime.js';
import { Admission } from './admission.js';
import { appOf, type Site } from './app.js';
import { listen } from './listener.js';

export interface ServeOptions extends Site {
  port: number;
  /** The leaves that run at once, in all plans together. */
  slots: number;
  /** Those of the server's own token. */
  rights: readonly Right[];
}

export interface RunningServer {
  url: string;
  /** Where its own token is: a file, or a variable. */
  token_source: string;
  /** The unfinished plans that it has taken up. */
  resumed: Promise<string[]>;
  /** Takes no new work, lets the leaves that run finish until the wait is over, and closes. */
  stop(wait: Wait): Promise<void>;
}

export async function serve(options: ServeOptions, place: RuntimeOptions): Promise<RunningServer> {
  const gateway = await createGateway(place, options.slots);
  try {
    return await open(gateway, options);
  } catch (error) {
    await gateway.close();
    throw error;
  }
}

async function open(gateway: Gateway, options: ServeOptions): Promise<RunningServer> {
  const token_source = await gateway.prepare(options.action);
  const admission = new Admission(gateway, options.rights);
  const { fetch } = appOf(gateway, admission, options);
  const listener = await listen(fetch, options, 'Choose another with --port or --host.');
  const resumed = gateway.takeUp();
  return {
    url: listener.url,
    token_source,
    resumed,
    async stop(wait) {
      await gateway.drain(wait);
      const closed = listener.close();
      admission.dismissAll();
      await closed;
      await gateway.close();
    },
  };
}
