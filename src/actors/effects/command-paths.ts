import { posix } from 'node:path';

import type { BasedPaths } from '../../domain/cluster/tasks.js';
import { groupBy, unique } from '../../domain/collections.js';
import { joinPaths } from '../../domain/paths.js';
import { placeholdersIn } from '../../domain/placeholders.js';
import type { CommandPaths } from '../../services/shell/shell.js';
import type { Workspace } from '../../services/workspace/workspace.js';

/** The paths for a command. If it asks for `{original}`, those files are put beside the workspace. */
export async function pathsFor(
  command: string,
  workspace: Workspace,
  list: readonly BasedPaths[],
): Promise<CommandPaths> {
  if (!placeholdersIn(command).has('original')) return joinPaths(list);
  let folder = '';
  for (const [base, members] of groupBy(list, (paths) => paths.originals ?? paths.base)) {
    const originals = unique(joinPaths(members).subjects.flatMap(({ original }) => original ?? []));
    if (originals.length > 0) folder = await workspace.lendFiles(base, originals);
  }
  const { subjects, outputs } = joinPaths(list);
  return {
    outputs,
    lent: folder,
    subjects: subjects.map(({ original, ...rest }) => ({
      ...rest,
      original: original && posix.join(folder, original),
    })),
  };
}
