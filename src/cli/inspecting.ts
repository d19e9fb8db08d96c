import { Option } from 'commander';

import { Problem } from '../domain/problem.js';
import type { RunningInspector } from '../server/inspector/inspector.js';
import { printNotice } from './output.js';

export const inspectOption = new Option(
  '--inspect',
  "show the live actors in Stately's inspector, a page that is loaded from stately.ai",
);

export interface InspectFlags {
  inspect?: true;
  detach?: true;
  dryRun?: true;
  server?: URL | false;
}

/** The inspector, if the flags ask for one. Nothing of it is loaded otherwise. */
export async function inspectorFor(flags: InspectFlags): Promise<RunningInspector | undefined> {
  if (!flags.inspect) return undefined;
  const inspector = await (await import('../server/inspector/inspector.js')).openInspector();
  printNotice(`Inspector: ${inspector.url}`);
  printNotice(
    "That page loads Stately's inspector from stately.ai, and shows it goals, paths, commands and output. Known secrets are withheld.",
  );
  return inspector;
}

/** A short plan would be over before its page is open, so a person at a terminal gets time for that. */
export async function awaitReader({ connected }: RunningInspector): Promise<void> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return;
  printNotice('The plan starts when the page is open, or when you press Enter.');
  const lines = (await import('node:readline')).createInterface({ input: process.stdin });
  await Promise.race([
    connected,
    new Promise((resolve) => lines.once('line', resolve).once('close', resolve)),
  ]);
  lines.close();
}

/** For a command whose plan may run somewhere else, or not at all. */
export function checkInspectable({ inspect, detach, dryRun, server }: InspectFlags): void {
  if (!inspect) return;
  const refuse = (why: string, hint: string): never => {
    throw new Problem('bad_input', `--inspect shows the actors of this process, and ${why}.`, hint);
  };
  if (server)
    refuse(
      `the plan would run on ${server.origin}`,
      'Start that server with `agents serve --inspect`, or run the plan here, without --server and CLEVERAGENTS_SERVER.',
    );
  if (detach)
    refuse(
      '--detach hands the plan to another',
      'Leave out one of them. `agents inspect` shows a plan wherever it runs.',
    );
  if (dryRun) refuse('--dry-run runs no plan', 'Leave out one of them.');
}
