import { z } from 'zod';

import { messageOf } from '../../domain/problem.js';
import { count } from '../../domain/wording.js';
import { Page } from './bounding.js';
import { defineTool, Refusal } from './define.js';
import { linesOf } from './file-access.js';
import { Location, pathArgument } from './location.js';
import { matchInTime, pacer } from './pace.js';
import type { Site } from './tool.js';
import { filesBelow, globArgument } from './walk.js';

const SEARCHED_LINE_CHARS = 2 ** 20;
const SHOWN_LINE_CHARS = 300;
/** Each look at the clock costs a thread, so about this much text is matched at a time. */
const BATCH_CHARS = 128 * 1024;

interface Line {
  path: string;
  number: number;
  text: string;
}

export const fileSearch = defineTool({
  name: 'file_search',
  description:
    'Find the lines that match a regular expression, as path:line:text. ' +
    'It passes over binary files, ignored files and dependencies.',
  input: z.object({
    pattern: z.string().min(1).describe('In JavaScript syntax. Start with (?i) to ignore case.'),
    path: pathArgument.optional().describe('A folder or a file. By default, the whole repository.'),
    glob: globArgument,
  }),
  traits: { write_scope: 'none', tier: 'in-process' },
  prepare({ pattern, path = '.', glob }, site) {
    const location = new Location(site, path);
    return {
      paths: location.paths,
      async run(signal) {
        const [expression, pace, page] = [compile(pattern), pacer(signal), new Page()];
        const files = await filesBelow(site, location.reachToRead(), { glob, pace });
        for await (const lines of batchesOf(site, files, pace)) {
          const found = matchInTime(() => lines.flatMap((line) => matchOf(expression, line)));
          if (!found.every((match) => page.add(match)))
            return page.close('There are more. Narrow the pattern, the path or the glob.');
        }
        return page.close() || `[No match in ${count(files.length, 'file')}.]`;
      },
    };
  },
});

function compile(pattern: string): RegExp {
  const source = pattern.replace(/^\(\?i\)/, '');
  try {
    return new RegExp(source, source === pattern ? '' : 'i');
  } catch (error) {
    throw new Refusal(
      `${messageOf(error)}. Put a backslash before a character that is meant as is.`,
    );
  }
}

async function* batchesOf(
  site: Site,
  paths: readonly string[],
  pace: () => Promise<void>,
): AsyncGenerator<Line[]> {
  let [batch, chars] = [[] as Line[], 0];
  for (const path of paths) {
    let number = 0;
    for (const lines of linesIfText(site, path)) {
      for (const text of lines) {
        batch.push({ path, number: ++number, text });
        chars += text.length + 1;
      }
      await pace();
      if (chars < BATCH_CHARS) continue;
      yield batch;
      [batch, chars] = [[], 0];
    }
    await pace();
  }
  yield batch;
}

function* linesIfText(site: Site, path: string): Generator<string[]> {
  try {
    yield* linesOf({ path, file: `${site.view}/${path}` }, SEARCHED_LINE_CHARS);
  } catch {
    // It is binary, a link, a pipe or unreadable.
  }
}

/** Of a long line, it shows the part around the match. */
function matchOf(expression: RegExp, { path, number, text }: Line): string[] {
  const at = text.search(expression);
  if (at < 0) return [];
  const start = text.length > SHOWN_LINE_CHARS ? Math.max(0, at - SHOWN_LINE_CHARS / 3) : 0;
  const end = start + SHOWN_LINE_CHARS;
  const shown = `${start > 0 ? '…' : ''}${text.slice(start, end)}${end < text.length ? '…' : ''}`;
  return [`${path}:${number}:${shown}`];
}
