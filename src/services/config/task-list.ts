import { basename, dirname, extname } from 'node:path';

import { z } from 'zod';

import { messageOf, Problem } from '../../domain/problem.js';
import { isTable } from '../../domain/settings/keys.js';
import { checkLayer } from '../../domain/settings/layers.js';
import type { ListedTask } from '../../domain/strategy/tasks.js';
import { checkSpelling } from './places.js';
import { readText } from './text-file.js';
import { parseToml } from './toml.js';

const MAX_LIST_MIB = 64;
const FORMATS = 'A task list has one JSON object on each line, or is a .toml file of [[tasks]].';

const tomlListSchema = z.strictObject({ tasks: z.array(z.looseObject({})).default([]) });

export async function readTasks(path: string): Promise<ListedTask[]> {
  checkSpelling(dirname(path), basename(path));
  const text = await readText(path, MAX_LIST_MIB);
  if (text === null)
    throw new Problem('bad_input', `There is no task list ${path}.`, 'Check --tasks.');
  const entries =
    extname(path).toLowerCase() === '.toml' ? fromToml(text, path) : fromLines(text, path);
  if (entries.length === 0) throw new Problem('bad_input', `${path} lists no task.`, FORMATS);
  return entries;
}

function fromToml(text: string, path: string): ListedTask[] {
  const { tasks } = checkLayer(parseToml(text, path), tomlListSchema, path, FORMATS);
  return tasks.map((fields, index) => ({ where: `${path}, entry ${index + 1}`, fields }));
}

function fromLines(text: string, path: string): ListedTask[] {
  return text.split('\n').flatMap((line, index) => {
    if (line.trim() === '') return [];
    const where = `${path}, line ${index + 1}`;
    try {
      const fields: unknown = JSON.parse(line);
      if (isTable(fields)) return [{ where, fields }];
      throw new Error('it is not an object');
    } catch (error) {
      throw new Problem('bad_input', `Bad JSON in ${where}: ${messageOf(error)}.`, FORMATS);
    }
  });
}
