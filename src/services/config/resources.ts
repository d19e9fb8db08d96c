import { existsSync, readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';

import { z } from 'zod';

import { checkName } from '../../domain/ids.js';
import { Problem } from '../../domain/problem.js';
import { checkLayer } from '../../domain/settings/layers.js';
import { readToml, writeToml } from './toml.js';

const resourceSchema = z.strictObject({ path: z.string() });

export interface Resource {
  name: string;
  path: string;
}

/** The named repositories. Each has a file, so that two processes never lose each other's. */
export class Resources {
  constructor(private readonly folder: string) {}

  list(): Promise<Resource[]> {
    return Promise.all(this.#names().map((name) => this.get(name)));
  }

  async get(name: string): Promise<Resource> {
    const file = this.#existingFile(name);
    return { name, ...checkLayer((await readToml(file)) ?? {}, resourceSchema, file) };
  }

  async add({ name, path }: Resource): Promise<void> {
    checkName('a resource', name);
    if (this.#names().includes(name) && (await this.get(name)).path !== path) {
      const hint = `Choose another name, or first: agents resource remove ${name}`;
      throw new Problem('bad_input', `The resource "${name}" exists already.`, hint);
    }
    await writeToml(join(this.folder, `${name}.toml`), { path });
  }

  async remove(name: string): Promise<void> {
    await rm(this.#existingFile(name));
  }

  #names(): string[] {
    const files = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return files.flatMap((file) => /^(.+)\.toml$/.exec(file)?.[1] ?? []).sort();
  }

  #existingFile(name: string): string {
    if (this.#names().includes(name)) return join(this.folder, `${name}.toml`);
    const hint = 'List them with `agents resource list`, or add one with `agents resource add`.';
    throw new Problem('not_found', `There is no resource "${name}".`, hint);
  }
}
