import type { TaskInput, TaskOutput } from '../../domain/cluster/tasks.js';
import { must } from '../../domain/collections.js';
import { requests } from '../../domain/gate/requests.js';
import { fillingsOf } from '../../domain/placeholders.js';
import { planRefs } from '../../domain/refs.js';
import { checkProtected, matchProtected } from '../../domain/scope.js';
import { deletionsOf, joinPaths } from '../../domain/paths.js';
import type { Failure } from '../../domain/work.js';
import { enforce } from '../keeper.js';
import type { Task, Workshop } from '../workshop.js';
import { pathsFor } from './command-paths.js';
import { endOf, failureOf, objectionToSetup } from './validation.js';

type Fixed = TaskOutput<'fixup'>;

/** Runs `steps.fixup` on a batch, if there is one and it has anything to work on. */
export async function fixUp(
  shop: Workshop,
  signal: AbortSignal,
  batch: TaskInput<'fixup'>,
): Promise<Fixed> {
  const command = shop.settings.steps.fixup;
  const isDue = command !== undefined && fillingsOf(command, joinPaths(batch.changes)).length > 0;
  return isDue
    ? shop.perform('fixup', runFixup, batch, signal)
    : { head: batch.merged, objection: null };
}

export const runFixup: Task<'fixup'> = (shop, signal, { onto, merged, changes, name }) => {
  const { settings, writer, record } = shop;
  const command = must(settings.steps.fixup);
  const timeoutSeconds = settings.execution.subplan_timeout_seconds;
  // The batch's own lock files may be what the fixup is there to repair.
  return shop
    .inWorkspace(merged, { signal, suppliedAs: onto }, async (workspace): Promise<Fixed> => {
      const paths = await pathsFor(command, workspace, changes);
      const job = { place: shop.placeIn(workspace), paths, signal, timeoutSeconds };
      const run = await shop.run(command, job);
      const { exitCode: exit_code, durationMs: duration_ms, output } = run;
      writer.write({
        type: 'FIXUP_RAN',
        data: { exit_code, duration_ms, log: writer.keepLog(output) },
      });
      signal.throwIfAborted();
      const objecting = (failure: Failure): Fixed => ({
        head: merged,
        objection: { name: 'fixup', output, failure },
      });
      if (exit_code !== 0) {
        return objecting(
          failureOf(shop, 'validation', `the fixup ${endOf(run, timeoutSeconds)}`, run),
        );
      }
      const capture = await workspace.capture(`${planRefs(record.id)}/${name}`, signal);
      if (!capture) return { head: merged, objection: null };
      const deletions = deletionsOf(capture);
      enforce(await shop.gatekeeper(), requests.footprint(null, 'the fixup', capture, deletions));
      if (deletions.length > 0) writer.write({ type: 'FIXUP_DELETED', data: { paths: deletions } });
      const failure = checkProtected(matchProtected(settings.scope), 'the fixup', capture.written);
      return failure ? objecting(failure) : { head: capture.commit, objection: null };
    })
    .catch((error: unknown) => ({
      head: merged,
      objection: objectionToSetup(shop, error, signal),
    }));
};
