import { must } from '../domain/collections.js';
import { Problem } from '../domain/problem.js';
import { checkCoherent } from '../domain/settings/coherence.js';
import { reconcile, type Invariant } from '../domain/settings/invariants.js';
import { resolveSettings, type Level } from '../domain/settings/layers.js';
import type { ConfigFiles } from '../services/config/config-files.js';
import { currentConfigFiles, type Context } from './context.js';
import { checkSettings } from './plans/configuring.js';

/** Where an invariant is kept: in an action, in the user's own config, or else in the project's. */
export interface InvariantPlace {
  action?: string;
  global?: boolean;
}

export interface InvariantView extends Invariant {
  scope: string;
  /** False where another of its name holds in its place. */
  enforced: boolean;
}

/** Those of the user, the project and, if one is named, an action. */
export async function list(
  context: Context,
  { action }: InvariantPlace = {},
): Promise<InvariantView[]> {
  const levels = await levelsIn(await currentConfigFiles(context), action);
  return reconcile(levels).flatMap(({ others, ...winner }) =>
    [winner, ...others].map(({ invariant, scope }, at) => ({
      ...invariant,
      scope,
      enforced: at === 0,
    })),
  );
}

export async function add(
  context: Context,
  invariant: Invariant,
  place: InvariantPlace = {},
): Promise<InvariantView & { path: string }> {
  const layer = checkSettings({ invariants: [invariant] });
  checkCoherent(
    resolveSettings([{ source: 'plan', layer: { ...layer, scope: { outputs: ['*'] } } }]),
  );
  const [own] = layer.invariants as Invariant[];
  const { files, path, scope } = await locate(context, place);
  await files.editInvariants(path, (stated) => {
    if (stated.every(({ name }) => name !== invariant.name)) return [...stated, must(own)];
    throw new Problem(
      'bad_input',
      `${path} has an invariant "${invariant.name}" already.`,
      'Remove that first, or choose another name.',
    );
  });
  const added = (await list(context, place)).find(
    (one) => one.name === invariant.name && one.scope === scope,
  );
  return { ...must(added), path };
}

export async function remove(
  context: Context,
  name: string,
  place: InvariantPlace = {},
): Promise<{ name: string; path: string }> {
  const { files, path } = await locate(context, place);
  await files.editInvariants(path, (stated) => {
    if (stated.some((one) => one.name === name)) return stated.filter((one) => one.name !== name);
    throw new Problem(
      'not_found',
      `${path} has no invariant "${name}".`,
      'See where each is: agents invariant list\nFor another scope, add --global or --action NAME.',
    );
  });
  return { name, path };
}

async function levelsIn(files: ConfigFiles, action: string | undefined): Promise<Level[]> {
  const own =
    action === undefined
      ? []
      : [{ source: 'action', layer: (await files.action(action)).settings }];
  return [...(await files.levels()), ...own];
}

async function locate(
  context: Context,
  { action, global }: InvariantPlace,
): Promise<{ files: ConfigFiles; path: string; scope: string }> {
  if (global && action !== undefined)
    throw new Problem(
      'bad_input',
      'An invariant has one scope.',
      'Give --global or --action, not both.',
    );
  const files = await currentConfigFiles(context);
  // A file that cannot be read is named as such, and is not written.
  await levelsIn(files, action);
  if (action !== undefined)
    return { files, path: (await files.action(action)).path, scope: 'action' };
  return global
    ? { files, path: files.paths.user, scope: 'global' }
    : { files, path: files.paths.project, scope: 'project' };
}
