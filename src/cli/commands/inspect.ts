import { once } from 'node:events';

import { Option, type Command } from 'commander';

import { defineOnOptions } from '../define.js';
import { printNotice } from '../output.js';
import { portOption } from '../ports.js';
import { untilStopped } from '../stopping.js';

export function addInspectCommand(program: Command): void {
  defineOnOptions<{ port: number; open: boolean }, [string | undefined]>(program, {
    usage: 'inspect [id]',
    description: 'Follow, review and steer plans on a page in your browser, until Ctrl-C',
    example: 'agents inspect 3f2a',
    options: [portOption(0), new Option('--no-open', 'only print the address')],
    async run({ runtime: place, output, args: [plan], flags }) {
      const { inspect } = await import('../../server/viewer/inspect.js');
      const notices = { drain: 'Closing the viewer. Plans go on.', halt: 'Still closing.' };
      await untilStopped(notices, async ({ drain }) => {
        const viewer = await inspect({ plan, port: flags.port }, place);
        output.result({ url: viewer.url }, ({ url }) => url);
        printNotice('Whoever has that address can act as you. Ctrl-C closes the viewer.');
        if (flags.open && process.stdout.isTTY) await openInBrowser(viewer.launchUrl);
        if (!drain.aborted) await once(drain, 'abort');
        await viewer.stop();
      });
    },
  });
}

/** Where there is no browser, the printed address is all that is needed. */
async function openInBrowser(url: string): Promise<void> {
  const { default: open } = await import('open');
  await open(url).catch(() => printNotice('No browser could be started. Open the address in one.'));
}
