import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import pLimit from 'p-limit';

import type { PackedSupplies, Provisions, Shipment } from '../../domain/cluster/parcels.js';
import { must } from '../../domain/collections.js';
import { isEnvFile } from '../../domain/secrets.js';
import { Git, linesOf } from '../git/git.js';
import { Repository } from '../git/repository.js';
import { writeOut } from '../git/texts.js';
import { runProgram } from '../machine/program.js';
import { withScratchFile } from '../machine/scratch-file.js';
import type { Parcels } from '../nats/parcels.js';
import type { Dependency } from '../workspace/dependencies.js';
import { cutTies } from '../workspace/dependency-copy.js';
import { remove } from '../workspace/remove.js';
import { withSearchPaths } from '../workspace/search-paths.js';
import { SHARED_CONFIG } from './provisions.js';
import type { Logged, Shipments } from './shipments.js';

/** A node's own repository for one plan, which it fills from the plan's bundles. It has no checkout. */
export class Replica {
  readonly #inTurn = pLimit(1);
  readonly #supplies = new Map<string, Dependency[]>();
  #git: Git | undefined;
  #position = 0;

  constructor(
    private readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
    private readonly shipments: Shipments,
    private readonly parcels: Parcels,
  ) {}

  /** Resolves to the dependencies that workspaces are to get. */
  furnish(provisions: Provisions): Promise<Dependency[]> {
    return this.#inTurn(async () => {
      const { folder, objectFormat, config, excludes, attributes, supplies } = provisions;
      const root = this.#git?.cwd ?? join(this.folder, 'repository', folder);
      await mkdir(root, { recursive: true });
      const git = new Git(root, withSearchPaths(this.env, root, provisions.searchPaths));
      // Its refs are written as files, whatever this machine's git would choose.
      const env = { GIT_DEFAULT_REF_FORMAT: 'files' };
      await git.run(['init', '--quiet', '--template=', `--object-format=${objectFormat}`], { env });
      const files = { excludes, attributes };
      for (const [name, text] of Object.entries(files))
        await writeFile(join(root, '.git', name), text);
      // This machine's own settings are not the user's.
      const settings = new Map([
        ['core.autocrlf', 'false'],
        ['core.eol', 'native'],
        ...config.filter(([key]) => SHARED_CONFIG.test(key)),
        ['core.excludesFile', join(root, '.git/excludes')],
        ['core.attributesFile', join(root, '.git/attributes')],
      ]);
      for (const [key, value] of settings) await git.run(['config', '--', key, value]);
      this.#git = git;
      return supplies ? this.#unpack(supplies) : [];
    });
  }

  open(): Promise<Repository> {
    const { cwd, env } = must(this.#git);
    return Repository.open(cwd, env);
  }

  /** Takes in the plan's ground, up to a position in its log. */
  async catchUp(until: number): Promise<void> {
    if (until <= this.#position) return;
    await this.#inTurn(async () => {
      for await (const page of this.shipments.pages('ground', this.#position, until)) {
        for (const logged of page) {
          const refs = await this.shipments.unpack(must(this.#git), logged);
          if (logged.roots) await this.#begin(logged, refs);
          this.#position = logged.position;
        }
      }
    });
  }

  pack(commits: readonly string[], known: readonly string[]): Promise<Shipment | null> {
    return this.shipments.pack(must(this.#git), commits, known);
  }

  remove(): Promise<void> {
    return remove(this.folder);
  }

  /** Committed `.env` files are written out, since that is where secrets are looked for. */
  async #begin(
    { commits: [base], roots = [], isShallow }: Logged,
    refs: ReadonlyMap<string, string>,
  ): Promise<void> {
    const git = must(this.#git);
    if (isShallow) await writeFile(join(git.cwd, '.git/shallow'), linesOf(roots));
    const users = [...refs].filter(([name]) => /^refs\/(heads|tags|remotes)\//.test(name));
    const packed = linesOf(users.map(([name, object]) => `${object} ${name}`));
    await writeFile(join(git.cwd, '.git/packed-refs'), packed);
    await writeFile(join(git.cwd, '.git/HEAD'), `${base}\n`);
    const tracked = await (await this.open()).files('HEAD');
    const paths = tracked.map(({ path }) => path).filter(isEnvFile);
    if (paths.length > 0) await writeOut(git, 'HEAD', paths);
  }

  async #unpack({
    fingerprint,
    root: from,
    paths,
    archive,
  }: PackedSupplies): Promise<Dependency[]> {
    const known = this.#supplies.get(fingerprint);
    if (known) return known;
    const root = join(this.folder, `supplies-${this.#supplies.size}`);
    await remove(root);
    await mkdir(root, { recursive: true });
    await withScratchFile(async (file) => {
      await this.parcels.unpackFile(archive, file);
      await runProgram('tar', ['-xzpf', file, '--no-same-owner'], { cwd: root, env: this.env });
    });
    const present = paths.filter((path) => existsSync(join(root, path)));
    for (const path of present) await cutTies({ root: from, path }, root, root);
    const dependencies = present.map((path) => ({ root, path }));
    this.#supplies.set(fingerprint, dependencies);
    return dependencies;
  }
}
