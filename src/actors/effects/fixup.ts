import { requests } from '../../domain/gate/requests.js';
import { fillingsOf } from '../../domain/placeholders.js';
import { planRefs } from '../../domain/refs.js';
import { checkProtected, matchProtected } from '../../domain/scope.js';
import { deletionsOf, joinPaths } from '../../domain/paths.js';
import type { Change, Failure } from '../../domain/work.js';
import type { Workshop } from '../workshop.js';
import { pathsFor } from './command-paths.js';
import { endOf, failureOf, objectionToSetup, type Objection } from './validation.js';

export interface Fixed {
  /** The merged commit, or one on it that holds what the fixup did. */
  head: string;
  objection: Objection | null;
}

/** Runs `steps.fixup` on `merged`, which is `changes` on top of `onto`. `name` is the ref to move. */
export async function fixUp(
  shop: Workshop,
  signal: AbortSignal,
  {
    onto,
    merged,
    changes,
    name,
  }: { onto: string; merged: string; changes: readonly Change[]; name: string },
): Promise<Fixed> {
  const { settings, writer, record } = shop;
  const command = settings.steps.fixup;
  if (command === undefined || fillingsOf(command, joinPaths(changes)).length === 0) {
    return { head: merged, objection: null };
  }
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
      (await shop.gatekeeper()).enforce(requests.footprint(null, 'the fixup', capture, deletions));
      if (deletions.length > 0) writer.write({ type: 'FIXUP_DELETED', data: { paths: deletions } });
      const failure = checkProtected(matchProtected(settings.scope), 'the fixup', capture.written);
      return failure ? objecting(failure) : { head: capture.commit, objection: null };
    })
    .catch((error: unknown) => ({
      head: merged,
      objection: objectionToSetup(shop, error, signal),
    }));
}
