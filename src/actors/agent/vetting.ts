import { requests } from '../../domain/gate/requests.js';
import { checkSound } from '../../domain/prevention/decisions.js';
import { Problem } from '../../domain/problem.js';
import { matchGlobs, matchTrees, selectFiles } from '../../domain/scope.js';
import { checkCoherent } from '../../domain/settings/coherence.js';
import { withStrategy } from '../../domain/settings/plan-config.js';
import { validationSchema, type Layer } from '../../domain/settings/schema.js';
import type { ImportGraph } from '../../domain/strategy/cycles.js';
import { decompose } from '../../domain/strategy/decompose.js';
import type { PlanProposal } from '../../domain/strategy/proposal.js';
import { within } from '../../domain/strategy/survey.js';
import { describeFailure } from '../../domain/work.js';
import type { Scope } from '../effects/scoping.js';
import { validateCommit } from '../effects/validation.js';
import type { Workshop } from '../workshop.js';

/** Whatever Strategize would refuse of a proposal, the strategist hears first. */
export function tryTree(shop: Workshop, scope: Scope, graph: ImportGraph, strategy: Layer): void {
  const own = shop.settings.scope;
  const { settings } = withStrategy(shop.record.status.config, strategy);
  checkCoherent(settings);
  const isShared = matchGlobs(settings.scope.write.filter((glob) => !own.write.includes(glob)));
  const kept = scope.tracked
    .map(({ path }) => path)
    .filter(matchTrees(own.exclude))
    .find(isShared);
  if (kept) throw new Problem('bad_input', `The user has excluded ${kept}.`, 'Share fewer paths.');
  const { files, idleGlobs } = selectFiles(scope.tracked, settings.scope, scope.base);
  checkSound(settings, idleGlobs, decompose(files, within(graph, files), settings));
}

/** A model chose these commands, so they are judged as an agent's are. One that must pass is run. */
export async function tryValidations(
  shop: Workshop,
  base: string,
  commands: PlanProposal['validations']['commands'],
  signal: AbortSignal,
): Promise<void> {
  const keeper = await shop.gatekeeper();
  const trials = commands.map((one) => ({ ...validationSchema.parse(one), run: one.run }));
  const requestOf = (command: string) =>
    requests.call(null, {
      tool: 'shell_exec',
      command,
      isReadOnly: false,
      isDestructive: false,
      input: null,
    });
  const barred = trials.find(({ run }) => !keeper.allowsUnasked(requestOf(run)));
  if (barred)
    throw new Problem('bad_input', `The guards do not allow \`${barred.run}\`.`, 'Leave it out.');
  // Under a profile that asks about commands, they wait for the approval of the strategy.
  const validations = trials.filter(
    ({ run, baseline }) => baseline === 'pass' && keeper.allows(requestOf(run)),
  );
  const hearing = { stage: 'baseline' as const, validations, changes: [] };
  const { objection } = await validateCommit(shop, signal, base, [hearing]);
  if (!objection) return;
  const hint = 'Choose another, or make it `final` with `baseline` set to `fail`.';
  throw new Problem(
    'bad_input',
    `Before any change, ${describeFailure(objection.failure)}\n`,
    hint,
  );
}
