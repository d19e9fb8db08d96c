import type { Command } from 'commander';

import type { Runtime } from '../runtime.js';
import { printNotice } from './output.js';

/** A server that is away must not hold up a command that is done. */
export const SUGGEST_WAIT_MS = 2000;

/** Scripts poll the first two, and the others show triggers or are no person's. */
const SILENT = /^(plan (show|list)|trigger .*|agents node)$/;

/** After a command, names a trigger that is due. Whatever goes wrong, `trigger list` will say. */
export async function suggestAfter(
  command: Command,
  { triggers }: { triggers?: Pick<Runtime['triggers'], 'suggest'> },
): Promise<void> {
  if (!triggers || SILENT.test(`${command.parent?.name()} ${command.name()}`)) return;
  let timer: NodeJS.Timeout | undefined;
  const due = await Promise.race([
    triggers.suggest({ ifConnected: true }).catch(() => null),
    new Promise<null>((resolve) => (timer = setTimeout(resolve, SUGGEST_WAIT_MS, null))),
  ]);
  clearTimeout(timer);
  if (due) printNotice((await import('../domain/triggers/view.js')).suggestionText(due));
}
