import { isUtf8 } from 'node:buffer';
import { mkdirSync } from 'node:fs';
import { posix } from 'node:path';

import { z } from 'zod';

import { count } from '../../domain/wording.js';
import { defineTool, Refusal } from './define.js';
import { readWhole, writeWhole } from './file-access.js';
import { usualEnding, withEndingsOf } from './line-endings.js';
import { Location, pathArgument, type Spot } from './location.js';

const BOM = /^\uFEFF/;

export const fileWrite = defineTool({
  name: 'file_write',
  description:
    'Create a text file, with its folders, or replace all of one. To change a part, use file_edit.',
  input: z.object({
    path: pathArgument.describe('From the top of the repository.'),
    content: z.string().describe('The whole text of the file.'),
  }),
  traits: { write_scope: 'path', tier: 'in-process' },
  prepare({ path, content }, site) {
    const location = new Location(site, path);
    return {
      paths: location.paths,
      writes: location.writes,
      run() {
        const spot = location.reach();
        if (path.endsWith('/')) throw new Refusal(`${path} names a folder. Name a file in it.`);
        const bytes = Buffer.from(spot.stats ? inStyleOf(spot, content) : content);
        if (!spot.stats) mkdirSync(posix.dirname(spot.file), { recursive: true });
        writeWhole(spot, bytes);
        return `${spot.stats ? 'Replaced' : 'Created'} ${spot.path}: ${count(bytes.length, 'byte')}.`;
      },
    };
  },
});

/** `content` with what a model does not see of the file: its BOM and its line endings. */
function inStyleOf(spot: Spot, content: string): string {
  const bytes = readWhole(spot);
  if (!isUtf8(bytes)) {
    throw new Refusal(
      `${spot.path} is not UTF-8, and the bytes that you see as \uFFFD would be lost. ` +
        'Use file_edit, which keeps them.',
    );
  }
  const old = bytes.toString();
  const text = withEndingsOf(old.replace(BOM, ''), content, usualEnding(old));
  return BOM.test(old) && !BOM.test(text) ? `\uFEFF${text}` : text;
}
