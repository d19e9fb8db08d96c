import { inspect } from 'node:util';

import type { BasedPaths } from '../../domain/cluster/tasks.js';
import { unique } from '../../domain/collections.js';
import { deadlineOf } from '../../domain/deadline.js';
import { functionOf, type FunctionJob, type FunctionKind } from '../../domain/functions.js';
import { joinPaths } from '../../domain/paths.js';
import { clipMiddle } from '../../domain/wording.js';
import type { Leaf } from '../../domain/work.js';
import type { CommandRun } from '../../services/shell/shell.js';
import type { Workspace } from '../../services/workspace/workspace.js';
import type { Workbench } from '../workbench.js';

const MAX_OUTPUT_CHARS = 64_000;

export interface FunctionCall {
  workspace: Workspace;
  changes: readonly BasedPaths[];
  about?: { leaf?: Leaf; group?: string | null };
  signal: AbortSignal;
  timeoutSeconds?: number;
}

/**
 * Runs one of the program's functions, and tells of it as of a command. It cannot be killed, and is
 * never abandoned: it might go on to write in a workspace that another leaf has by then.
 */
export async function runFunction(
  shop: Workbench,
  kind: FunctionKind,
  name: string,
  { workspace, changes, about, signal: stop, timeoutSeconds }: FunctionCall,
): Promise<CommandRun> {
  const work = functionOf(shop.services.functions, kind, name);
  const [startMs, commands] = [performance.now(), [] as Promise<unknown>[]];
  const { signal, clear } = deadlineOf({ seconds: timeoutSeconds, signal: stop });
  const [{ subjects, outputs }, place] = [joinPaths(changes), shop.placeIn(workspace, about)];
  const job: FunctionJob = {
    path: workspace.view,
    files: unique(subjects.flatMap(({ file }) => file ?? [])),
    outputs: [...outputs],
    goal: shop.record.goal,
    instructions: [about?.leaf?.task?.prompt ?? [], about?.leaf?.guidance ?? []].flat(),
    signal,
    exec(line) {
      const run = shop.services.shell.runLine(line, { place, signal });
      commands.push(run);
      return run;
    },
  };
  let output: string | null = null;
  try {
    if ((await work(job)) === false && kind === 'validations') output = 'It returned false.';
  } catch (error) {
    output = error instanceof Error ? (error.stack ?? error.message) : inspect(error);
  }
  const exitCode = signal.aborted ? null : Number(output !== null);
  clear();
  await Promise.allSettled(commands);
  const redact = await shop.secrets.redactor();
  const durationMs = Math.round(performance.now() - startMs);
  return { exitCode, output: clipMiddle(redact(output ?? ''), MAX_OUTPUT_CHARS), durationMs };
}
