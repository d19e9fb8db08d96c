import type { Leaf } from '../../domain/work.js';
import type { Tool } from '../../services/tools/tool.js';
import type { Workspace } from '../../services/workspace/workspace.js';
import { objectionsTo } from '../effects/aftermath.js';
import { checkDraft } from '../effects/invariants.js';
import type { Workbench } from '../workbench.js';
import type { Post, TieredSite } from './desk.js';
import type { Draft } from './draft.js';
import type { Reminders } from './reminding.js';

/** A command that hangs is not to use up the whole attempt. The agent may ask for longer. */
const COMMAND_TIMEOUT_SECONDS = 300;

interface LeafAtWork {
  leaf: Leaf;
  draft: Draft;
  workspace: Workspace;
  reminders: Reminders;
}

/** The tools of a leaf's workspace, for the built-in agent or an outside one. */
export async function postAt(shop: Workbench, work: LeafAtWork): Promise<Post> {
  const { leaf, draft, workspace, reminders } = work;
  const tools = [...(await shop.services.builtInTools()), ...(await shop.services.ownTools())];
  return {
    shop,
    leaf,
    draft,
    reminders,
    site: await siteOf(shop, workspace, leaf),
    tools: tools.map((tool) => followedBy(tool, (signal) => review(shop, work, signal))),
    redact: await shop.secrets.redactor(),
  };
}

/** Takes a snapshot, and resolves to what is wrong with it. */
async function review(
  shop: Workbench,
  { leaf, draft, workspace }: LeafAtWork,
  signal: AbortSignal,
): Promise<string[]> {
  const [{ base }, capture] = [draft, await draft.takeSnapshot(workspace, signal)];
  if (!capture) return [];
  const found = [
    ...(await objectionsTo(shop, { leaf, base, capture, isChosen: true, stage: 'call' })),
    ...(await checkDraft(shop, signal, leaf, { base, commit: capture.commit })),
  ];
  for (const suspicion of found) shop.raise(leaf, suspicion);
  return found.map(({ message }) => message);
}

export async function siteOf(
  shop: Workbench,
  workspace: Workspace,
  leaf: Leaf | null,
): Promise<TieredSite> {
  const keeper = await shop.gatekeeper();
  return {
    path: workspace.path,
    view: workspace.view,
    mayRead: (path) => keeper.mayShow(leaf, path),
    runOn(tier) {
      const place = shop.placeIn(workspace, { leaf: leaf ?? undefined }, tier);
      return (line, signal, timeoutSeconds = COMMAND_TIMEOUT_SECONDS) =>
        shop.services.shell.runLine(line, { place, signal, timeoutSeconds, yields: true });
    },
    catchUpVm: async (signal) => (await shop.premises.openVm()).catchUp(workspace, signal),
  };
}

/** The tool, with `after` once each call that may write has run. What that finds, the agent hears at once. */
function followedBy(tool: Tool, after: (signal: AbortSignal) => Promise<string[]>): Tool {
  if (tool.traits.read_only) return tool;
  return {
    ...tool,
    async prepare(input, site) {
      const prepared = await tool.prepare(input, site);
      const run: typeof prepared.run = async (signal) => {
        const result = await prepared.run(signal);
        const warnings = (await after(signal)).map(
          (message) => `Undo this before you end, or your change is refused: ${message}`,
        );
        return { ...result, output: [result.output, ...warnings].join('\n\n') };
      };
      return { ...prepared, run };
    },
  };
}
