import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';

import { z } from 'zod';

import { must } from '../../domain/collections.js';
import { checkName } from '../../domain/ids.js';
import { findName } from '../../domain/names.js';
import { Problem } from '../../domain/problem.js';
import { checkLayer } from '../../domain/settings/layers.js';
import { tomlFilesIn } from './places.js';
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
    return Promise.all([...tomlFilesIn(this.folder).keys()].map((name) => this.get(name)));
  }

  async get(wanted: string): Promise<Resource> {
    const { name, file } = this.#find(wanted);
    return { name, ...checkLayer((await readToml(file)) ?? {}, resourceSchema, file) };
  }

  async add({ name, path }: Resource): Promise<void> {
    checkName('a resource', name);
    const file = tomlFilesIn(this.folder).get(name) ?? join(this.folder, `${name}.toml`);
    if (!existsSync(file)) return writeToml(file, { path });
    if ((await this.get(name)).path === path) return;
    const hint = `Choose another name, or first: agents resource remove ${name}`;
    throw new Problem('bad_input', `The resource "${name}" exists already.`, hint);
  }

  async remove(name: string): Promise<void> {
    await rm(this.#find(name).file);
  }

  #find(wanted: string): { name: string; file: string } {
    const files = tomlFilesIn(this.folder);
    const name = findName(wanted, [...files.keys()]);
    if (name !== undefined) return { name, file: must(files.get(name)) };
    const hint = 'List them with `agents resource list`, or add one with `agents resource add`.';
    throw new Problem('not_found', `There is no resource "${wanted}".`, hint);
  }
}
