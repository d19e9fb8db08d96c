import { Option, type Command } from 'commander';

import type { MemoryPlace, MemorySearchOptions } from '../../index.js';
import { define, group } from '../define.js';
import { repeatable, wholeNumber } from '../options.js';
import { printNotice } from '../output.js';
import { entriesText } from '../text/memory.js';

const user = new Option('--user <name>', "that of a user of this home's server, and not yours");

export function addMemoryCommands(program: Command): void {
  const memory = group(
    program,
    'memory',
    'See and change what agents remember of this project',
    'agents memory search',
  );

  define<[string[]], MemorySearchOptions & { limit: number }>(memory, {
    usage: 'search [words...]',
    description: 'Find entries by words or by id. With none, list the newest',
    example: 'agents memory search "cannot find module" --kind episodic',
    options: [
      new Option('--kind <kind>', 'only fixes for errors, facts, or procedures').choices([
        'episodic',
        'semantic',
        'procedural',
      ]),
      new Option('--limit <n>', 'the most entries to show').argParser(wholeNumber(1)).default(20),
      user,
    ],
    async run({ runtime, output, args: [words], flags }) {
      const options = { ...flags, onNotice: printNotice };
      const found = await runtime.memory.search(words.join(' '), options);
      const none =
        words.length > 0 || flags.kind
          ? 'No entry matches.'
          : 'Memory is empty. Plans add to it, and so can you: agents memory add "FACT"';
      output.result(found, (entries, paint) => entriesText(entries, paint) || none);
      if (found.length === flags.limit && !output.isJson)
        printNotice('There may be more: raise --limit.');
    },
  });

  define<[string[]], MemoryPlace & { paths?: string[]; link?: string[] }>(memory, {
    usage: 'add <fact...>',
    description: 'Add a fact, which models and agents are shown in later plans',
    example: `agents memory add "Dates are stored as UTC" --paths 'src/db/**'`,
    options: [
      repeatable('--paths <glob>', 'show it only to leaves with such a file'),
      repeatable('--link <id>', 'a fact that is recalled along with it'),
      user,
    ],
    async run({ runtime, output, args: [words], flags: { link: links, ...flags } }) {
      const added = await runtime.memory.add(words.join(' '), { ...flags, links });
      output.result(added, (entry, paint) => entriesText([entry], paint));
    },
  });

  define<[string[]], MemoryPlace>(memory, {
    usage: 'forget <id...>',
    description: 'Remove entries, and the links to them',
    example: 'agents memory forget 3f9a1c',
    options: [user],
    async run({ runtime, output, args: [ids], flags }) {
      output.result(
        await runtime.memory.forget(ids, flags),
        (entries, paint) => `Forgotten:\n\n${entriesText(entries, paint)}`,
      );
    },
  });
}
