import { createHash } from 'node:crypto';
import { lstatSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';

import {
  suppliesSchema,
  type PackedSupplies,
  type Provisions,
} from '../../domain/cluster/parcels.js';
import { subjects } from '../../domain/cluster/subjects.js';
import type { Settings } from '../../domain/settings/schema.js';
import { configEntries, gitPath, readIfThere, usersFile } from '../git/config.js';
import type { Git } from '../git/git.js';
import type { Repository } from '../git/repository.js';
import { joinNul, runProgram } from '../machine/program.js';
import { withScratchFile } from '../machine/scratch-file.js';
import type { Link } from '../nats/link.js';
import type { Post } from '../nats/post.js';
import { STREAMS } from '../nats/streams.js';
import { SubjectLog } from '../nats/subject-log.js';
import { usersOwn } from '../workspace/dependencies.js';
import { searchPathsIn } from '../workspace/search-paths.js';

/** Who commits, and how files are read. Any other key may hold a credential, or name a program. */
export const SHARED_CONFIG = /^(user\.(name|email)|core\.(autocrlf|eol))$/;

/** Files that hold credentials stay behind, whatever folder they are in. */
const PRIVATE_NAMES = ['.git', '.env', '.env.*', '.npmrc', '.netrc', '.pypirc'];
const IS_PRIVATE = /(^|\/)\.(env(\.[^/]*)?|npmrc|netrc|pypirc)$/;

/** Gathers what a node needs of the user's repository, besides its commits. */
export class Provisioner {
  constructor(
    private readonly link: Link,
    private readonly post: Post,
    private readonly planId: string,
  ) {}

  async gather(
    repository: Repository,
    settings: Settings['workspace'],
    notice: (message: string) => void,
  ): Promise<Provisions> {
    const { git, root } = repository;
    const objectFormat = await git.text(['rev-parse', '--show-object-format']);
    const rules = async (name: 'ignore' | 'attributes', own: string): Promise<string> =>
      [await usersFile(git, name), await gitPath(git, own)].map(readIfThere).join('\n');
    const paths = (await usersOwn(git, settings)).map(({ path }) => path);
    for (const path of paths.filter((one) => IS_PRIVATE.test(one)))
      notice(`${path} may hold secrets, so nodes do not get it.`);
    return {
      folder: basename(root),
      objectFormat: objectFormat === 'sha256' ? 'sha256' : 'sha1',
      config: await configEntries(git, SHARED_CONFIG),
      excludes: await rules('ignore', 'info/exclude'),
      attributes: await rules('attributes', 'info/attributes'),
      searchPaths: searchPathsIn(git),
      supplies: await this.#supplies(
        git,
        paths.filter((path) => !IS_PRIVATE.test(path)),
      ),
    };
  }

  /** They are sent again only if they have changed. Another clone that lacks some uses those that were sent. */
  async #supplies(git: Git, all: readonly string[]): Promise<PackedSupplies | null> {
    const { link, post, planId } = this;
    const root = git.cwd;
    const log = new SubjectLog(link, STREAMS.bodies, subjects.body(planId, 'supplies'));
    const stored = await log.last();
    const opened = stored && (await post.open(stored.data, suppliesSchema));
    const sent = opened && 'value' in opened ? opened.value : null;
    const paths = all.filter((path) => statSync(join(root, path), { throwIfNoEntry: false }));
    const isBare = sent && sent.root !== root && sent.paths.some((path) => !paths.includes(path));
    if (isBare || paths.length === 0) return sent;
    // With this ending, a link to a folder stands for the folder.
    const entries = paths.map(
      (path) => `./${path}${statSync(join(root, path)).isDirectory() ? '/.' : ''}`,
    );
    const fingerprint = await fingerprintOf(root, entries);
    if (sent?.fingerprint === fingerprint) return sent;
    const archive = await withScratchFile(async (file) => {
      const excludes = PRIVATE_NAMES.map((name) => `--exclude=${name}`);
      const args = ['-czf', file, ...excludes, '--null', '-T', '-'];
      // With 1, a file has changed while it was read.
      const options = { cwd: root, env: git.env, input: joinNul(entries), okCodes: [0, 1] };
      await runProgram('tar', args, options);
      return post.parcels.packFile(planId, file);
    });
    const supplies = { fingerprint, root, paths, archive };
    const data = await post.seal(planId, supplies);
    await link.persist(() => link.js.publish(log.subject, data));
    return supplies;
  }
}

async function fingerprintOf(root: string, entries: readonly string[]): Promise<string> {
  const hash = createHash('sha256');
  const visit = async (path: string): Promise<void> => {
    const stats = lstatSync(`${root}/${path}`, { throwIfNoEntry: false });
    if (!stats?.isDirectory())
      return void hash.update(`${path}\0${stats?.size} ${stats?.ctimeMs}\0`);
    for (const name of (await readdir(`${root}/${path}`)).sort()) await visit(`${path}/${name}`);
  };
  for (const entry of entries) await visit(entry);
  return hash.digest('hex').slice(0, 24);
}
