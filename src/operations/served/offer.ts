import type { Right } from '../../domain/access/caller.js';
import { currentRepository, type Context } from '../context.js';

interface OfferedAction {
  name: string;
  description: string | null;
  /** The repository that keeps it, or null for the default one. That one's actions work on all. */
  resource: string | null;
}

/** What a caller can choose from. It holds no command and no path. */
export interface Offer {
  actions: OfferedAction[];
  resources: string[];
  /** Whether a plan may name no resource. */
  has_default_resource: boolean;
  rights: readonly Right[];
}

export async function offer(context: Context): Promise<Offer> {
  const [current, resources] = [await currentRepository(context), await context.resources.list()];
  const others = resources.filter(({ path }) => path !== current);
  const actions = await Promise.all([
    actionsIn(context, current ?? context.cwd, null),
    ...others.map(({ name, path }) => actionsIn(context, path, name)),
  ]);
  return {
    actions: actions.flat(),
    resources: resources.map(({ name }) => name),
    has_default_resource: current !== null,
    rights: context.caller?.rights ?? [],
  };
}

/** One that cannot be read hides no other. It says what is wrong when a plan names it. */
function actionsIn(
  context: Context,
  project: string,
  resource: string | null,
): Promise<OfferedAction[]> {
  const files = context.configFiles(project);
  return Promise.all(
    files.actionNames().map(async (name) => {
      const action = await files.action(name).catch(() => null);
      return { name, description: action?.description ?? null, resource };
    }),
  );
}
