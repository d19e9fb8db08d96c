import { readdir, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';

import { z } from 'zod';

import { messageOf, Problem } from '../../../domain/problem.js';
import { readBytes } from '../../config/text-file.js';

const FILE_NAME = 'compile_commands.json';
/** Node can hold no longer string. */
const MAX_DATABASE_MIB = 500;
const BUILD_FOLDER = /^(_?build(dir)?|out|cmake-build)([-_.].*)?$/i;

const entriesSchema = z.array(
  z
    .object({
      directory: z.string(),
      file: z.string(),
      arguments: z.array(z.string()).optional(),
      command: z.string().optional(),
    })
    .refine((entry) => (entry.arguments ?? entry.command) !== undefined, {
      error: 'it has neither "arguments" nor "command"',
    }),
);

/** Its paths are absolute, as they were where the database was made. */
export interface CompileCommand {
  directory: string;
  file: string;
  words(): string[];
}

/** The commands of the checkout's compilation database, or none if it has no database. */
export async function readCompileCommands(checkout: string): Promise<CompileCommand[]> {
  const path = await findDatabase(checkout);
  if (!path) return [];
  return (await readEntries(path)).map((entry) => {
    const directory = resolve(dirname(path), entry.directory);
    const words = (): string[] => entry.arguments ?? splitCommand(entry.command ?? '');
    return { directory, file: resolve(directory, entry.file), words };
  });
}

async function findDatabase(checkout: string): Promise<string | undefined> {
  const list = async (folder: string): Promise<string[]> =>
    (await readdir(folder).catch(() => [])).sort();
  const names = (await list(checkout)).filter((name) => BUILD_FOLDER.test(name));
  const builds = names.map((name) => join(checkout, name));
  // Presets have a folder each, such as build/debug.
  const presets = await Promise.all(
    builds.map(async (build) => (await list(build)).map((name) => join(build, name))),
  );
  for (const folder of [checkout, ...builds, ...presets.flat()]) {
    const path = join(folder, FILE_NAME);
    if ((await stat(path).catch(() => undefined))?.isFile()) return path;
  }
  return undefined;
}

async function readEntries(path: string): Promise<z.infer<typeof entriesSchema>> {
  const bytes = await readBytes(path, MAX_DATABASE_MIB);
  try {
    return entriesSchema.parse(JSON.parse(new TextDecoder().decode(bytes ?? undefined)));
  } catch (error) {
    const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
    const [index, ...field] = issue?.path ?? [];
    const place = index === undefined ? [] : [`entry ${Number(index) + 1}`, ...field.map(String)];
    const cause = [...place, issue?.message ?? messageOf(error)].join(': ');
    const hint = 'Generate it again with your build tool, or delete it.';
    throw new Problem('bad_input', `Cannot read ${path}: ${cause}.`, hint);
  }
}

/** The format allows quotes and backslashes, and no expansion. */
function splitCommand(command: string): string[] {
  const words = command.match(/(?:[^\s"'\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+/gs) ?? [];
  return words.map((word) =>
    word.replace(
      /\\(.)|"((?:[^"\\]|\\.)*)"|'([^']*)'/gs,
      (_, escaped?: string, double?: string, single?: string) =>
        escaped ?? single ?? (double ?? '').replace(/\\(["\\])/g, '$1'),
    ),
  );
}
