import { fstatSync, statSync } from 'node:fs';
import { devNull } from 'node:os';

import type { Command } from 'commander';

import type { Runtime } from '../runtime.js';
import { printNotice } from './output.js';

/** A server or a cluster that is away must not hold up a command that is done. */
export const SUGGEST_WAIT_MS = 2000;

/** Scripts poll the first two, and the others show triggers or are no person's. */
const SILENT = /^(plan (show|list)|trigger .*|agents node)$/;

/** After a command, names a trigger that is due. Whatever goes wrong, `trigger list` will say. */
export async function suggestAfter(
  command: Command,
  { triggers }: { triggers?: Pick<Runtime['triggers'], 'suggest'> },
): Promise<void> {
  if (!triggers || SILENT.test(`${command.parent?.name()} ${command.name()}`)) return;
  if (isUnheard()) return;
  const due = await triggers
    .suggest({ ifConnected: true, clusterWaitMs: SUGGEST_WAIT_MS })
    .catch(() => null);
  if (due) printNotice((await import('../domain/triggers/view.js')).reminderText(due));
}

/** As a background host is. A suggestion is made only once, so it is kept for somebody who reads it. */
function isUnheard(): boolean {
  const stderr = fstatSync(process.stderr.fd);
  return (
    stderr.isCharacterDevice() && stderr.rdev === statSync(devNull, { throwIfNoEntry: false })?.rdev
  );
}
