import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { parseEnv } from 'node:util';

import { unique } from '../../domain/collections.js';
import { isEnvFile } from '../../domain/secrets.js';
import { charactersOf } from '../imports/text.js';
import { readBytes } from './text-file.js';

/** What the `.env` files of a checkout set: those at its top, and the `tracked` ones anywhere. */
export async function readEnvFiles(
  root: string,
  tracked: readonly string[],
): Promise<Record<string, string>[]> {
  const paths = unique([...(await readdir(root)), ...tracked]).filter(isEnvFile);
  // A Python project's `.env` is often a folder.
  const files = await Promise.all(
    paths.map((path) => readBytes(join(root, path)).catch(() => null)),
  );
  // Their secrets are to be withheld, in whatever encoding they were saved.
  return files.map((bytes) => parseEnv(bytes ? charactersOf(bytes) : '') as Record<string, string>);
}
