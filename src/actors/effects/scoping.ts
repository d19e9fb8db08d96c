import { resolve } from 'node:path';

import { excerptOf } from '../../domain/output.js';
import { Problem } from '../../domain/problem.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import { selectFiles, type Selection } from '../../domain/scope.js';
import type { Settings } from '../../domain/settings/schema.js';
import type { LeafDraft } from '../../domain/strategy/leaves.js';
import { listedFiles } from '../../domain/strategy/listing.js';
import { draftTasks } from '../../domain/strategy/tasks.js';
import { listSome } from '../../domain/wording.js';
import type { Leaf } from '../../domain/work.js';
import type { TrackedFile } from '../../services/git/listing.js';
import type { Repository } from '../../services/git/repository.js';
import type { Services } from '../services.js';
import type { Workshop } from '../workshop.js';
import { endOf } from './validation.js';

/** The commit that a plan starts from, and its work: the tasks of a list, or else the files in scope. */
export interface Scope extends Selection<TrackedFile> {
  ref: string;
  base: string;
  tracked: readonly TrackedFile[];
  tasks: LeafDraft[] | null;
}

/** All that can be known of the work without running a command. */
export async function findScope(
  services: Services,
  repository: Repository,
  { status, follows, corrections }: Pick<PlanRecord, 'status' | 'follows' | 'corrections'>,
): Promise<Scope> {
  const { settings } = status.config;
  const { scope, apply } = settings;
  // A plan that is sent back to Strategize stays on its branch, whichever is checked out by now.
  const { ref, base } =
    corrections.former?.origin ??
    (await repository.startingPoint(apply.split === 'none' ? apply.branch : undefined));
  const tracked = await repository.files(base);
  const nothing = { ref, base, tracked, tasks: null, files: [], idleGlobs: [] };
  if (follows?.subplans) return nothing;
  if (scope.tasks !== undefined) {
    const entries = await services.readTasks(resolve(repository.root, scope.tasks));
    const only = follows ? new Set(follows.tasks) : undefined;
    return { ...nothing, tasks: draftTasks(entries, tracked, settings, only) };
  }
  if (!follows) return { ...nothing, ...selectFiles(tracked, scope, base) };
  if (follows.files.length === 0) return nothing;
  const left = new Set(follows.files);
  const candidates = tracked.filter(({ path }) => left.has(path));
  return { ...nothing, files: selectFiles(candidates, scope, base).files };
}

/** A change holds no ignored file, so such an output would be lost. A `before` step may lift the rule. */
export async function checkNotIgnored(
  repository: Repository,
  leaves: readonly Leaf[],
  { steps }: Settings,
): Promise<void> {
  const outputs = leaves.flatMap(({ products }) => products.flatMap(({ outputs }) => outputs));
  if (outputs.length === 0 || steps.before !== undefined) return;
  const ignored = await repository.ignored(outputs);
  if (ignored.length === 0) return;
  const message = `Git ignores these outputs, so they would be lost: ${listSome(ignored)}.`;
  throw new Problem('bad_input', message, 'Take them out of .gitignore, or choose other outputs.');
}

/** The exit codes with which grep, linters and `xargs` say that they found something, or nothing. */
const ANSWERING_CODES: (number | null)[] = [0, 1, 123];

export function runSelect(
  shop: Workshop,
  signal: AbortSignal,
  { base, tracked }: Scope,
  command: string,
): Promise<{ files: TrackedFile[]; notices: string[] }> {
  const { shell } = shop.services;
  const timeoutSeconds = shop.settings.execution.subplan_timeout_seconds;
  return shop.inWorkspace(base, { signal }, async (workspace) => {
    await shell.check(command, shop.placeIn(workspace), false, signal);
    const run = await shell.ask(command, {
      place: shop.placeIn(workspace),
      signal,
      timeoutSeconds,
    });
    signal.throwIfAborted();
    const onlyComplained = run.exitCode !== 0 && run.answer === '' && run.output !== '';
    if (onlyComplained || !ANSWERING_CODES.includes(run.exitCode)) {
      const message = `The --select command ${endOf(run, timeoutSeconds)}.\n${excerptOf(run.output)}`;
      throw new Problem('bad_input', message.trimEnd(), 'Try it at the top of the repository.');
    }
    const { files, strangers } = listedFiles(run.answer, workspace.path, tracked);
    const notice = `--select printed these, which are no committed files: ${listSome(strangers, 5)}.`;
    return { files, notices: strangers.length > 0 ? [notice] : [] };
  });
}
