import { z } from 'zod';

import { count } from '../../domain/wording.js';
import { Page } from './bounding.js';
import { defineTool, Refusal } from './define.js';
import { linesOf } from './file-access.js';
import { Location, pathArgument, type Spot } from './location.js';
import { pacer } from './pace.js';

export const fileRead = defineTool({
  name: 'file_read',
  description: 'Read a text file. A long one comes in parts, each of which says where to go on.',
  input: z.object({
    path: pathArgument.describe('From the top of the repository.'),
    offset: z.coerce.number().int().min(0).optional().describe('The first line, counted from 1.'),
    limit: z.coerce.number().int().min(1).optional().describe('The most lines to read.'),
  }),
  traits: { write_scope: 'none', tier: 'in-process' },
  prepare({ path, offset, limit = Infinity }, site) {
    const location = new Location(site, path);
    return {
      paths: location.paths,
      run: (signal) => read(location.reachToRead(), offset || 1, limit, signal),
    };
  },
});

async function read(
  spot: Spot,
  first: number,
  limit: number,
  signal: AbortSignal,
): Promise<string> {
  const [page, pace, notes] = [new Page(), pacer(signal), [] as string[]];
  let number = 0;
  for (const lines of linesOf(spot, Page.CHARS)) {
    for (const line of lines) {
      if (++number < first) continue;
      if (page.lines.length === limit || !page.add(line))
        return page.close(
          ...notes,
          `Lines ${first} to ${number - 1}. Go on with offset ${number}.`,
        );
      if (line.length === Page.CHARS)
        notes.push(`Line ${number} is cut short. shell_exec can show the rest, as with cut -c.`);
    }
    await pace();
  }
  if (number === 0) return '[The file is empty.]';
  if (number < first) throw new Refusal(`${spot.path} has only ${count(number, 'line')}.`);
  return page.close(...notes);
}
