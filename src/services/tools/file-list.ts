import { z } from 'zod';

import { groupBy } from '../../domain/collections.js';
import { count } from '../../domain/wording.js';
import { Page } from './bounding.js';
import { defineTool } from './define.js';
import { Location, pathArgument } from './location.js';
import { pacer } from './pace.js';
import { filesBelow, globArgument, prefixOf } from './walk.js';

export const fileList = defineTool({
  name: 'file_list',
  description:
    'List the files in a folder and below it, without ignored files and dependencies. ' +
    'If there are many, each subfolder is one line.',
  input: z.object({
    path: pathArgument.optional().describe('The folder. By default, the top of the repository.'),
    glob: globArgument,
    offset: z.coerce.number().int().min(0).optional().describe('The first entry, counted from 1.'),
  }),
  traits: { write_scope: 'none', tier: 'in-process' },
  prepare({ path = '.', glob, offset }, site) {
    const location = new Location(site, path);
    return {
      paths: location.paths,
      async run(signal) {
        const start = location.reachToRead();
        const files = await filesBelow(site, start, { glob, pace: pacer(signal) });
        const fits = files.join('\n').length < Page.CHARS;
        return pageOf(fits ? files : byFolder(files, prefixOf(start.path)), offset || 1);
      },
    };
  },
});

/** What is directly in the folder `prefix`. */
function byFolder(files: readonly string[], prefix: string): string[] {
  const childOf = (path: string): string =>
    path.slice(0, path.indexOf('/', prefix.length) + 1) || path;
  return Array.from(groupBy(files, childOf), ([child, inside]) =>
    child.endsWith('/') ? `${child} (${count(inside.length, 'file')})` : child,
  );
}

function pageOf(entries: readonly string[], first: number): string {
  const page = new Page();
  if (entries.slice(first - 1).every((entry) => page.add(entry)))
    return page.close() || '[No files.]';
  const next = first + page.lines.length;
  return page.close(
    `Entries ${first} to ${next - 1} of ${entries.length}. Go on with offset ${next}, or give a glob.`,
  );
}
