import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';

import { must } from '../../domain/collections.js';
import { indexInfo, parseDiffs, RAW_DIFF, type Delta } from '../git/deltas.js';
import type { Git } from '../git/git.js';
import { splitNul } from '../machine/program.js';
import type { ResidentShell } from '../machine/resident-shell.js';
import type { Capture } from './workspace.js';

/** Prints how the index differs from the base and then, unless it does not, the commit of it. */
const COMMIT = `git diff-index --cached --exit-code ${RAW_DIFF.join(' ')} "$1" && exit
  tree=$(git write-tree)
  commit=$(git commit-tree "$tree" -p "$1" -m change)
  git update-ref "$2" "$commit"
  echo "$commit"`;

/** Commits a checkout's files on `base`. `git` has an index that holds `base`. */
export async function capture(
  { git, shell }: { git: Git; shell: ResidentShell },
  base: string,
  ref: string,
): Promise<Capture | null> {
  const run = (script: string): Promise<string> => shell.run(script, [base, ref]);
  let output = await run(`git add --all; ${COMMIT}`);
  const [staged = []] = parseDiffs(output);
  const phantoms = new Set<Delta>();
  for (const delta of staged) if (await isPhantom(git.cwd, delta)) phantoms.add(delta);
  const deltas = staged.filter((delta) => !phantoms.has(delta));
  if (deltas.length === 0) return null;
  if (phantoms.size > 0) {
    const input = indexInfo([...phantoms], 'before');
    await git.run(['update-index', '-z', '--index-info'], { input });
    output = await run(COMMIT);
  }
  const commit = output.slice(output.lastIndexOf('\0') + 1);

  const deleted = new Set(deltas.filter(({ after }) => !after).map(({ path }) => path));
  const renames = deleted.size > 0 ? await findRenames(git, base, commit) : new Map<never, never>();
  return { commit, written: deltas.map(({ path }) => path), deleted, renames };
}

/**
 * A file whose bytes are as they were committed, but which git would store differently today: one
 * with CRLF that is older than the `.gitattributes` which normalises it. No worker changed that.
 */
async function isPhantom(root: string, { path, before, after }: Delta): Promise<boolean> {
  if (!before?.mode.startsWith('100') || before.mode !== after?.mode) return false;
  // A name that is not UTF-8 cannot be found again. The write scope refuses that change.
  const stats = await stat(join(root, path)).catch(() => null);
  if (!stats) return false;
  const hash = createHash(before.oid.length === 40 ? 'sha1' : 'sha256').update(
    `blob ${stats.size}\0`,
  );
  for await (const bytes of createReadStream(join(root, path))) hash.update(bytes as Buffer);
  return hash.digest('hex') === before.oid;
}

async function findRenames(git: Git, from: string, to: string): Promise<Map<string, string>> {
  const args = ['diff-tree', '-r', '-z', '-M', '--diff-filter=R', '--name-status', from, to];
  const fields = splitNul(await git.text(args));
  const renames = new Map<string, string>();
  for (let at = 0; at < fields.length; at += 3) {
    renames.set(must(fields[at + 1]), must(fields[at + 2]));
  }
  return renames;
}
